-- Brings an archived rig back, and applies the outcomes that came meanwhile.
-- The stub stays, so that a reader who has just missed the row finds it.
local stubs, row, log, egress = unpack(KEYS)
local id, name, record = ARGV[1], ARGV[2], cjson.decode(ARGV[3])

if redis.call('HEXISTS', row, 'facts') == 1 or cjson.decode(redis.call('HGET', stubs, id)).record ~= name then return 0 end
local late = redis.call('HGETALL', log)
redis.call('DEL', log)
for field, value in pairs(record.row) do redis.call('HSET', row, field, value) end
for field, value in pairs(record.log) do redis.call('HSET', log, field, value) end
redis.call('SET', egress, record.egress)
for i = 1, #late, 2 do settle(log, late[i], late[i + 1]) end
return 1
