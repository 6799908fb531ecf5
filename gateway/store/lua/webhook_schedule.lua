-- Frees a webhook for any gateway after a delay. With a lease, it does so only
-- if no other gateway has taken the webhook since.
local index = KEYS[1]
local name, delay_ms, lease = unpack(ARGV)

if lease ~= '' and tonumber(redis.call('ZSCORE', index, name)) ~= tonumber(lease) then return 0 end
return redis.call('ZADD', index, string.format('%.0f', now_ms() + delay_ms), name)
