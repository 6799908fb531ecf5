-- Writes back what a rig's shim has and Redis lacks, and lets the rig take writes
-- in this lineage. It has taken none in it so far, so no number is in dispute.
-- After the named arguments come fours of number, entry, key and fingerprint.
-- Returns a verdict.
local row, log, retries, egress, events = unpack(KEYS)
local expected, last, lost_entry, max_lost, stored, holder_token, lease_ms, egress_revision, allowlist = unpack(ARGV, 1, 9)

local phase, had, known_control, known_egress = unpack(redis.call('HMGET', row, 'phase', 'seq', 'control', 'egress_revision'))
if not phase then return 'gone' end
if lineage() ~= expected then return 'stale' end
local ended = phase == 'closed' or phase == 'failed'
had, last = tonumber(had or 0), tonumber(last)
if last - had > tonumber(max_lost) then return 'far' end

local at = {}
for i = 10, #ARGV, 4 do at[tonumber(ARGV[i])] = i end
for seq = had + 1, last do
  local i = at[seq]
  -- Readers rely on a log with no gaps.
  redis.call('HSET', log, seq, i and ARGV[i + 1] or lost_entry, 'o' .. seq, i and 'pending' or 'outcome_unknown')
  if i and ARGV[i + 2] ~= '' and not ended then redis.call('HSET', retries, ARGV[i + 2], seq .. ' ' .. ARGV[i + 3]) end
end
redis.call('HSET', row, 'seq', math.max(had, last), 'lineage', expected)

if tonumber(egress_revision) > tonumber(known_egress) then
  redis.call('SET', egress, allowlist)
  redis.call('HSET', row, 'egress_revision', egress_revision, 'egress_seq', 0)
end

local control = read_control(stored)
if not ended and control.epoch > read_control(known_control).epoch then
  local held, now = control.holder ~= '', now_ms()
  end_control(row)
  redis.call('HSET', row, 'control', stored)
  if held then
    redis.call('HSET', row, 'control_token', holder_token, 'control_lease', lease_ms, 'control_until', now + lease_ms,
      'control_checked', now)
  end
  emit(events, row, {type = 'RigControlChanged', change = control.change, by = control.change ~= 'forced' and control.name or nil,
    controller = held and control.name or nil, private = control.private})
end
return 'done'
