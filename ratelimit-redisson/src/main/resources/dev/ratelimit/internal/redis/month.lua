-- What was spent in one month. MonthCounter.java says how it follows its owner's calendar.
--
-- Redis can lose a month, or go back to an older value of it. So every reply has the value, and the instance sends that
-- sighting along with its next charge. A value that turns out to have lost something begins a new life (`born`), in
-- which the latest sighting from any earlier life is `carried`. What has been charged in the new life comes on top, so it
-- does not matter who reports first. A reset is a new life that carries nothing, later than every sighting.
--
-- Stored big-endian: 'mo2', whether it has no TTL, start, end, spent, born, writes, written, carried, when that was
-- written, what it has taken over from former buckets, and the number of the master that last wrote it.

local MONTH_LENGTH, WOBBLE = 80, 3.5 * 86400000

-- Instances notice one failover within this time, and must begin one new life between them.
local SAME_DOUBT = 5000

-- For passes.lua: the new value, how long it is needed (false for ever), and the reading with its report. Nothing unless
-- the tokens are there and month.seen_by would change nothing.
local function pass_month(value, spec, tokens, extra, values)
  if not value or #value ~= MONTH_LENGTH then
    return
  end
  local expected_end, _, use, master, doubt_age, formers, sighting = unpack_at('>i8i8Bi4i8H', extra, 9)
  for _ = 1, formers do
    if values[unpack_at('>H', extra, sighting)] then
      return
    end
    sighting = sighting + 2
  end
  local fields = '>c3Bi8i8i8i8i8i8c24i4'
  local tag, lasting, start, ends, spent, born, writes, written, history, writer = unpack_at(fields, value)
  local seen_born, seen_writes = born, writes
  if #extra > sighting then
    seen_born, seen_writes = unpack_at('>i8i8', extra, sighting + 28)
  end
  local as_expected = tag == 'mo2' and spent >= 0 and ends > now and ends == expected_end and lasting == use
  local nothing_lost = born == seen_born and writes >= seen_writes
    and writer == master and born >= (now - doubt_age - SAME_DOUBT) * 1000
  spent, written = spent + tokens, max(now * 1000, written + 1)
  if as_expected and nothing_lost and spent <= spec.capacity then
    value = pack(fields, tag, lasting, start, ends, spent, born, writes + 1, written, history, writer)
    return value, lasting == 0 and ends - now + WOBBLE,
      pack('>BdddB', FITS, spec.capacity - spent, 0, ends - now, 0) .. value
  end
end

