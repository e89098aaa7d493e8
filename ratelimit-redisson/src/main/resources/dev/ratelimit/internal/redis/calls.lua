-- Runs a batch of calls in order, each all or nothing. Every key is read once and written at most once.

local LONGEST_BAN = 366 * 86400000

-- Redis defines every function anew on each run, so an algorithm waits until a spec needs it.
local algorithms, meters = {}, {}
for _, spec in ipairs(specs) do
  local code = spec.code
  algorithms[code] = algorithms[code] or code == 'sl' and define_sliding_log() or code == 'sc' and define_sliding_counter()
    or code == 'mo' and define_month() or code == 'cc' and define_permits() or define_bucket()
end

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
  redis.call('SET', KEYS[index], values[index], 'PX', ttl(length))
end

-- The status and the wait: until the charge's turn if it fits, and otherwise until it would.
local function judge(meter, spec, tokens, max_wait, ban_index)
  local turn, retry = 0, 0
  -- The slack lets more in, but a refused caller is told to wait for room within the limit itself.
  if tokens > 0 and not (spec.slack > 0 and meter.spent + tokens <= spec.capacity + spec.slack) then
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

local function read_charge(charge, position)
  local operation, last, index, ban_index, spec_index, tokens, millis, next_position = unpack_at(CHARGE, calls, position)
  local spec = specs[spec_index]
  local algorithm = algorithms[spec.code]
  if operation == RESET then
    -- A month that was deleted would be taken for lost, and put back.
    if spec.code ~= 'mo' then
      forget(index)
    end
    if ban_index > 0 then
      forget(ban_index)
    end
  end
  if algorithm.has_extra then
    charge.extra, next_position = unpack_at('>Hc0', calls, next_position)
  end
  local meter = meters[index] or algorithm.open(KEYS[index], values[index], spec, charge.extra)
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
  return operation, last == 1, next_position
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

local reply, charges, position = { nonce }, {}, first_call
while position <= #calls do
  local count, all_fit, operation, last = 0, true, nil, false
  while not last do
    count = count + 1
    -- Made with its fields, so that the table does not have to grow.
    charges[count] = charges[count] or { meter = false, spec = false, tokens = 0, ban_index = 0, status = 0, wait = 0 }
    operation, last, position = read_charge(charges[count], position)
    all_fit = all_fit and charges[count].status == FITS
  end
  for i = 1, count do
    reply[#reply + 1] = settle(charges[i], operation, all_fit)
  end
end

-- Only a meter that has changed has a `life`: how long its key is needed.
for index = 1, #KEYS do
  local meter = meters[index]
  if meter and meter.life then
    meter.algorithm.save(KEYS[index], meter, ttl(meter.life))
  end
end
return table.concat(reply)
