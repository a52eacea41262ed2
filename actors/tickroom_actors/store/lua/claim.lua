#!lua flags=allow-oom
-- Takes the best spare for a build, or records that a room wants one. A spare whose claim is lost offers itself again.
-- Demand is ranked: `first` for a room that was running, `now` if somebody is waiting, and otherwise `later`.
-- A host offers its build, `cold` or `reserved` while it is a spare, and then its placement and vacancies, if it has any.
local INFO, SEEN, SPARES, DEMAND, PULSE = unpack(KEYS)
local room, build, placement, most, urgency, may_take_reserved, calm_ms, silence_ms, demand_ms = unpack(ARGV)
local now, wanted = now_ms(), placement == '' and room or placement -- rooms that share want one actor between them
if now - (tonumber(redis.call('HGET', PULSE, 'back_ms')) or 0) < tonumber(calm_ms) then return false end
redis.call('ZREMRANGEBYSCORE', DEMAND, '-inf', now - demand_ms)

local spares, listed = {}, redis.call('HGETALL', SPARES)
for i = 1, #listed, 2 do
  if now - redis.call('ZSCORE', SEEN, listed[i]) <= tonumber(silence_ms) then spares[listed[i]] = listed[i + 1] end
end

local vacant, vacancies
for id, offer in pairs(spares) do
  local name, free = string.match(offer, '(%S+) (%d+)')
  if name == placement and (not vacant or id < vacant) then vacant, vacancies = id, tonumber(free) end
end

local function take(id, free)
  if free > 1 then redis.call('HSET', SPARES, id, placement .. ' ' .. free - 1) else redis.call('HDEL', SPARES, id) end
  for _, each in ipairs({'now', 'later'}) do redis.call('ZREM', DEMAND, each .. ' ' .. build .. ' ' .. wanted) end
  -- A `first` demand stands until its waker withdraws it: the spare may offer itself again before it hears of the room.
  if urgency == 'first' then redis.call('ZADD', DEMAND, 'XX', now, 'first ' .. build .. ' ' .. wanted) end
  return redis.call('HGET', INFO, id)
end
local is_owed = placement ~= '' and urgency ~= 'first' and redis.call('ZSCORE', DEMAND, 'first ' .. build .. ' ' .. wanted)
if vacant and not is_owed then return take(vacant, vacancies) end

local function best_spare(rank)
  local best, best_rank = nil, math.huge
  for id, offer in pairs(spares) do
    local own = rank[offer]
    if own and (own < best_rank or (own == best_rank and id < best)) then best, best_rank = id, own end
  end
  return best
end

local rank = {[build] = 1, cold = 2, reserved = may_take_reserved == '1' and 3 or nil}
local places, places_ms = unpack(redis.call('HMGET', PULSE, 'places', 'places_ms'))
if places == '0' and now - places_ms <= tonumber(silence_ms) and urgency ~= 'first' and not rank.reserved then
  rank = {} -- what spares there are, are for takeovers, and the rooms of a node that is draining
end
for _, other in ipairs(urgency == 'first' and {} or redis.call('ZRANGE', DEMAND, 0, -1)) do
  local other_urgency, other_build, other_room = string.match(other, '(%S+) (%S+) (%S+)')
  if (other_room ~= wanted or is_owed) and (other_urgency == 'first' or (other_urgency == 'now' and urgency == 'later')) then
    local theirs = best_spare({[other_build] = 1, cold = 2})
    if theirs then
      spares[theirs] = nil
    elseif other_urgency == 'first' then
      -- It may need the place of any spare, which the warden will retire for it.
      rank[build], rank.cold = nil, nil
      break
    end
  end
end

local best = best_spare(rank)
if best then return take(best, spares[best] == 'reserved' and 1 or tonumber(most)) end
redis.call('ZADD', DEMAND, now, urgency .. ' ' .. build .. ' ' .. wanted)
return false
