#!lua flags=no-writes
-- What a host last said, unless it has been silent since.
local INFO, SEEN = unpack(KEYS)
local id, silence_ms = unpack(ARGV)
local seen_ms = redis.call('ZSCORE', SEEN, id)
return seen_ms and now_ms() - seen_ms < tonumber(silence_ms) and redis.call('HGET', INFO, id)
