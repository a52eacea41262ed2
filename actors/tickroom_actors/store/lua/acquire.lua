#!lua
-- Gives a free character to a room under a new lease. Answers with its home, whoever holds it.
local HOME, room = KEYS[1], ARGV[1]
if redis.call('HEXISTS', HOME, 'linked_to') == 0 and redis.call('HSETNX', HOME, 'room', room) == 1 then
  redis.call('HINCRBY', HOME, 'lease', 1)
end
return redis.call('HMGET', HOME, unpack(ARGV, 2))
