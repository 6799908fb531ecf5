-- What the scripts that touch control or events begin with.
local kept_events = 10000

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- read_control takes a row's control field.
local function read_control(stored)
  return stored and cjson.decode(stored) or {epoch = 0, holder = '', name = '', private = false}
end

local function emit(events, row, event)
  local facts = cjson.decode(redis.call('HGET', row, 'facts'))
  event.rig_id, event.conversation_id, event.space = facts.id, facts.conversation_id, facts.space
  redis.call('XADD', events, 'MAXLEN', '~', kept_events, '*', 'event', cjson.encode(event))
end

local function end_control(row)
  redis.call('HDEL', row, 'control_token', 'control_until', 'control_lease', 'control_checked', 'control_request')
end

