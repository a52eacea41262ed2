#!lua flags=allow-oom
local INFO, SEEN, SPARES = unpack(KEYS)
redis.call('HDEL', INFO, ARGV[1])
redis.call('ZREM', SEEN, ARGV[1])
redis.call('HDEL', SPARES, ARGV[1])
