-- The calls in progress: a sorted set of permit numbers, each scored with the end of its lease. An instance renews its
-- leases while its calls run, so the permits of one that has died, or never got its reply, come back by themselves.

local function define_permits()
  local permits = { has_extra = true }

  -- Nobody knows when a call will end, so this is only a hint at when to try again.
  local RETRY = 1000
  local now_text = string.format('%.0f', now)

  local function count_held(key)
    return redis.pcall('ZCOUNT', key, '(' .. now_text, '+inf')
  end

  -- The extra is a permit's number, and the index of a second set whose permits count too, or zero.
  function permits.open(key, _, spec, extra)
    local count, second = count_held(key), KEYS[unpack_at('>H', extra, 9)]
    local ours = type(count) == 'number'
    if not ours and sub(count.err, 1, 9) ~= 'WRONGTYPE' then
      error(count)
    end
    local spent = (ours and count or 0) + (second and tonumber(count_held(second)) or 0)
    return { algorithm = permits, key = key, ours = ours, lease = spec.period, spent = spent, changes = {} }
  end

  local function is_held(meter, permit)
    if meter.changes[permit] ~= nil then
      return meter.changes[permit]
    end
    return meter.ours and (tonumber(redis.call('ZSCORE', meter.key, permit)) or 0) > now
  end

  function permits.until_spent(meter, target)
    return meter.spent > target and RETRY or 0
  end

  -- Without `admitted` this renews the permit, or puts back one that Redis has lost.
  function permits.spend(meter, _, admitted, extra)
    local permit = sub(extra, 1, 8)
    meter.spent = meter.spent + ((admitted or not is_held(meter, permit)) and 1 or 0)
    meter.changes[permit] = true
  end

  function permits.refund(meter, _, _, extra)
    local permit = sub(extra, 1, 8)
    meter.spent = meter.spent - (is_held(meter, permit) and 1 or 0)
    meter.changes[permit] = false
  end

  -- Additions come first, because a Redis that is out of memory refuses only a script's first write.
  function permits.save(key, meter)
    if not meter.ours then
      redis.call('DEL', key)
    end
    local lease_end = string.format('%.0f', now + meter.lease)
    for permit, held in pairs(meter.changes) do
      if held then
        redis.call('ZADD', key, lease_end, permit)
      end
    end
    for permit, held in pairs(meter.changes) do
      if not held then
        redis.call('ZREM', key, permit)
      end
    end
    redis.call('ZREMRANGEBYSCORE', key, '-inf', now_text)
    redis.call('PEXPIRE', key, meter.lease + extra_life)
  end

  return permits
end
