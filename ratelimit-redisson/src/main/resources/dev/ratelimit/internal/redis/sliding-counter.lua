-- Two windows aligned to the clock. The earlier counts by as much of it as the last period still covers.
-- Stored as the tag, then the current window's start and the two counts as big-endian 64-bit integers.

local function define_sliding_counter()
  local sliding_counter = {}

  local COUNTER_TAG, COUNTER_FORMAT, COUNTER_LENGTH = 'sc1', '>c3i8i8i8', 27

  local function estimate(meter)
    local covered = meter.period - max(0, now - meter.start)
    meter.spent = meter.current + ceil(meter.previous * covered / meter.period)
  end

  function sliding_counter.open(_, value, spec)
    local window = now - now % spec.period
    local meter = { algorithm = sliding_counter, period = spec.period, start = window, previous = 0, current = 0 }
    if value and #value == COUNTER_LENGTH then
      local tag, start, previous, current = unpack_at(COUNTER_FORMAT, value)
      if tag == COUNTER_TAG and min(previous, current) >= 0 then
        if start >= window then
          meter.start, meter.previous, meter.current = start, previous, current
        elseif start == window - spec.period then
          meter.previous = current
        end
      end
    end
    estimate(meter)
    return meter
  end

  -- How far into a window the one before it, with `count` tokens, weighs only `room`.
  local function faded_at(period, count, room)
    return period - floor(room * period / count)
  end

  function sliding_counter.until_spent(meter, target)
    if meter.spent <= target then
      return 0
    end
    local due = meter.current <= target and faded_at(meter.period, meter.previous, target - meter.current)
      or meter.period + faded_at(meter.period, meter.current, target)
    return min(meter.start + due - now, FOREVER)
  end

  function sliding_counter.spend(meter, tokens)
    meter.current = meter.current + tokens
    estimate(meter)
  end

  function sliding_counter.refund(meter, tokens, spent_at)
    local from_current = spent_at < meter.start and 0 or min(tokens, meter.current)
    meter.current, meter.previous = meter.current - from_current, max(0, meter.previous - (tokens - from_current))
    estimate(meter)
  end

  function sliding_counter.save(key, meter, life)
    redis.call('SET', key, pack(COUNTER_FORMAT, COUNTER_TAG, meter.start, meter.previous, meter.current), 'PX', life)
  end

  return sliding_counter
end
