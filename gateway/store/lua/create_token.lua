-- Stores a token once. Returns 1 if it works afterwards.
local workspace, token, index = unpack(KEYS)
local id, hash, info, expires_ms = unpack(ARGV)

if redis.call('HEXISTS', workspace, 'gone') == 1 then return 0 end
if redis.call('EXISTS', token) == 0 then
  redis.call('HSET', token, 'hash', hash, 'info', info)
  redis.call('ZADD', index, redis.call('HINCRBY', workspace, 'counter', 1), id)
  if expires_ms ~= '0' then redis.call('PEXPIREAT', token, expires_ms) end
end
return redis.call('HEXISTS', token, 'hash')
