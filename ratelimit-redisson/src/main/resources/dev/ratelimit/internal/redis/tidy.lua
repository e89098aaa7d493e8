-- Tidies KEYS[1], which may hold a month or a lookup's answer. With ARGV[1] 'reset' it empties the key; with 'sweep' it
-- deletes it if its time is over, as a TTL would. ARGV[2] is the time, or nothing for Redis's own.

local ANSWER_KEPT = 400 * 86400000

local key, month = KEYS[1], define_month()
local meter = month.open(key, redis.call('MGET', key)[1])

if ARGV[1] == 'reset' and meter.open then
  -- A month that was deleted would be taken for lost, and put back.
  month.reset(meter)
  meter.lasting = 0
  month.save(key, meter)
  return 0
end

local asked = tonumber(redis.pcall('HGET', key, 'asked'))
if ARGV[1] == 'reset' or meter.born > 0 and not month.is_needed(meter) or asked and asked + ANSWER_KEPT < now then
  return redis.call('DEL', key)
end
return 0
