-- Takes the rigs that have waited since a time, and starts their wait again, so
-- that they come round once more if the taker dies.
local queue = KEYS[1]
local since, now, most = unpack(ARGV)

local due = redis.call('ZRANGE', queue, '-inf', since, 'BYSCORE', 'LIMIT', 0, most)
for _, member in ipairs(due) do redis.call('ZADD', queue, now, member) end
return due
