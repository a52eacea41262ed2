#!lua flags=no-writes
return redis.call('ZRANGEBYSCORE', KEYS[4], now_ms() - ARGV[1], '+inf')
