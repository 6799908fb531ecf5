-- Replaces a secret if it is still what the caller read; an empty one deletes it.
-- Returns 1, or 0 if it had changed, or -1 if there are too many.
local secrets, workspace = unpack(KEYS)
local name, old, new, limit = unpack(ARGV)

if (redis.call('HGET', secrets, name) or '') ~= old then return 0 end
if new == '' then
  redis.call('HDEL', secrets, name)
elseif old == '' and redis.call('HLEN', secrets) >= tonumber(limit) then
  return -1
else
  redis.call('HSET', secrets, name, new)
end
-- The clock keeps revisions rising even if Redis forgets its last writes.
local now = redis.call('TIME')
local last = tonumber(redis.call('HGET', workspace, 'secrets_revision') or 0)
local revision = math.max(last + 1, now[1] * 1000 + math.floor(now[2] / 1000))
redis.call('HSET', workspace, 'secrets_revision', string.format('%.0f', revision))
return 1
