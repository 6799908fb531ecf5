-- Records one step of a webhook's work. An empty argument changes nothing.
local webhooks, cursors, retries, deliveries = unpack(KEYS)
local id, cursor, done, again, again_at, delivery, kept_deliveries = unpack(ARGV)

if redis.call('HEXISTS', webhooks, id) == 0 then return 0 end
if cursor ~= '' then redis.call('HSET', cursors, id, cursor) end
if done ~= '' then redis.call('ZREM', retries, done) end
if again ~= '' then redis.call('ZADD', retries, again_at, again) end
if delivery ~= '' then
  redis.call('LPUSH', deliveries, delivery)
  redis.call('LTRIM', deliveries, 0, kept_deliveries - 1)
end
return 1