local function define_month()
  local month = { has_extra = true }

  local FORMAT = '>c3Bi8i8i8i8i8i8i8i8i8i4'
  local LASTING, TALLY = 1, 2
  local MOST_SPENT, DAY = 9e15, 86400000
  local LONGEST, TYPICAL = 35 * DAY, 30 * DAY

  local function blank()
    return {
      algorithm = month, life = false, lasting = 0, start = 0, ends = 0, spent = 0, born = 0, writes = 0, written = 0,
      carried = 0, carried_at = 0, folded = 0, master = 0, open = false,
    }
  end

  local function decode(value, position)
    local m, tag = blank(), nil
    tag, m.lasting, m.start, m.ends, m.spent, m.born, m.writes, m.written, m.carried, m.carried_at, m.folded, m.master =
      unpack_at(FORMAT, value, position)
    m.open = m.ends > now
    return tag == 'mo2' and m.ends < now + 2 * LONGEST and m.spent >= 0 and m or nil
  end

  local function encode(m)
    return pack(FORMAT, 'mo2', m.lasting, m.start, m.ends, m.spent, m.born, m.writes, m.written, m.carried,
      m.carried_at, m.folded, m.master)
  end

  local function assign(m, other)
    for field, value in pairs(other) do
      m[field] = value
    end
    return m
  end

  -- Times of writing are in microseconds, so that they rise with every write.
  local function touch(m)
    m.writes, m.written, m.life = m.writes + 1, max(now * 1000, m.written + 1), 1
    if m.born == 0 then
      m.born = m.written
    end
  end

  local function begin_life(m, carried)
    m.spent, m.carried, m.carried_at, m.born = carried, carried, m.written, 0
    touch(m)
  end

  local function reset(m)
    touch(m)
    begin_life(m, 0)
  end
  month.reset = reset

  function month.open(_, value)
    local m = value and #value == MONTH_LENGTH and decode(value, 1) or blank()
    m.spent = m.open and m.spent or 0
    return m
  end

  local function put_back(m, seen)
    if not (seen and seen.open) or m.open and m.start > seen.start + WOBBLE and m.born > seen.born then
      return
    end
    if not m.open or seen.born > m.born or seen.born == m.born and seen.writes > m.writes then
      begin_life(assign(m, seen), seen.spent)
      m.put_back = true
    elseif seen.born ~= m.born and seen.written > m.carried_at then
      m.put_back = seen.spent > m.carried
      m.spent, m.carried, m.carried_at = max(0, m.spent - m.carried + seen.spent), seen.spent, seen.written
      m.folded, m.written = max(m.folded, seen.folded), max(m.written, seen.written)
      touch(m)
    end
  end

  -- The caller's clock may be in the month before or after Redis's, so it sends three ends to choose from.
  local function follow(m, start, ends, next_end)
    if start > now then
      start, ends, next_end = start - TYPICAL, start, ends
    elseif ends <= now then
      start, ends = ends, next_end > now and next_end or now + TYPICAL
      next_end = ends + TYPICAL
    end
    local was_open, was_end = m.open, m.ends
    if not m.open then
      m.start, m.open, m.born, m.carried, m.carried_at = max(start, m.ends), true, 0, 0, 0
    elseif start > m.start + WOBBLE and math.abs(ends - m.ends) > WOBBLE and m.ends < m.start + LONGEST then
      m.start = start
      reset(m)
    end
    m.ends = min(ends > m.start + WOBBLE and ends or next_end, m.start + LONGEST)
    if was_open and m.ends ~= was_end then
      touch(m)
    end
  end

  -- Gives the sum of what was charged to the former buckets themselves, and their last end. One in the first format
  -- is 'mo1', the month's end and the count.
  local function former_counts(extra, count, values)
    local sum, last_end = 0, 0
    for position = 40, 38 + 2 * count, 2 do
      local value = values[unpack_at('>H', extra, position)]
      if value and #value == 19 then
        local tag, ends, spent = unpack_at('>c3i8i8', value)
        if tag == 'mo1' and ends > now and ends < now + 2 * LONGEST and spent > 0 then
          sum, last_end = sum + spent, max(last_end, ends)
        end
      elseif value then
        local former = month.open(nil, value)
        if former.spent > former.folded then
          sum, last_end = sum + former.spent - former.folded, max(last_end, former.ends)
        end
      end
    end
    return min(sum, MOST_SPENT), last_end
  end

  -- They are left as they are, and only a rise is added, so an instance that still writes them loses nothing.
  local function take_over(m, sum, last_end)
    if m.ends == 0 then
      m.start, m.ends, m.open = last_end - TYPICAL, last_end, true
      m.spent, m.carried = sum, sum
    elseif m.open then
      m.spent = m.spent + sum - m.folded
    else
      return
    end
    m.folded = sum
    touch(m)
  end

  -- The meter that one charge works on. A look repairs the month, but leaves its dates alone.
  function month.seen_by(m, operation, extra, values)
    local start, ends, next_end, use, master, doubt_age, formers = unpack_at('>i8i8i8Bi4i8H', extra)
    local sighting = 40 + 2 * formers
    if m.open and (m.master ~= master or m.born < (now - doubt_age - SAME_DOUBT) * 1000) then
      -- After a failover or a lost connection, what is charged here must not hide what may be missing.
      begin_life(m, m.spent)
    end
    if #extra > sighting then
      local born, writes = unpack_at('>i8i8', extra, sighting + 28)
      if born ~= m.born or writes > m.writes then
        put_back(m, decode(extra, sighting))
      end
    end
    m.master = master
    local sum, last_end = former_counts(extra, formers, values)
    if sum > m.folded then
      local first = m.ends == 0
      take_over(m, sum, last_end)
      m.start = first and use ~= TALLY and min(start, now) or m.start
    end
    if use == LASTING and m.lasting == 0 then
      m.lasting, m.life = 1, m.open and 1
    end
    if operation == RESET then
      if m.open then
        reset(m)
      end
    elseif use ~= TALLY and not (m.open and operation == ADJUST) and not (m.open and m.ends == ends) then
      -- A month opens only when something is spent, so that a call that is refused leaves no key.
      local stored = m
      m = (operation == PEEK or not m.open) and assign({ stored = stored }, stored) or stored
      m.folded = stored.open and m.folded or sum
      follow(m, start, ends, next_end)
    end
    return m
  end

  function month.until_spent(m, target)
    return m.spent > target and m.ends - now or 0
  end

  function month.spend(m, tokens)
    if m.open then
      m.spent = min(m.spent + tokens, MOST_SPENT)
      touch(m)
      if m.stored then
        assign(m.stored, m).stored = nil
      end
    end
  end

  function month.refund(m, tokens)
    if m.spent > 0 then
      m.spent = max(0, m.spent - tokens)
      touch(m)
    end
  end

  -- Whether something was put back, and the sighting. A report follows every change, so the last is also what is saved.
  function month.report(m)
    m = m.stored or m
    m.encoded = encode(m.open and m or blank())
    return (m.put_back and '\1' or '\0') .. m.encoded
  end

  -- It outlasts its end, so that a renewal that is a little late does not begin one more month.
  function month.is_needed(m)
    return m.ends + WOBBLE > now
  end

  function month.save(key, m)
    if m.open and m.born > 0 then
      local value = m.encoded or encode(m)
      if m.lasting == 1 then
        redis.call('SET', key, value)
      else
        redis.call('SET', key, value, 'PX', ttl(m.ends - now + WOBBLE))
      end
    end
  end

  return month
end
