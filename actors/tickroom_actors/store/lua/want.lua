#!lua flags=allow-oom
-- Registers demand for spares, as rooms that are waiting for them do.
for _, request in ipairs(ARGV) do redis.call('ZADD', KEYS[4], now_ms(), request) end
