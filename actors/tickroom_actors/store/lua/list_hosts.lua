#!lua flags=no-writes
local INFO, SEEN = unpack(KEYS)
local now, hosts = now_ms(), {}
local seen = redis.call('ZRANGEBYSCORE', SEEN, now - ARGV[1], '+inf', 'WITHSCORES')
for i = 1, #seen, 2 do table.insert(hosts, {redis.call('HGET', INFO, seen[i]), now - seen[i + 1]}) end
return hosts
