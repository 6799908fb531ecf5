-- Writes a new rig's row unless it exists or another rig fills its slot. A
-- row that Redis lost is written whatever the limits, with no lineage. It takes
-- the slot unless the rival that was seen there is the newer.
-- Returns a verdict and what explains it, or nil if the workspace is gone.
local workspace, row, egress, log, slots, sessions, live, conversation, family = unpack(KEYS)
local id, slot, host, facts, detail, display, allowlist, memory_mb, default_rate, lost, opener, borrows,
  rival, rival_is_newer, default_recording_mb = unpack(ARGV)

local gone, max_rigs, max_mb, used_mb, rate, full_at = unpack(redis.call('HMGET', workspace,
  'gone', 'max_rigs', 'max_memory_mb', 'memory_mb', 'opens_per_minute', 'opens_full_at'))
if gone then return nil end
if redis.call('ZSCORE', sessions, id) then return {'old', id} end

local origin = cjson.decode(facts)
local holder = redis.call('HGET', slots, slot)
if lost == '0' then
  if holder then return {'old', holder} end
  max_rigs, max_mb, used_mb = tonumber(max_rigs or 0), tonumber(max_mb or 0), tonumber(used_mb or 0)
  if max_rigs > 0 and redis.call('ZCARD', live) >= max_rigs then return {'rigs', max_rigs} end
  if max_mb > 0 and used_mb + memory_mb > max_mb then return {'memory', max_mb, used_mb} end
  if origin.recorded then
    local recording_mb, recorded = unpack(redis.call('HMGET', workspace, 'max_recording_mb', 'recorded_bytes'))
    recording_mb = tonumber(recording_mb or default_recording_mb)
    if tonumber(recorded or 0) >= recording_mb * 2 ^ 20 then return {'recordings', recording_mb} end
  end
  rate = tonumber(rate or default_rate)
  local wait = spend(workspace, 'opens_full_at', full_at, rate)
  if wait then return {'rate', rate, wait} end
  redis.call('HSET', row, 'lineage', lineage())
elseif (holder or '') ~= rival then
  return {'stale'}
end

if rival_is_newer == '0' then redis.call('HSET', slots, slot, id) end
redis.call('HSET', row, 'facts', facts, 'slot', slot, 'host', host, 'memory_mb', memory_mb,
  'phase', 'provisioning', 'detail', detail, 'display', display,
  'revision', 0, 'egress_revision', 1, 'egress_delivered', 1, 'opener', opener, 'borrows', borrows)
redis.call('SET', egress, allowlist)
redis.call('HINCRBY', workspace, 'memory_mb', memory_mb)
local order = redis.call('HINCRBY', workspace, 'counter', 1)
for _, index in ipairs({sessions, live, conversation}) do
  redis.call('ZADD', index, order, id)
end
if origin.first_row then
  redis.call('HSET', log, 1, origin.first_row, 'o1', 'ok')
  redis.call('HSET', row, 'seq', 1)
end
if origin.family then
  redis.call('ZADD', family, order, id)
  local first = redis.call('ZSCORE', sessions, origin.family)
  if first then redis.call('ZADD', family, first, origin.family) end
end
return {'new'}
