-- A Bucket4j bucket with one bandwidth, in its 7.0 format: the state behind token-bucket, fixed-window and
-- leaky-bucket. Bucket4j writes the head (the limit); this changes only the fields after it.
--
-- A state is five values: the limit that it was last charged under, the tokens `spent`, the part of a token that has
-- dripped in (`begun`, in units of 1 / period), when it was `refilled`, and Bucket4j's statistic of tokens `consumed`.

-- The state as it is now. A value that is not ours gives a full bucket.
local function read_bucket(value, spec)
  local limit, is_window, period = spec, spec.code == 'fw', spec.period
  if value and #value == 107 then
    local head, refilled, tokens, begun, joint, consumed = unpack_at('>c71i8i8i8c4i8', value)
    if head ~= spec.head then
      -- It may be ours but for its capacity and count.
      local capacity, _, _, count = unpack_at('>i8i8i8i8', head, 17)
      limit = sub(head, 1, 16) == sub(spec.head, 1, 16)
        and sub(head, 33, 40) == sub(spec.head, 33, 40)
        and sub(head, 49) == sub(spec.head, 49)
        and min(capacity, count) >= 1 and max(capacity, count) <= 1e9
        and { code = spec.code, period = period, joint = spec.joint, head = head, capacity = capacity, count = count }
    end
    if limit and joint == spec.joint and tokens <= limit.capacity and begun >= 0 then
      local spent = limit.capacity - tokens
      refilled, begun = refilled / 1e6 + 0.5, begun / 1e6 + 0.5
      refilled, begun = refilled - refilled % 1, begun - begun % 1
      if now > refilled then
        local rest = (now - refilled) % period
        spent = spent - (now - refilled - rest) / period * limit.count
        if is_window then
          refilled = now - rest
        else
          local dripped = limit.count * rest + begun
          begun, refilled = dripped % period, now
          spent = spent - (dripped - begun) / period
        end
        if spent <= 0 then
          spent, begun = 0, 0
        end
      end
      return limit, spent, begun, refilled, consumed
    end
  end
  return spec, 0, 0, is_window and now - now % period or now, 0
end

-- `refilled` is ahead of now where a proxy with a fast clock wrote it, and nothing drips in until then.
local function time_to_refill(limit, tokens, begun, refilled)
  if tokens <= 0 then
    return 0
  end
  local span = limit.code == 'fw' and ceil(tokens / limit.count) * limit.period
    or ceil((tokens * limit.period - begun) / limit.count)
  local millis = refilled - now + span
  return millis < FOREVER and millis or FOREVER
end

-- A millisecond is 15625 * 2^6 nanoseconds. That keeps `begun` exact, but a date has to go as two 32-bit halves.
local function pack_bucket(limit, spent, begun, refilled, consumed)
  local low_millis = refilled % 2 ^ 26
  local product = low_millis * 15625
  local low = product % 2 ^ 26
  local high = (refilled - low_millis) / 2 ^ 26 * 15625 + (product - low) / 2 ^ 26
  return pack('>c0I4I4i8i8c0i8', limit.head, high, low * 64, limit.capacity - spent, begun * 1e6, limit.joint, consumed)
end

-- For passes.lua: the new value, how long it is needed, and the reading. Nothing unless the tokens are there.
local function pass_bucket(value, spec, tokens)
  local _, spent, begun, refilled, consumed = read_bucket(value, spec)
  spent = spent + tokens
  if spent <= spec.capacity then
    local until_full = time_to_refill(spec, spent, begun, refilled)
    return pack_bucket(spec, spent, begun, refilled, consumed + tokens), until_full > 0 and until_full or 1,
      pack('>Bddd', FITS, spec.capacity - spent, 0, until_full)
  end
end

-- A bucket as calls.lua charges it. Like the other algorithms it offers open, until_spent, spend, refund and save, and
-- keeps `spent` current.
local function define_bucket()
  local bucket = {}

  -- A meter has at most eight fields, since a ninth doubles the table.
  function bucket.open(_, value, spec)
    local limit, spent, begun, refilled, consumed = read_bucket(value, spec)
    return {
      algorithm = bucket, life = false,
      limit = limit, spent = spent, begun = begun, refilled = refilled, consumed = consumed,
    }
  end

  function bucket.until_spent(meter, target)
    return time_to_refill(meter.limit, meter.spent - target, meter.begun, meter.refilled)
  end

  -- An admitted charge brings its limit along. What was spent stays spent.
  function bucket.spend(meter, tokens, admitted_under)
    meter.limit = admitted_under or meter.limit
    meter.spent, meter.consumed = meter.spent + tokens, meter.consumed + tokens
  end

  function bucket.refund(meter, tokens)
    meter.spent = meter.spent - tokens
    if meter.spent <= 0 then
      meter.spent, meter.begun = 0, 0
    end
  end

  function bucket.save(key, meter, life)
    local value = pack_bucket(meter.limit, meter.spent, meter.begun, meter.refilled, meter.consumed)
    redis.call('SET', key, value, 'PX', life)
  end

  return bucket
end
