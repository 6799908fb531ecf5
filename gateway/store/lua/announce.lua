-- Emits the end of a detached action. A shim numbers these and reports them in
-- order, so one that is sent again is known by its number.
local row, events = unpack(KEYS)
local host, notice, seq, outcome, path = unpack(ARGV)

local placed, told = unpack(redis.call('HMGET', row, 'host', 'last_notice'))
if placed ~= host or tonumber(notice) <= tonumber(told or 0) then return 0 end
redis.call('HSET', row, 'last_notice', notice)
local control = read_control(redis.call('HGET', row, 'control'))
emit(events, row, {type = 'RigActionFinished', seq = tonumber(seq), outcome = outcome, result_url = path,
  controller = control.holder ~= '' and control.name or nil, private = control.private})
return 1
