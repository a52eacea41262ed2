#!lua flags=allow-oom
-- A host says that it lives and, with `offer`, that it is a spare. Answers how long ago a gateway last did.
local INFO, SEEN, SPARES, PULSE = KEYS[1], KEYS[2], KEYS[3], KEYS[5]
local id, info, offer, silence_ms, forget_ms = unpack(ARGV)
local now = now_ms()
local last_ms, hears_gateways = unpack(redis.call('HMGET', PULSE, 'last_ms', 'hears_gateways'))
if not hears_gateways then
  redis.call('HSET', PULSE, 'hears_gateways', 1)
  -- The hosts so far were 0.1.0's. Its gateways cannot reach this one, so they count as gone since then.
  if last_ms then redis.call('HSETNX', PULSE, 'gateway_ms', last_ms) end
end
-- When no host at all has been heard for a while, it was Redis that was away.
if now - (tonumber(last_ms) or now) > tonumber(silence_ms) then
  redis.call('HSET', PULSE, 'back_ms', now)
end
redis.call('HSET', PULSE, 'last_ms', now)
redis.call('HSET', INFO, id, info)
redis.call('ZADD', SEEN, now, id)
if offer == '' then redis.call('HDEL', SPARES, id) else redis.call('HSET', SPARES, id, offer) end
if now - (tonumber(redis.call('HGET', PULSE, 'back_ms')) or 0) > tonumber(forget_ms) then
  for _, silent in ipairs(redis.call('ZRANGEBYSCORE', SEEN, '-inf', now - forget_ms, 'LIMIT', 0, 16)) do
    redis.call('HDEL', INFO, silent)
    redis.call('HDEL', SPARES, silent)
    redis.call('ZREM', SEEN, silent)
  end
end
local gateway_ms = redis.call('HGET', PULSE, 'gateway_ms')
return gateway_ms and now - gateway_ms or 0
