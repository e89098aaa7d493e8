-- A Bucket4j bucket with one bandwidth, in its 7.0 format: the state behind token-bucket, fixed-window and
-- leaky-bucket. Bucket4j writes the head (the limit); this changes only the fields after it.
--
-- Like the other algorithms it offers open, until_spent, spend, refund and save, and keeps `spent` current.

local bucket = {}

local BUCKET_LENGTH, LARGEST_COUNT = 107, 1e9

-- The limit in a head that is ours but for its capacity and count, and otherwise nothing.
local function other_limit(head, spec)
  local capacity, _, _, count = unpack_at('>i8i8i8i8', head, 17)
  local ours = sub(head, 1, 16) == sub(spec.head, 1, 16)
    and sub(head, 33, 40) == sub(spec.head, 33, 40)
    and sub(head, 49) == sub(spec.head, 49)
  if ours and min(capacity, count) >= 1 and max(capacity, count) <= LARGEST_COUNT then
    return {
      code = spec.code, period = spec.period, joint = spec.joint, head = head, capacity = capacity, count = count,
    }
  end
end

-- `begun` is the part of a token that has dripped in, in units of 1 / period.
function bucket.refund(meter, tokens)
  meter.spent = meter.spent - tokens
  if meter.spent <= 0 then
    meter.spent, meter.begun = 0, 0
  end
end

local function refill(meter, elapsed)
  local period, count = meter.limit.period, meter.limit.count
  local rest = elapsed % period
  local tokens = (elapsed - rest) / period * count
  if meter.limit.code == 'fw' then
    meter.refilled = now - rest
  else
    local dripped = count * rest + meter.begun
    meter.begun = fmod(dripped, period)
    meter.refilled = now
    tokens = tokens + (dripped - meter.begun) / period
  end
  bucket.refund(meter, tokens)
end

-- A meter has at most eight fields, since a ninth doubles the table.
function bucket.open(_, value, spec)
  local meter = {
    algorithm = bucket, limit = spec, spent = 0, begun = 0, consumed = 0, life = false,
    refilled = spec.code == 'fw' and now - now % spec.period or now,
  }
  if value and #value == BUCKET_LENGTH then
    local head, refilled, tokens, begun, joint, consumed = unpack_at('>c71i8i8i8c4i8', value)
    local limit = head == spec.head and spec or other_limit(head, spec)
    if limit and joint == spec.joint and tokens <= limit.capacity and begun >= 0 then
      refilled, begun = refilled / 1e6 + 0.5, begun / 1e6 + 0.5
      meter.limit, meter.consumed, meter.spent = limit, consumed, limit.capacity - tokens
      meter.refilled, meter.begun = refilled - refilled % 1, begun - begun % 1
      if now > meter.refilled then
        refill(meter, now - meter.refilled)
      end
    end
  end
  return meter
end

-- `refilled` is ahead of now where a proxy with a fast clock wrote it, and nothing drips in until then.
function bucket.until_spent(meter, target)
  local deficit, limit = meter.spent - target, meter.limit
  if deficit <= 0 then
    return 0
  end
  local span = limit.code == 'fw' and ceil(deficit / limit.count) * limit.period
    or ceil((deficit * limit.period - meter.begun) / limit.count)
  local millis = meter.refilled - now + span
  return millis < FOREVER and millis or FOREVER
end

-- An admitted charge brings its limit along. What was spent stays spent.
function bucket.spend(meter, tokens, admitted_under)
  meter.limit = admitted_under or meter.limit
  meter.spent, meter.consumed = meter.spent + tokens, meter.consumed + tokens
end

-- A millisecond is 15625 * 2^6 nanoseconds. That keeps `begun` exact, but a date has to go as two 32-bit halves.
function bucket.save(key, meter, life)
  local limit, low_millis = meter.limit, meter.refilled % 2 ^ 26
  local product = low_millis * 15625
  local low = product % 2 ^ 26
  local high = (meter.refilled - low_millis) / 2 ^ 26 * 15625 + (product - low) / 2 ^ 26
  local value = pack('>c0I4I4i8i8c0i8', limit.head, high, low * 64, limit.capacity - meter.spent,
    meter.begun * 1e6, limit.joint, meter.consumed)
  redis.call('SET', key, value, 'PX', life)
end
