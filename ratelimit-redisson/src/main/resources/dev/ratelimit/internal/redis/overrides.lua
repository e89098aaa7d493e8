-- The hash of live overrides. ARGV[2] is the version that the caller last saw, which is "<epoch>:<revision>:<stamp>",
-- or empty where there is no hash. The epoch is new whenever the hash is, so a Redis that lost its data is noticed.
-- The stamp is new with every write, since a failover can undo a write and the next one then takes its revision.
--
-- read:    gives the version, then "all" and every field and value, or "some" and those that have changed. Gives "lost"
--          if the hash lacks writes that the caller has seen.
-- restore: with a stamp, and the caller's fields and values as lines, puts those back and then reads.
-- write:   with a stamp, and fields and values, writes if the version is the same, and gives the new version.
-- In both directions, an empty value is a deletion.

local FORMAT = '1'
-- The latest writes are kept as "<stamp> <field>...", because reading a full hash holds up everyone's requests.
local WRITES_KEPT = 100
local key, operation, seen, stamp = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

-- This fails in two ways: the key is no hash, or an ACL denies the read, which must not pass for an empty hash.
local head = redis.pcall('HMGET', key, 'format', 'epoch', 'revision')
if head.err and not head.err:find('WRONGTYPE') then
  return redis.error_reply('NOPERM ' .. head.err)
end
local readable = head[1] == FORMAT and head[2] and head[3] and #head[3] < 14 and head[3]:match('^%d+$')
if not readable and redis.call('EXISTS', key) == 1 then
  return { 'unreadable' }
end
local epoch, revision = head[2], tonumber(head[3] or 0)

local function version_at(number)
  local write = redis.call('HGET', key, 'write:' .. number) or ''
  return epoch .. ':' .. number .. ':' .. write:match('^[%w-]*')
end

local version = epoch and version_at(revision) or ''

-- Nil unless the kept writes lead from the caller's version to this one.
local function changes_since()
  local from = tonumber(seen:match(':(%d+):[^:]*$') or '')
  if not (epoch and from and from < revision and version_at(from) == seen) then
    return nil
  end
  local reply = { version, 'some' }
  for number = from + 1, revision do
    local write = redis.call('HGET', key, 'write:' .. number)
    if not write or write:find(' %*$') then
      return nil
    end
    for field in write:gmatch(' ([^ ]+)') do
      table.insert(reply, field)
      table.insert(reply, redis.call('HGET', key, field) or '')
    end
  end
  return reply
end

local function everything()
  local reply = redis.pcall('HGETALL', key)
  if reply.err then
    return redis.error_reply('NOPERM ' .. reply.err)
  end
  table.insert(reply, 1, 'all')
  table.insert(reply, 1, version)
  return reply
end

local seen_epoch, seen_revision, seen_stamp = seen:match('^(.*):(%d+):([^:]*)$')

local function is_lost()
  if seen_epoch and seen_epoch ~= epoch then
    return (tonumber(redis.call('HGET', key, 'restored:' .. seen_epoch)) or 0) < tonumber(seen_revision)
  end
  return seen_epoch and revision < tonumber(seen_revision)
end

-- A hash that is empty or behind becomes the caller's copy, version and all, so that other instances see no change.
-- One that an operator has begun anew keeps what it has, and notes whose copy it has taken the rest from.
local function restore()
  local anew = epoch and epoch ~= seen_epoch
  if anew then
    revision = revision + 1
    redis.call('HSET', key, 'revision', revision, 'restored:' .. seen_epoch, seen_revision)
  else
    -- A Redis that is out of memory refuses only a script's first write, and never a deletion.
    redis.call('HSET', key, 'format', FORMAT)
    redis.call('DEL', key)
    epoch, revision = seen_epoch, tonumber(seen_revision)
    redis.call('HSET', key, 'format', FORMAT, 'epoch', epoch, 'revision', revision)
  end
  for field, value in ARGV[4]:gmatch('([^\n]*)\n([^\n]*)\n') do
    redis.call('HSETNX', key, field, value)
  end
  -- The star stands for fields that are not listed, and has those who come by this write read everything.
  redis.call('HSET', key, 'write:' .. revision, (anew and stamp or seen_stamp) .. ' *')
  version = version_at(revision)
end

if operation ~= 'write' then
  if version ~= seen and is_lost() then
    if operation == 'read' then
      return { 'lost' }
    end
    restore()
  end
  return version == seen and { version, 'some' } or changes_since() or everything()
end

if version ~= seen then
  return { 'conflict' }
end
local write = { stamp }
epoch, revision = epoch or stamp, revision + 1
-- First, because a Redis that is out of memory refuses only a script's first write.
redis.call('HSET', key, 'format', FORMAT, 'epoch', epoch, 'revision', revision)
for i = 4, #ARGV, 2 do
  table.insert(write, ARGV[i])
  if ARGV[i + 1] == '' then
    redis.call('HDEL', key, ARGV[i])
  else
    redis.call('HSET', key, ARGV[i], ARGV[i + 1])
  end
end
redis.call('HSET', key, 'write:' .. revision, table.concat(write, ' '))
redis.call('HDEL', key, 'write:' .. (revision - WRITES_KEPT))
return { version_at(revision) }
