-- Frees a host's name and bars its key for good.
local removed, name = unpack(KEYS)

local key = redis.call('GETDEL', name)
if not key then return 0 end
redis.call('SADD', removed, key)
return 1
