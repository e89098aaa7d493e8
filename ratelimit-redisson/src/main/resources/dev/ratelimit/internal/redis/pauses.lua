-- Changes some pauses, and reads them all. KEYS[1] is a hash of when each ends on Redis's clock, by name. Its field
-- 'epoch' lasts as long as the hash does.
--
-- ARGV:  an epoch for a new hash; then pairs of a name and its milliseconds from now, where 0 lifts the pause.
-- Reply: the epoch, or '' if there is no hash; then pairs of a name and its milliseconds left.

local key = KEYS[1]
if #ARGV == 1 and redis.call('EXISTS', key) == 0 then
  return { '' }
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function text(number)
  return string.format('%.0f', number)
end

local function extend(name, millis)
  if now + millis > (tonumber(redis.call('HGET', key, name)) or 0) then
    redis.call('HSET', key, name, text(now + millis))
    redis.call('HSETNX', key, 'epoch', ARGV[1])
    if redis.call('PTTL', key) < millis then
      redis.call('PEXPIRE', key, text(millis))
    end
  end
end

for i = 2, #ARGV, 2 do
  if ARGV[i + 1] == '0' then
    redis.call('HDEL', key, ARGV[i])
  else
    extend(ARGV[i], tonumber(ARGV[i + 1]))
  end
end

local reply, fields = { '' }, redis.call('HGETALL', key)
for i = 1, #fields, 2 do
  local name, value = fields[i], fields[i + 1]
  if name == 'epoch' then
    reply[1] = value
  elseif (tonumber(value) or 0) > now then
    reply[#reply + 1] = name
    reply[#reply + 1] = text(value - now)
  else
    redis.call('HDEL', key, name)
  end
end
return reply
