-- Removes a rig that its host refused.
local row, egress, log, slots, sessions, live, conversation = unpack(KEYS)
local id = ARGV[1]

local slot = redis.call('HGET', row, 'slot')
if slot and redis.call('HGET', slots, slot) == id then redis.call('HDEL', slots, slot) end
redis.call('DEL', row, egress, log)
for _, index in ipairs({sessions, live, conversation}) do
  redis.call('ZREM', index, id)
end
return 1
