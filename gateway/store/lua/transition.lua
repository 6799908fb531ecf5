-- Moves a rig to a phase and returns its row, which is empty if the rig is
-- unknown or on another host. A revision of 0 is the gateway's own decision.
local row, slots, live, retries, events = unpack(KEYS)
local id, host, revision, phase, detail, reason, display = unpack(ARGV)

local function ended(p) return p == 'closed' or p == 'failed' end

local placed, known, was, slot = unpack(redis.call('HMGET', row, 'host', 'revision', 'phase', 'slot'))
if placed ~= host then return {} end
local outdated = revision ~= '0' and tonumber(revision) <= tonumber(known)
if outdated or ended(was) or (was == 'closing' and not ended(phase)) then
  return redis.call('HGETALL', row)
end

if was == 'closing' then
  -- The reason that started the closing stands, however the machine went.
  phase = 'closed'
else
  redis.call('HSET', row, 'close_reason', reason)
end
redis.call('HSET', row, 'phase', phase, 'detail', detail)
if revision ~= '0' then redis.call('HSET', row, 'revision', revision) end
if display ~= 'null' then redis.call('HSET', row, 'display', display) end
if (phase == 'closing' or ended(phase)) and redis.call('HGET', slots, slot) == id then
  redis.call('HDEL', slots, slot)
end
if ended(phase) then
  redis.call('ZREM', live, id)
  redis.call('UNLINK', retries)
  end_control(row)
  emit(events, row, {type = 'RigClosedEvent', reason = redis.call('HGET', row, 'close_reason')})
end
return redis.call('HGETALL', row)
