-- The lookup's last answer about one client or account. KEYS[1] is a hash of `answer`, when it was `asked` for, and when the
-- application last said that it had `changed`. It has no TTL, so that no eviction takes it; tidy.lua ends it.
-- Any other keys are months. One that is there shows that the client has been served, and reads as an empty answer.
--
-- ARGV:  'read', 'write' or 'outdate'; nothing; a nonce; and to write, the answer and its age. An empty answer is nobody.
-- Reply: the nonce, and to read, the answer if there is one, its age, and that of the last change if there was one.

local key = KEYS[1]
local stored = redis.pcall('HMGET', key, 'answer', 'asked', 'changed')
local answer, asked, changed = stored[1], tonumber(stored[2]), tonumber(stored[3])

local function text(number)
  return string.format('%.0f', number)
end

local function age(time)
  return text(max(0, now - time))
end

if ARGV[1] == 'read' then
  if not answer and #KEYS > 1 and redis.call('EXISTS', unpack(KEYS, 2)) > 0 then
    return { ARGV[3], '', '0', '' }
  end
  return answer and asked and { ARGV[3], answer, age(asked), changed and age(changed) or '' } or { ARGV[3] }
elseif ARGV[1] == 'outdate' then
  if answer then
    redis.call('HSET', key, 'changed', text(now))
  end
elseif now - ARGV[5] >= (asked or 0) then
  if ARGV[4] == '' or stored.err then
    redis.call('DEL', key)
  end
  if ARGV[4] ~= '' then
    redis.call('HSET', key, 'answer', ARGV[4], 'asked', text(now - ARGV[5]))
  end
end
return { ARGV[3] }
