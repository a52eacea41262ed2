#!lua flags=allow-oom
-- A room's results are delivered in order, so the last number is enough to know a repeat.
local STREAM, LAST, COUNT = unpack(KEYS)
local number, result, max_kept, keep_ms = unpack(ARGV)
if tonumber(number) <= (tonumber(redis.call('GET', LAST)) or 0) then return 0 end
local id = redis.call('XADD', STREAM, 'MAXLEN', max_kept, '*', 'result', result, 'sequence', redis.call('INCR', COUNT))
redis.call('XTRIM', STREAM, 'MINID', string.format('%d', string.match(id, '^%d+') - keep_ms))
redis.call('SET', LAST, number)
return 1
