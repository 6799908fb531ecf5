-- Replaces all of an ended rig's keys with a stub, if its log still has just the
-- fields that were stored, given as pairs.
local stubs, row, log = unpack(KEYS)
local id, stub = ARGV[1], ARGV[2]

if redis.call('HEXISTS', row, 'facts') == 0 or redis.call('HLEN', log) * 2 ~= #ARGV - 2 then return 0 end
for i = 3, #ARGV, 2 do
  if redis.call('HGET', log, ARGV[i]) ~= ARGV[i + 1] then return 0 end
end
redis.call('HSET', stubs, id, stub)
redis.call('UNLINK', unpack(KEYS, 2))
return 1
