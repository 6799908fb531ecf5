-- Stores a token once. Returns 1 if it works afterwards, and -1 if its maker's line
-- is being revoked. The keys after these are its makers', the nearest last.
local workspace, token, index, expiries = unpack(KEYS)
local id, hash, info, expires_ms = unpack(ARGV)

if redis.call('HEXISTS', workspace, 'gone') == 1 then return 0 end
if redis.call('EXISTS', token) == 0 then
  for i = 5, #KEYS do
    local ended = i == #KEYS and redis.call('HEXISTS', KEYS[i], 'hash') == 0
    if ended or redis.call('HEXISTS', KEYS[i], 'ending') == 1 then return -1 end
  end
  redis.call('HSET', token, 'hash', hash, 'info', info)
  redis.call('ZADD', index, redis.call('HINCRBY', workspace, 'counter', 1), id)
  if expires_ms ~= '0' then
    redis.call('PEXPIREAT', token, expires_ms)
    redis.call('ZADD', expiries, expires_ms, id)
  end
end

-- Each creation clears a few expired ids, so that the indexes cannot outgrow
-- the tokens that work.
local now_ms = redis.call('TIME')[1] * 1000
for _, expired in ipairs(redis.call('ZRANGE', expiries, 0, now_ms, 'BYSCORE', 'LIMIT', 0, 16)) do
  redis.call('ZREM', index, expired)
  redis.call('ZREM', expiries, expired)
end
return redis.call('HEXISTS', token, 'hash')
