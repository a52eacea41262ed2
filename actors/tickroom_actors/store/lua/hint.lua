#!lua flags=allow-oom
-- Written before a create or a wake: whatever happens next, a sweep will look at the room.
local VERSIONS, DUE = KEYS[1], KEYS[3]
local id, version, within_ms = unpack(ARGV)
local known, entries = string.match(redis.call('HGET', VERSIONS, id) or '0', '^(%d+)(.*)$')
if tonumber(version) > tonumber(known) then redis.call('HSET', VERSIONS, id, version .. entries) end
redis.call('ZADD', DUE, 'LT', now_ms() + within_ms, id)
