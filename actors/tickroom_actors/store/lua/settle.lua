#!lua flags=allow-oom
-- Replaces a room's hints with those of one version of its record, unless a later version has been hinted.
local VERSIONS, ENTRIES, DUE = KEYS[1], KEYS[2], KEYS[3]
local id, version, due_ms, entries = unpack(ARGV)
local known, old_entries = string.match(redis.call('HGET', VERSIONS, id) or '0', '^(%d+)(.*)$')
if tonumber(version) < tonumber(known) then return tonumber(known) end
if entries ~= old_entries then
  for entry in string.gmatch(old_entries, '%S+') do redis.call('ZREM', ENTRIES, entry) end
  for entry in string.gmatch(entries, '%S+') do redis.call('ZADD', ENTRIES, 0, entry) end
end
if due_ms == '' then redis.call('ZREM', DUE, id) else redis.call('ZADD', DUE, due_ms, id) end
if entries == '' and due_ms == '' then
  redis.call('HDEL', VERSIONS, id)
else
  redis.call('HSET', VERSIONS, id, version .. entries)
end
return 0
