-- Most batches hold nothing but calls that pass at once, on token buckets, fixed windows and running months. Redis makes
-- every function and table anew on each run, so such a batch takes a third less time without those of calls.lua. On
-- meeting anything else this gives up, having changed nothing, and calls.lua runs the whole batch.

do
  -- Made with room for a lone call, so that they do not have to grow.
  local reply, changed, lives = { nonce, '' }, { false }, { false }
  local position, parts, reading = first_call, 1, nil
  repeat
    local operation, _, index, ban_index, spec_index, tokens, _, after = unpack_at(CHARGE, calls, position)
    local spec, value = specs[spec_index], changed[index] or values[index]
    if operation ~= TAKE or tokens <= 0 or values[ban_index] then
      reading = nil
    elseif spec.code == 'tb' or spec.code == 'fw' then
      changed[index], lives[index], reading = pass_bucket(value, spec, tokens)
    elseif spec.code == 'mo' then
      local extra
      extra, after = unpack_at('>Hc0', calls, after)
      changed[index], lives[index], reading = pass_month(value, spec, tokens, extra, values)
    else
      reading = nil
    end
    position, parts = after, parts + 1
    reply[parts] = reading
  until not reading or position > #calls

  if reading then
    for index = 1, #KEYS do
      if lives[index] then
        redis.call('SET', KEYS[index], changed[index], 'PX', ttl(lives[index]))
      elseif changed[index] then
        redis.call('SET', KEYS[index], changed[index])
      end
    end
    return table.concat(reply)
  end
end
