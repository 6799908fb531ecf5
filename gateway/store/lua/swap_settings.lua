-- Replaces the settings if they are still what the caller read.
local workspace = KEYS[1]
local old, new, log_commands = unpack(ARGV)

if (redis.call('HGET', workspace, 'settings') or '') ~= old then return 0 end
redis.call('HSET', workspace, 'settings', new, 'log_commands', log_commands)
return 1
