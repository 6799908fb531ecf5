-- Takes a deleted recording off its workspace's total, once.
local workspace, recordings = unpack(KEYS)
local id = ARGV[1]

local bytes = redis.call('HGET', recordings, id)
if bytes then
  redis.call('HDEL', recordings, id)
  redis.call('HINCRBY', workspace, 'recorded_bytes', 0 - bytes)
end
return 1
