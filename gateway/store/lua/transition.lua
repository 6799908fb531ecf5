-- Moves a rig to a phase and returns its row, which is empty if the rig is
-- unknown or on another host. A revision of 0 is the gateway's own decision.
local workspace, row, slots, live, retries, events, recordings = unpack(KEYS)
local id, host, any_host, revision, phase, detail, reason, display, evicted, recorded = unpack(ARGV)

local function ended(p) return p == 'closed' or p == 'failed' end

local placed, known, was, slot = unpack(redis.call('HMGET', row, 'host', 'revision', 'phase', 'slot'))
if not placed or (placed ~= host and any_host == '0') then return {} end
local outdated = revision ~= '0' and tonumber(revision) <= tonumber(known)
if outdated or ended(was) or (was == 'closing' and not ended(phase)) then
  return redis.call('HGETALL', row)
end

local growth = recorded - (redis.call('HGET', recordings, id) or 0)
if growth > 0 then
  redis.call('HSET', recordings, id, recorded)
  redis.call('HINCRBY', workspace, 'recorded_bytes', growth)
end
if was == 'closing' then
  -- The reason that started the closing stands, however the machine went.
  phase, detail = 'closed', ''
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
  local final, driver, facts, memory_mb = unpack(redis.call('HMGET', row, 'close_reason', 'driver', 'facts', 'memory_mb'))
  if memory_mb then redis.call('HINCRBY', workspace, 'memory_mb', 0 - memory_mb) end
  local cause = ({idleTimeout = evicted == '1' and 'memory' or 'idle', ttlExpired = 'ttl'})[final]
  if cause then
    local agent = driver or (cjson.decode(facts).opener or {}).agent
    emit(events, row, {type = 'RigReaped', reason = final, cause = cause, agent = agent})
  end
  emit(events, row, {type = 'RigClosedEvent', reason = final})
end
return redis.call('HGETALL', row)
