-- The first of the files that are sent as one script. Times are whole milliseconds, because Lua's doubles cannot
-- hold nanoseconds since 1970.

local ceil, floor, max, min = math.ceil, math.floor, math.max, math.min
local pack, unpack_at, sub = struct.pack, struct.unpack, string.sub

-- As Operation.java and Reading.java number them.
local TAKE, PEEK, ADJUST, RESET = 0, 1, 2, 3
local FITS, EXHAUSTED, BANNED = 0, 1, 2

-- Times are cut off at a hundred years, as Reading.FOREVER_MILLIS is.
local FOREVER = 3153600000000

-- A test passes its own time, which may stand still, so its keys must outlive their buckets.
local now, extra_life = tonumber(ARGV[2]), 3600000
if not now then
  local time = redis.call('TIME')
  now, extra_life = time[1] * 1000 + floor(time[2] / 1000), 0
end

-- A TTL goes as text, since Redis is slow to format a double. '%d' is the quicker, but some builds give it 32 bits.
local function ttl(millis)
  millis = millis + extra_life
  return string.format(millis < 2 ^ 31 and '%d' or '%.0f', millis)
end
