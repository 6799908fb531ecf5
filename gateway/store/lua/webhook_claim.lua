-- Leases webhooks that no gateway has. Returns the lease's end, then their names.
local index = KEYS[1]
local limit, lease_ms = unpack(ARGV)

local now = now_ms()
local free = redis.call('ZRANGEBYSCORE', index, '-inf', now, 'LIMIT', 0, limit)
local lease = string.format('%.0f', now + lease_ms)
for _, name in ipairs(free) do redis.call('ZADD', index, lease, name) end
table.insert(free, 1, lease)
return free
