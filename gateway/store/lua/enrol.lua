-- Spends a join token on a host's name. The same key may ask again, in case the
-- answer was lost.
local spent, removed, name = unpack(KEYS)
local token, reusable, key, hold = unpack(ARGV)

if redis.call('SISMEMBER', removed, key) == 1 then return 'removed' end
if (redis.call('HGET', spent, token) or key) ~= key then return 'spent' end
local holder = redis.call('GET', name)
if (holder or key) ~= key then return 'taken' end
if reusable ~= '1' then
  if not holder and redis.call('HEXISTS', spent, token) == 1 then return 'spent' end
  redis.call('HSET', spent, token, key)
end
redis.call('SET', name, key, 'PX', hold)
return 'ok'
