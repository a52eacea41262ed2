#!lua flags=allow-oom
-- Hands out due rooms and puts each off a little, so that one which stays due cannot starve the rest.
local DUE, limit, again_ms = KEYS[3], ARGV[1], ARGV[2]
local now = now_ms()
local ids = redis.call('ZRANGEBYSCORE', DUE, '-inf', now, 'LIMIT', 0, limit)
for _, id in ipairs(ids) do redis.call('ZADD', DUE, now + again_ms, id) end
return ids
