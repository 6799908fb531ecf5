-- Admits one action: checks the token and the rig, takes the next sequence
-- number and writes the audit row. Returns a verdict and the number.
local workspace, token, row, log, retries, egress = unpack(KEYS)
local token_hash, entry, marker, log_commands, key, fingerprint, egress_revision, allowlist = unpack(ARGV)

local gone, keeps_commands = unpack(redis.call('HMGET', workspace, 'gone', 'log_commands'))
if gone or redis.call('HGET', token, 'hash') ~= token_hash then return {'token', 0} end

local phase, known_egress = unpack(redis.call('HMGET', row, 'phase', 'egress_revision'))
local sets_egress = allowlist ~= ''
if phase ~= 'ready' and phase ~= 'parked' and not (sets_egress and phase == 'provisioning') then
  return {'phase', 0}
end

local first = key ~= '' and redis.call('HGET', retries, key)
if first then
  local seq, first_fingerprint = string.match(first, '^(%d+) (.*)$')
  return {first_fingerprint == fingerprint and 'retry' or 'reused', tonumber(seq)}
end

if log_commands ~= '' and log_commands ~= (keeps_commands or '0') then return {'stale', 0} end
if sets_egress and tonumber(egress_revision) ~= known_egress + 1 then return {'stale', 0} end

local seq = redis.call('HINCRBY', row, 'seq', 1)
-- Each marked digest is a secret that only this call sees. Hashing it with the
-- number makes equal texts differ from row to row.
entry = string.gsub(entry, marker .. '(%x+)', function(digest) return redis.sha1hex(digest .. ':' .. seq) end)
redis.call('HSET', log, seq, entry, 'o' .. seq, 'pending')
if key ~= '' then redis.call('HSET', retries, key, seq .. ' ' .. fingerprint) end
if sets_egress then
  redis.call('SET', egress, allowlist)
  redis.call('HSET', row, 'egress_revision', egress_revision, 'egress_seq', seq)
end
return {'new', seq}
