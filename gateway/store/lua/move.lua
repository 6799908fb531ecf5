-- Gives a rig that its host refused to another, unless it is being closed.
-- Returns whether it did.
local row = KEYS[1]
local host, facts = unpack(ARGV)

if redis.call('HGET', row, 'phase') ~= 'provisioning' then return 0 end
redis.call('HSET', row, 'host', host, 'facts', facts, 'revision', 0, 'egress_delivered', 1)
return 1
