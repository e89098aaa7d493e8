-- The hash of live overrides. ARGV[1] is the version that the caller last saw, which is "<epoch>:<revision>", or
-- empty where there is no hash. The epoch is new whenever the hash is, so a Redis that lost its data is noticed.
--
-- With only that, it reads: the version, then every field and value if the version is another.
-- With an epoch to use for a new hash, and fields and values (empty to delete), it writes if the version is the same,
-- and gives the new version.

local FORMAT = '1'
local key, seen = KEYS[1], ARGV[1]

local head = redis.pcall('HMGET', key, 'format', 'epoch', 'revision')
local readable = head[1] == FORMAT and head[2] and head[3] and #head[3] < 16 and head[3]:match('^%d+$')
if not readable and redis.call('EXISTS', key) == 1 then
  return { 'unreadable' }
end
local version = head[2] and head[2] .. ':' .. head[3] or ''

if #ARGV == 1 then
  local reply = version == seen and {} or redis.call('HGETALL', key)
  table.insert(reply, 1, version)
  return reply
end

if version ~= seen then
  return { 'conflict' }
end
local epoch, revision = head[2] or ARGV[2], string.format('%.0f', (head[3] or 0) + 1)
redis.call('HSET', key, 'format', FORMAT, 'epoch', epoch, 'revision', revision)
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', key, ARGV[i])
  else
    redis.call('HSET', key, ARGV[i], ARGV[i + 1])
  end
end
return { epoch .. ':' .. revision }
