#!lua flags=no-writes
return {redis.call('HMGET', RECORD, unpack(ARGV)), redis.call('LLEN', OUTBOX), now_ms()}
