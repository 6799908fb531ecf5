-- Stores a preview link unless its id is in use, and returns the one that has
-- the id. Returns '' if the rig has as many as it may.
local previews = KEYS[1]
local id, preview, now, most, life = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]

local stored = redis.call('HGETALL', previews)
for i = 1, #stored, 2 do
  if cjson.decode(stored[i + 1]).expires <= now then redis.call('HDEL', previews, stored[i]) end
end
if redis.call('HLEN', previews) < most and redis.call('HSETNX', previews, id, preview) == 1
  and redis.call('TTL', previews) < tonumber(life) then
  redis.call('EXPIRE', previews, life)
end
return redis.call('HGET', previews, id) or ''
