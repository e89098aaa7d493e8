-- Runs a batch of calls in order, each all or nothing. Every key is read once and written at most once.
--
--   KEYS      the distinct buckets and bans
--   ARGV[1]   a nonce, then each call: operation and charge count, then each charge: the indexes of its
--             bucket, ban and spec, its tokens, and how long it may wait or, for a refund, its age. A month
--             or a permit has a length and that many bytes more, which are its algorithm's to read
--   ARGV[2]   the time, or nothing for Redis's own
--   ARGV[3..] the distinct specs
--
-- The reply is the nonce, then a reading for each charge, with a month's report after it.
-- Batch.java packs and unpacks these.

local FITS, EXHAUSTED, BANNED = 0, 1, 2
local LONGEST_BAN = 366 * 86400000

local specs = {}
for i = 3, #ARGV do
  local code, count, period, capacity, ban, slack, head, _, joint = unpack_at('>c2dddddc71c24c4', ARGV[i])
  specs[i] = {
    -- Redis defines every function anew on each run, so those that most runs do not need wait until here.
    algorithm = code == 'sl' and define_sliding_log() or code == 'sc' and define_sliding_counter()
      or code == 'mo' and define_month() or code == 'cc' and define_permits() or bucket,
    code = code, count = count, period = period, capacity = capacity, ban = ban, head = head, joint = joint,
  }
  if slack > 0 then
    specs[i].slack = slack
  end
end

-- A key of another type reads as missing, and is overwritten like any value that is not ours.
local values, meters = redis.call('MGET', unpack(KEYS)), {}

local function forget(index)
  redis.call('DEL', KEYS[index])
  values[index], meters[index] = false, nil
end

local function ban_left(index)
  local left = (tonumber(values[index]) or 0) - now
  return left > 0 and left <= LONGEST_BAN and left or 0
end

local function start_ban(index, length)
  values[index] = string.format('%.0f', now + length)
  redis.call('SET', KEYS[index], values[index], 'PX', length + extra_life)
end

-- The status and the wait: until the charge's turn if it fits, and otherwise until it would.
local function judge(meter, spec, tokens, max_wait, ban_index)
  local turn, retry = 0, 0
  -- The slack lets more in, but a refused caller is told to wait for room within the limit itself.
  if tokens > 0 and not (spec.slack and meter.spent + tokens <= spec.capacity + spec.slack) then
    local until_room = meter.algorithm.until_spent(meter, spec.capacity - tokens)
    -- In a queue, a request leaves when all before it have, and needs a place meanwhile.
    local queue = spec.code == 'lb'
    turn = queue and meter.algorithm.until_spent(meter, 0) or until_room
    retry = queue and max(until_room, turn - max_wait) or turn - max_wait
  end
  local banned = ban_index > 0 and ban_left(ban_index) or 0
  if banned > 0 then
    return BANNED, max(retry, banned)
  elseif retry > 0 then
    return EXHAUSTED, retry
  end
  return FITS, turn
end

local calls, charges = ARGV[1], {}
local reply = { sub(calls, 1, 4) }

local function read_charge(charge, operation, position)
  local index, ban_index, spec_index, tokens, millis, next_position = unpack_at('>HHHdd', calls, position)
  local spec = specs[spec_index]
  if operation == RESET then
    -- A month that was deleted would be taken for lost, and put back.
    if spec.code ~= 'mo' then
      forget(index)
    end
    if ban_index > 0 then
      forget(ban_index)
    end
  end
  if spec.algorithm.has_extra then
    charge.extra, next_position = unpack_at('>Hc0', calls, next_position)
  end
  local meter = meters[index] or spec.algorithm.open(KEYS[index], values[index], spec, charge.extra)
  meters[index] = meter
  if spec.code == 'mo' then
    meter = meter.algorithm.seen_by(meter, operation, charge.extra, values)
  end
  charge.meter, charge.spec, charge.tokens, charge.ban_index = meter, spec, tokens, ban_index
  if operation == ADJUST then
    -- An age is the difference of two rounded times, so it can be a millisecond too high.
    charge.status, charge.wait, charge.spent_at = FITS, 0, now - max(0, millis - 1)
  else
    charge.status, charge.wait = judge(meter, spec, tokens, millis, ban_index)
  end
  return next_position
end

local function settle(charge, operation, all_fit)
  local meter, spec, status, wait = charge.meter, charge.spec, charge.status, charge.wait
  local changed = false
  if charge.tokens < 0 and operation == ADJUST then
    meter.algorithm.refund(meter, -charge.tokens, charge.spent_at, charge.extra)
    changed = true
  elseif charge.tokens > 0 and (operation == TAKE and all_fit or operation == ADJUST) then
    meter.algorithm.spend(meter, charge.tokens, operation == TAKE and spec, charge.extra)
    changed = true
  elseif operation == TAKE and status == EXHAUSTED and spec.ban > 0 then
    start_ban(charge.ban_index, spec.ban)
    wait = max(wait, spec.ban)
  end
  local balance, until_full = spec.capacity - meter.spent, meter.algorithm.until_spent(meter, 0)
  if changed then
    meter.life = until_full > 0 and until_full or 1
  end
  local reading = pack('>Bddd', status, balance, wait, until_full)
  return spec.code == 'mo' and reading .. meter.algorithm.report(meter) or reading
end

local position = 5
while position <= #calls do
  local operation, count
  operation, count, position = unpack_at('>BH', calls, position)
  local all_fit = true
  for i = 1, count do
    -- Made with its fields, so that the table does not have to grow.
    charges[i] = charges[i] or { meter = false, spec = false, tokens = 0, ban_index = 0, status = 0, wait = 0 }
    position = read_charge(charges[i], operation, position)
    all_fit = all_fit and charges[i].status == FITS
  end
  for i = 1, count do
    reply[#reply + 1] = settle(charges[i], operation, all_fit)
  end
end

-- Only a meter that has changed has a `life`: how long its key is needed.
for index = 1, #KEYS do
  local meter = meters[index]
  if meter and meter.life then
    -- As text, since Redis is slow to format a double.
    meter.algorithm.save(KEYS[index], meter, string.format('%d', meter.life + extra_life))
  end
end
return table.concat(reply)
