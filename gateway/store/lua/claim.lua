-- Writes a new rig's row unless it exists or another rig fills its slot.
-- Returns the id of the rig to use and whether it is new, or nil if the
-- workspace is gone.
local workspace, row, egress, slots, sessions, live, conversation = unpack(KEYS)
local id, slot, host, facts, detail, display, allowlist = unpack(ARGV)

if redis.call('HEXISTS', workspace, 'gone') == 1 then return nil end
if redis.call('HEXISTS', row, 'facts') == 1 then return {id, 'old'} end
local holder = redis.call('HGET', slots, slot)
if holder then return {holder, 'old'} end

redis.call('HSET', slots, slot, id)
redis.call('HSET', row, 'facts', facts, 'slot', slot, 'host', host,
  'phase', 'provisioning', 'detail', detail, 'display', display,
  'revision', 0, 'egress_revision', 1, 'egress_delivered', 1)
redis.call('SET', egress, allowlist)
local order = redis.call('HINCRBY', workspace, 'counter', 1)
for _, index in ipairs({sessions, live, conversation}) do
  redis.call('ZADD', index, order, id)
end
return {id, 'new'}
