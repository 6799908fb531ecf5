-- Sifts the rows of a roll call, given a workspace and then its rows, and the epoch
-- that the shim knows for each. For a rig that needs nothing it gives the token
-- that opened it, and for any other an empty string.
local secrets = redis.call('HGET', KEYS[1], 'secrets_revision')

local function agreed(stored, epoch)
  if not stored then return epoch == '0' end
  local control = cjson.decode(stored)
  return control.holder == '' and control.epoch == tonumber(epoch)
end

local openers = {}
for i, epoch in ipairs(ARGV) do
  local phase, opener, egress, egress_delivered, control, borrows = unpack(redis.call('HMGET', KEYS[i + 1],
    'phase', 'opener', 'egress_revision', 'egress_delivered', 'control', 'borrows'))
  local settled = (phase == 'ready' or phase == 'parked') and egress == egress_delivered and agreed(control, epoch)
    and (borrows == '0' or redis.call('HGET', KEYS[i + 1], 'secrets_delivered') == secrets)
  openers[i] = settled and opener or ''
end
return openers
