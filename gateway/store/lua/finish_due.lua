-- Takes a rig off the queue, unless it was queued or taken again meanwhile.
local queue = KEYS[1]
local member, taken = unpack(ARGV)

if tonumber(redis.call('ZSCORE', queue, member)) ~= tonumber(taken) then return 0 end
return redis.call('ZREM', queue, member)
