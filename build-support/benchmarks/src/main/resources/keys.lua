-- For wrk: requests with 1,000 API keys in turn, formatted beforehand so that the generator stays cheap.
local requests, next_one = {}, 0

function init()
  for i = 1, 1000 do
    requests[i] = wrk.format(nil, nil, { ['X-API-Key'] = 'client-' .. i })
  end
end

function request()
  next_one = next_one % #requests + 1
  return requests[next_one]
end
