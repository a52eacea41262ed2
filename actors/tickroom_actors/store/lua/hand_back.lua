#!lua flags=allow-oom
-- Frees a lease. A hand-back under an old lease is acknowledged and ignored.
local HOME, room, lease, character = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3]
local holder, current = unpack(redis.call('HMGET', HOME, 'room', 'lease'))
local is_current = holder == room and tonumber(current) == lease
local was_lost = not holder and (tonumber(current) or 0) < lease -- Redis lost the write that gave it out
if not (is_current or was_lost) then return 0 end
redis.call('HSET', HOME, 'lease', lease)
if character then redis.call('HSET', HOME, 'character', character) end
redis.call('HDEL', HOME, 'room')
return 1
