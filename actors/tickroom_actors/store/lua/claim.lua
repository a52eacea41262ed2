#!lua flags=allow-oom
-- Takes the best spare for a build, or records that a room wants one. A spare whose claim is lost offers itself again.
local INFO, SEEN, SPARES, DEMAND, PULSE = unpack(KEYS)
local wanted, build, purpose, calm_ms, silence_ms, demand_ms = unpack(ARGV)
local now = now_ms()
if now - (tonumber(redis.call('HGET', PULSE, 'back_ms')) or 0) < tonumber(calm_ms) then return false end
redis.call('ZREMRANGEBYSCORE', DEMAND, '-inf', now - demand_ms)

local rank = {[build] = 1, cold = 2, reserved = purpose == 'recall' and 3 or nil}
local request = (purpose == 'sweep' and 'later ' or 'now ') .. build .. ' ' .. wanted
if purpose == 'sweep' then
  -- Somebody is waiting for each of the others.
  for _, other in ipairs(redis.call('ZREVRANGE', DEMAND, 0, 63)) do
    if string.sub(other, 1, 4) == 'now ' then
      rank.cold = nil
      if string.sub(other, 5, 4 + #build) == build then rank[build] = nil end
    end
  end
end

local spares, best, best_rank = redis.call('HGETALL', SPARES), nil, math.huge
for i = 1, #spares, 2 do
  local id, own_rank = spares[i], rank[spares[i + 1]]
  local better = own_rank and (own_rank < best_rank or (own_rank == best_rank and id < best))
  if better and now - redis.call('ZSCORE', SEEN, id) <= tonumber(silence_ms) then best, best_rank = id, own_rank end
end
if not best then
  redis.call('ZADD', DEMAND, now, request)
  return false
end
redis.call('HDEL', SPARES, best)
redis.call('ZREM', DEMAND, 'now ' .. build .. ' ' .. wanted, 'later ' .. build .. ' ' .. wanted)
return redis.call('HGET', INFO, best)
