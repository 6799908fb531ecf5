-- Adds a stored segment to a log's list and drops its fields, given as pairs.
-- What has changed since it was read stays, as does an outcome that may yet.
local row, log = unpack(KEYS)
local old, new = ARGV[1], ARGV[2]

if redis.call('HEXISTS', row, 'facts') == 0 or (redis.call('HGET', log, 'segments') or '') ~= old then return 0 end
redis.call('HSET', log, 'segments', new)
for i = 3, #ARGV, 2 do
  local field, stored = ARGV[i], ARGV[i + 1]
  if not certainty[stored] and redis.call('HGET', log, field) == stored then redis.call('HDEL', log, field) end
end
return 1
