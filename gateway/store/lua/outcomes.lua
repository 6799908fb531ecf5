-- Records outcomes, given as a host and then pairs of number and outcome.
local row, log = unpack(KEYS)

-- An outcome gives way only to a more certain one. A refusal that ran nothing
-- is open to a retry, which keeps the row.
local certainty = {pending = 0, unavailable = 1, rate_limited = 1, provisioning = 1, outcome_unknown = 2}
local final = 3

if redis.call('HGET', row, 'host') ~= ARGV[1] then return 0 end
for i = 2, #ARGV, 2 do
  local field, new = 'o' .. ARGV[i], ARGV[i + 1]
  local old = redis.call('HGET', log, field)
  if old and (certainty[new] or final) > (certainty[old] or final) then
    redis.call('HSET', log, field, new)
  end
end
return 1
