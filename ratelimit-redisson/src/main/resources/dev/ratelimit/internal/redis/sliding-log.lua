-- A list with the time of every token spent, oldest first. Of its entries, `expired` are to be dropped and the next
-- `kept` still count; the rest of `spent` is new, all at `newest`.

local function define_sliding_log()
  local sliding_log = {}

  local LARGEST_LOG, PUSH_AT_ONCE = 10000, 1000

  local function logged_time(key, index)
    return tonumber(redis.call('LINDEX', key, index)) or 0
  end

  local function count_up_to(time, key, length)
    if logged_time(key, 0) > time then
      return 0
    end
    local low, high = 1, length
    while low < high do
      local middle = floor((low + high) / 2)
      if logged_time(key, middle) <= time then
        low = middle + 1
      else
        high = middle
      end
    end
    return low
  end

  function sliding_log.open(key, _, spec)
    local meter = {
      algorithm = sliding_log, key = key, period = spec.period, expired = 0, kept = 0, spent = 0, newest = now,
    }
    local length = redis.pcall('LLEN', key)
    -- Every log expires, so a list that does not is someone else's.
    if type(length) == 'number' and length > 0 and redis.call('PTTL', key) >= 0 then
      meter.expired = count_up_to(now - spec.period, key, length)
      meter.kept = length - meter.expired
      meter.spent = meter.kept
      meter.newest = max(now, logged_time(key, -1))
    end
    return meter
  end

  function sliding_log.until_spent(meter, target)
    local index = meter.spent - target - 1
    if index < 0 then
      return 0
    end
    local time = index < meter.kept and logged_time(meter.key, meter.expired + index) or meter.newest
    return min(max(0, time + meter.period - now), FOREVER)
  end

  function sliding_log.spend(meter, tokens)
    meter.spent = meter.spent + min(tokens, LARGEST_LOG)
  end

  -- Removes the newest entries up to that time. Later ones are other calls'.
  function sliding_log.refund(meter, tokens, spent_at)
    local unsaved = meter.newest <= spent_at and min(tokens, meter.spent - meter.kept) or 0
    meter.spent, tokens = meter.spent - unsaved, tokens - unsaved
    local last = meter.kept > 0 and count_up_to(spent_at, meter.key, meter.expired + meter.kept) or 0
    while tokens > 0 and last > meter.expired do
      local removed = redis.call('LREM', meter.key, -tokens, redis.call('LINDEX', meter.key, last - 1))
      meter.spent, meter.kept = meter.spent - removed, meter.kept - removed
      tokens, last = tokens - removed, last - removed
    end
  end

  -- A Redis that is out of memory refuses only a script's first write, and never a deletion. So the deletions come last,
  -- or else after a write that it can refuse.
  function sliding_log.save(key, meter, life)
    local added, times, time = meter.spent - meter.kept, {}, string.format('%.0f', meter.newest)
    if meter.kept == 0 then
      if added > 0 then
        redis.call('SET', key, '')
      end
      redis.call('DEL', key)
    end
    for i = 1, min(added, PUSH_AT_ONCE) do
      times[i] = time
    end
    for left = added, 1, -PUSH_AT_ONCE do
      redis.call('RPUSH', key, unpack(times, 1, min(left, PUSH_AT_ONCE)))
    end
    if meter.kept > 0 and meter.expired > 0 then
      redis.call('LTRIM', key, meter.expired, -1)
    end
    redis.call('PEXPIRE', key, life)
  end

  return sliding_log
end
