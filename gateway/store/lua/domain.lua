-- Gives a port of a rig one dev domain, or none if the name is empty. A name
-- that another port had moves. Returns 0 if the rig is unknown.
local row = KEYS[1]
local name, port = ARGV[1], tonumber(ARGV[2])

if redis.call('EXISTS', row) == 0 then return 0 end
local domains = cjson.decode(redis.call('HGET', row, 'domains') or '{}')
for known, at in pairs(domains) do
  if at == port then domains[known] = nil end
end
if name ~= '' then domains[name] = port end
if next(domains) then
  redis.call('HSET', row, 'domains', cjson.encode(domains))
else
  redis.call('HDEL', row, 'domains')
end
return 1
