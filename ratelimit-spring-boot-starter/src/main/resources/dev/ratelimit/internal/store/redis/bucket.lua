-- A Bucket4j bucket with one bandwidth, in its 7.0 format: the state behind token-bucket, fixed-window and
-- leaky-bucket. Bucket4j writes the head (the limit); this changes only the fields after it.
--
-- Like the other algorithms it offers open, until_spent, spend, refund and save, and keeps `spent` current.

local bucket = {}

local BUCKET_LENGTH, LARGEST_COUNT = 107, 1e9

-- Nanoseconds as two 32-bit halves: a millisecond is 15625 * 2^6 of them.
local function nano_halves(millis)
  local low = millis % 2 ^ 26 * 15625
  return floor(millis / 2 ^ 26) * 15625 + floor(low / 2 ^ 26), low % 2 ^ 26 * 64
end

-- The capacity and count of a head that is ours but for those two, and otherwise nothing.
local function other_limit(head, spec)
  local capacity, _, _, count = unpack_at('>i8i8i8i8', head, 17)
  local ours = sub(head, 1, 16) == sub(spec.head, 1, 16)
    and sub(head, 33, 40) == sub(spec.head, 33, 40)
    and sub(head, 49) == sub(spec.head, 49)
  if ours and min(capacity, count) >= 1 and max(capacity, count) <= LARGEST_COUNT then
    return capacity, count
  end
end

-- `begun` is the part of a token that has dripped in, in units of 1 / period.
local function add_tokens(meter, tokens)
  meter.spent = meter.spent - tokens
  if meter.spent <= 0 then
    meter.spent, meter.begun = 0, 0
  end
end

local function refill(meter)
  local period, elapsed = meter.period, now - meter.refilled
  if elapsed <= 0 then
    return
  end
  local rest = fmod(elapsed, period)
  local tokens = (elapsed - rest) / period * meter.count
  if meter.aligned then
    meter.refilled = now - rest
  else
    local dripped = meter.count * rest + meter.begun
    meter.begun = fmod(dripped, period)
    meter.refilled = now
    tokens = tokens + (dripped - meter.begun) / period
  end
  add_tokens(meter, tokens)
end

function bucket.open(_, value, spec)
  local meter = {
    algorithm = bucket, period = spec.period, aligned = spec.aligned, joint = spec.joint,
    head = spec.head, capacity = spec.capacity, count = spec.count,
    spent = 0, begun = 0, consumed = 0, refilled = spec.aligned and now - fmod(now, spec.period) or now,
    changed = false,
  }
  if value and #value == BUCKET_LENGTH then
    local head, refilled, tokens, begun, joint, consumed = unpack_at('>c71i8i8i8c4i8', value)
    local capacity, count = spec.capacity, spec.count
    if head ~= spec.head then
      capacity, count = other_limit(head, spec)
    end
    if capacity and joint == spec.joint and tokens <= capacity and begun >= 0 then
      meter.head, meter.capacity, meter.count, meter.consumed = head, capacity, count, consumed
      meter.spent, meter.refilled, meter.begun = capacity - tokens, floor(refilled / 1e6 + 0.5), floor(begun / 1e6 + 0.5)
      refill(meter)
    end
  end
  return meter
end

-- `refilled` is ahead of now where a proxy with a fast clock wrote it, and nothing drips in until then.
function bucket.until_spent(meter, target)
  local deficit = meter.spent - target
  if deficit <= 0 then
    return 0
  end
  local span = meter.aligned and ceil(deficit / meter.count) * meter.period
    or ceil((deficit * meter.period - meter.begun) / meter.count)
  return min(meter.refilled - now + span, FOREVER)
end

-- An admitted charge brings its limit along. What was spent stays spent.
function bucket.spend(meter, tokens, admitted_under)
  if admitted_under then
    meter.head, meter.capacity, meter.count = admitted_under.head, admitted_under.capacity, admitted_under.count
  end
  meter.spent, meter.consumed = meter.spent + tokens, meter.consumed + tokens
end

bucket.refund = add_tokens

function bucket.save(key, meter, life)
  local refilled_high, refilled_low = nano_halves(meter.refilled)
  local begun_high, begun_low = nano_halves(meter.begun)
  local value = pack('>c0I4I4i8I4I4c0i8', meter.head, refilled_high, refilled_low, meter.capacity - meter.spent,
    begun_high, begun_low, meter.joint, meter.consumed)
  redis.call('SET', key, value, 'PX', life)
end
