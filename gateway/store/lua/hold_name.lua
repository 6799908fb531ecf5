-- Keeps a name for the host that is using it, unless that host was removed.
local removed, name = unpack(KEYS)
local key, hold = unpack(ARGV)

if redis.call('SISMEMBER', removed, key) == 1 then return 0 end
redis.call('SET', name, key, 'PX', hold)
return 1
