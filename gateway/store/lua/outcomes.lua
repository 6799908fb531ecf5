-- Records outcomes, given as a rig, a host and then pairs of number and outcome.
-- Those of an archived rig wait in its log for thaw.lua, and the answer is 1.
local row, log, stubs = unpack(KEYS)
local id, speaker = ARGV[1], ARGV[2]

local host = redis.call('HGET', row, 'host')
local stub = not host and redis.call('HGET', stubs, id)
if (stub and cjson.decode(stub).host or host) ~= speaker then return 0 end
for i = 3, #ARGV, 2 do
  settle(log, 'o' .. ARGV[i], ARGV[i + 1], stub and 'pending')
end
return stub and 1 or 0
