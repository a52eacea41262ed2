#!lua flags=allow-oom
-- A room's results are delivered in order, so the last number is enough to know a repeat.
local STREAM, LAST = KEYS[1], KEYS[2]
local number, result, max_kept = unpack(ARGV)
if tonumber(number) <= (tonumber(redis.call('GET', LAST)) or 0) then return 0 end
redis.call('XADD', STREAM, 'MAXLEN', '~', max_kept, '*', 'result', result)
redis.call('SET', LAST, number)
return 1
