-- An outcome gives way only to a more certain one. A refusal that ran nothing
-- is open to a retry, which keeps the row. Every other outcome is final.
local certainty = {pending = 0, unavailable = 1, rate_limited = 1, provisioning = 1, outcome_unknown = 2}
local final = 3

local function settle(log, field, new, if_missing)
  local old = redis.call('HGET', log, field) or if_missing
  if old and (certainty[new] or final) > (certainty[old] or final) then
    redis.call('HSET', log, field, new)
  end
end

