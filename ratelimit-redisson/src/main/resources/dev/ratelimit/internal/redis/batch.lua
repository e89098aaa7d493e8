-- What the script is given, and what it answers. Batch.java packs and unpacks these.
--
--   KEYS      the distinct buckets and bans
--   ARGV[1]   a nonce, the number of specs, the specs, then each call's charges: the operation, whether it is the
--             call's last, the indexes of its bucket, ban and spec, its tokens, and how long it may wait or, for a
--             refund, its age. A month or a permit has a length and that many bytes more, for its algorithm to read
--   ARGV[2]   the time, if it is not to be Redis's own
--
-- The reply is the nonce, then a reading for each charge, with a month's report after it.

local CHARGE = '>BBHHHdd'

local calls, specs = ARGV[1], {}
local nonce, spec_count, first_call = unpack_at('>c4H', calls)
for i = 1, spec_count do
  local code, count, period, capacity, ban, slack, head, joint
  code, count, period, capacity, ban, slack, head, joint, first_call = unpack_at('>c2dddddc71c4', calls, first_call)
  specs[i] = {
    code = code, count = count, period = period, capacity = capacity, ban = ban, slack = slack, head = head,
    joint = joint,
  }
end

-- A key of another type reads as missing, and is overwritten like any value that is not ours.
local values = redis.call('MGET', unpack(KEYS))
