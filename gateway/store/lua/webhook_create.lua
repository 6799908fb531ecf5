-- Stores a webhook unless its id is known, to follow the events from now on.
-- Returns the one that is stored, or nothing if there are too many.
local webhooks, cursors, events = unpack(KEYS)
local id, webhook, limit = unpack(ARGV)

local known = redis.call('HGET', webhooks, id)
if known then return known end
if redis.call('HLEN', webhooks) >= tonumber(limit) then return '' end
local newest = redis.call('XREVRANGE', events, '+', '-', 'COUNT', 1)[1]
redis.call('HSET', webhooks, id, webhook)
redis.call('HSET', cursors, id, newest and newest[1] or '0-0')
return webhook
