-- The fleet's records. ARGV[1] names one of the operations below. Fields are separated by tabs.
--
-- The hash of instances maps each id to "<last seen> <number of its last report> <status>". Times there are Redis's
-- own, so a wrong clock on one instance cannot make another look dead.

local MOST_INSTANCES = 1000
local MINUTE = 60000
-- An entry outlasts the records that its instance sent, since an instance that finds none sends them all again.
local INSTANCE_KEPT = 80 * MINUTE
local OFFENDERS_READ = 200
-- More than a period holds, so that one scan covers it.
local WHOLE_SET = 100000

local operations = {}

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function append(list, more)
  for _, item in ipairs(more) do
    list[#list + 1] = item
  end
  return list
end

local function whole(number)
  return string.format('%.0f', number)
end

-- Nil for an instance that is not known.
local function seen_and_number(entry)
  local seen, number = (entry or ''):match('^(%d+)\t(%d+)\t')
  return tonumber(seen), tonumber(number)
end

local function sign(time, seen, number)
  local entry = whole(time) .. '\t' .. whole(number) .. '\t' .. ARGV[3]
  redis.call('HSET', KEYS[1], ARGV[2], entry)
  -- Only now and then, to keep an idle instance's commands few.
  if not seen or math.floor(seen / (5 * MINUTE)) ~= math.floor(time / (5 * MINUTE)) then
    redis.call('PEXPIRE', KEYS[1], INSTANCE_KEPT)
  end
  return entry
end

-- ARGV: id, status. Gives "new" or "known", and then what "members" gives. Drops the instances longest unseen.
function operations.announce()
  local time, stored, others, seen, number = now(), redis.call('HGETALL', KEYS[1]), {}
  for i = 1, #stored, 2 do
    if stored[i] == ARGV[2] then
      seen, number = seen_and_number(stored[i + 1])
    else
      others[#others + 1] = { id = stored[i], entry = stored[i + 1], seen = seen_and_number(stored[i + 1]) or 0 }
    end
  end
  local reply = { seen and 'known' or 'new', whole(time), ARGV[2], sign(time, seen, number or 0) }
  table.sort(others, function(a, b) return a.seen > b.seen end)
  for place, other in ipairs(others) do
    if place >= MOST_INSTANCES or time - other.seen > INSTANCE_KEPT then
      redis.call('HDEL', KEYS[1], other.id)
    else
      append(reply, { other.id, other.entry })
    end
  end
  return reply
end

function operations.leave()
  redis.call('HDEL', KEYS[1], ARGV[2])
  return {}
end

-- A key that keeps dropping out of a full set starts from zero each time. Its instance's own total brings it back in.
local function rank(key, name, added, total)
  if tonumber(redis.call('ZINCRBY', key, added, name)) < tonumber(total) then
    redis.call('ZADD', key, total, name)
  end
end

-- Gives the names that were dropped, which are those with the lowest counts.
local function trim(key, most)
  local excess = redis.call('ZCARD', key) - most
  if excess <= 0 then
    return {}
  end
  local dropped = redis.call('ZRANGE', key, 0, excess - 1)
  redis.call('ZREMRANGEBYRANK', key, 0, excess - 1)
  return dropped
end

-- Replaces this instance's lines among a client's, and keeps the latest.
local function merge(stored, own, most)
  if not stored then
    return own
  end
  local lines, mark = {}, '\t' .. ARGV[2] .. '\t'
  for line in stored:gmatch('[^\n]+') do
    if not line:find(mark, 1, true) then
      lines[#lines + 1] = line
    end
  end
  for line in own:gmatch('[^\n]+') do
    lines[#lines + 1] = line
  end
  if #lines > most then
    -- Lines begin with their time.
    table.sort(lines, function(a, b) return a > b end)
  end
  return table.concat(lines, '\n', 1, math.min(#lines, most))
end

-- KEYS: the instances, and one period's counts, offenders, clients and refusals.
-- ARGV: id, status, the report's number, the period's time to live, three bounds, and three tables. A table is its
-- length and then, for each row: name, count added, the instance's total, lines.
function operations.add()
  local counts, offenders, clients, refusals = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
  local number, life = tonumber(ARGV[4]), ARGV[5]
  local most_counters, most_clients, most_lines = tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8])
  local seen, last = seen_and_number(redis.call('HGET', KEYS[1], ARGV[2]))
  if not seen then
    return { 'new' }
  elseif number <= last then
    return { 'repeated' }
  end
  sign(now(), seen, number)

  local at = 9
  -- Says whether the table had any rows.
  local function each_row(store)
    local rows = tonumber(ARGV[at])
    for i = at + 1, at + 4 * rows, 4 do
      store(ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3])
    end
    at = at + 1 + 4 * rows
    return rows > 0
  end

  local full = redis.call('HLEN', counts) >= most_counters
  if each_row(function(name, added)
    -- A name that begins with a tab has no rule. Those are the chart's, and few.
    if not full or name:sub(1, 1) == '\t' or redis.call('HEXISTS', counts, name) == 1 then
      redis.call('HINCRBY', counts, name, added)
    end
  end) then
    redis.call('PEXPIRE', counts, life)
  end

  if each_row(function(name, added, total) rank(offenders, name, added, total) end) then
    redis.call('PEXPIRE', offenders, life)
    trim(offenders, most_clients)
  end

  if each_row(function(name, added, total, lines)
    rank(clients, name, added, total)
    redis.call('HSET', refusals, name, merge(redis.call('HGET', refusals, name), lines, most_lines))
  end) then
    redis.call('PEXPIRE', clients, life)
    redis.call('PEXPIRE', refusals, life)
    for _, name in ipairs(trim(clients, most_clients)) do
      redis.call('HDEL', refusals, name)
    end
  end
  return { 'added' }
end

-- Gives the time, and then each id and entry.
function operations.members()
  return append({ whole(now()) }, redis.call('HGETALL', KEYS[1]))
end

-- The other readers take one key for each period.
local function from_every_period(read)
  local reply = {}
  for _, key in ipairs(KEYS) do
    append(reply, read(key))
  end
  return reply
end

-- Takes and gives names and counts in turn.
local function most_refused(rows)
  local counts = {}
  for i = 2, #rows, 2 do
    counts[i / 2] = tonumber(rows[i])
  end
  table.sort(counts)
  local least, above, level = counts[#counts - OFFENDERS_READ + 1] or 0, {}, {}
  for i = 2, #rows, 2 do
    local count = tonumber(rows[i])
    if count > least or (count == least and #level < 2 * OFFENDERS_READ) then
      append(count > least and above or level, { rows[i - 1], rows[i] })
    end
  end
  return append(above, level)
end

function operations.counts()
  return from_every_period(function(key) return redis.call('HGETALL', key) end)
end

-- ARGV: what their names contain, or nothing. That is a rule's name, in which no character means anything to MATCH.
function operations.offenders()
  return from_every_period(function(key)
    if ARGV[2] == '' then
      return redis.call('ZRANGE', key, -OFFENDERS_READ, -1, 'WITHSCORES')
    end
    return most_refused(redis.call('ZSCAN', key, 0, 'MATCH', '*' .. ARGV[2] .. '*', 'COUNT', WHOLE_SET)[2])
  end)
end

function operations.refusals()
  return from_every_period(function(key) return { redis.call('HGET', key, ARGV[2]) or nil } end)
end

return operations[ARGV[1]]()
