-- Admits one action: checks the token, the rig and who holds it, takes the next
-- sequence number and writes the audit row. Returns a verdict, the number and
-- the rig's control.
local workspace, token, parent, row, log, retries, egress, events = unpack(KEYS)
local token_hash, entry, marker, log_commands, key, fingerprint, egress_revision, allowlist,
  actor, access, extends, request = unpack(ARGV)

local gone, keeps_commands = unpack(redis.call('HMGET', workspace, 'gone', 'log_commands'))
if gone or redis.call('HGET', token, 'hash') ~= token_hash
  or (parent ~= token and redis.call('HEXISTS', parent, 'hash') == 0) then
  return {'token', 0, ''}
end

local phase, known_egress, last, stored, lease_ms =
  unpack(redis.call('HMGET', row, 'phase', 'egress_revision', 'seq', 'control', 'control_lease'))
local function answer(verdict, seq) return {verdict, seq or 0, stored or ''} end

local sets_egress = allowlist ~= ''
if phase ~= 'ready' and phase ~= 'parked' and not (sets_egress and phase == 'provisioning') then
  return answer('phase')
end

local first = key ~= '' and redis.call('HGET', retries, key)
if first then
  local seq, first_fingerprint = string.match(first, '^(%d+) (.*)$')
  return answer(first_fingerprint == fingerprint and 'retry' or 'reused', tonumber(seq))
end

if log_commands ~= '' and log_commands ~= (keeps_commands or '0') then return answer('stale') end
if sets_egress and tonumber(egress_revision) ~= known_egress + 1 then return answer('stale') end

local control = read_control(stored)
local holds = control.holder == actor
local barred = control.holder ~= '' and not holds and (access == 'mutate' or (access == 'observe' and control.private))
if holds then
  redis.call('HSET', row, 'control_until', now_ms() + lease_ms)
  -- Agents read the log, so it keeps not even the length of private input.
  if control.private and access ~= 'unfenced' then
    entry = string.sub(entry, 1, (string.find(entry, ',"args":', 1, true))) .. '"args":{"private":true}}'
  end
end

if extends ~= '0' then
  if barred or extends ~= last then return answer('stale') end
  redis.call('HSET', log, extends, entry)
  return answer('new', tonumber(extends))
end

local seq = redis.call('HINCRBY', row, 'seq', 1)
-- Each marked digest is a secret that only this call sees. Hashing it with the
-- number makes equal texts differ from row to row.
entry = string.gsub(entry, marker .. '(%x+)', function(digest) return redis.sha1hex(digest .. ':' .. seq) end)
redis.call('HSET', log, seq, entry, 'o' .. seq, barred and 'control_held' or 'pending')
if barred then return answer('held', seq) end
if key ~= '' then redis.call('HSET', retries, key, seq .. ' ' .. fingerprint) end
if sets_egress then
  redis.call('SET', egress, allowlist)
  redis.call('HSET', row, 'egress_revision', egress_revision, 'egress_seq', seq)
end
if request ~= '' then
  local asked = cjson.decode(request)
  redis.call('HSET', row, 'control_request', request)
  emit(events, row, {type = 'RigControlRequested', reason = asked.reason, by = asked.by,
    controller = holds and control.name or nil, private = control.private})
end
return answer('new', seq)
