#!lua
-- Agrees on the id of a pool's next room: the one that is being opened, unless the caller has tried it already.
local proposed, keep_ms = ARGV[1], ARGV[2]
local current = redis.call('GET', KEYS[1])
for i = 3, #ARGV do
  if ARGV[i] == current then current = false end
end
if current then return current end
redis.call('SET', KEYS[1], proposed, 'PX', keep_ms)
return proposed
