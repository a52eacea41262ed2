#!lua
-- Makes the caller the room's one writer, if the room is still as the waker saw it and its owner, if any, is gone.
local activation, owner, seen_version, seen_activation, confirmed_dead, lease_ms, jitter = unpack(ARGV)
local BACK_OFF_AT, SET_ASIDE_AT, BACK_OFF_MS = 3, 6, 250
local QUARANTINE_AT, SHORT_LIFE_MS, SHORT_LIVES = 2, 2000, 4

local room = read('state', 'version', 'activation', 'lease_until_ms', 'not_before_ms', 'tick', 'crash_tick', 'crashes',
                  'short_lives', 'activated_ms')
local now = now_ms()

local function granted()
  local kept = read('generation', 'seq', 'hash', 'save', 'save_seq', 'save_hash', 'save_build', 'fingerprint',
                    'crashes', 'short_lives', 'rewound')
  -- A fatal input may arrive a few ticks after each takeover, so a run of short lives is suspect too.
  local suspect = (tonumber(kept.crashes) or 0) >= QUARANTINE_AT or tonumber(kept.short_lives) == SHORT_LIVES
  return {'ok', kept.generation, kept.seq, kept.hash, kept.save, kept.save_seq, kept.save_hash, kept.save_build,
          kept.fingerprint, suspect and 1 or 0, kept.rewound,
          redis.call('LRANGE', JOURNAL, 0, -1), redis.call('LRANGE', OUTBOX, 0, -1)}
end

if is_owned(room) and room.activation == activation then return granted() end
if room.version ~= seen_version or (room.activation or '') ~= seen_activation then return {'changed'} end
if room.state == 'ended' or room.state == 'aside' or now < (tonumber(room.not_before_ms) or 0) then
  return {'changed'}
end

if is_owned(room) then
  if confirmed_dead ~= '1' and now < tonumber(room.lease_until_ms) then return {'changed'} end
  local crashes = room.tick == room.crash_tick and (tonumber(room.crashes) or 0) + 1 or 1
  local short = room.lease_until_ms - lease_ms - room.activated_ms < SHORT_LIFE_MS
  local short_lives = short and (tonumber(room.short_lives) or 0) % SHORT_LIVES + 1 or 0
  write('crashes', crashes, 'crash_tick', room.tick, 'short_lives', short_lives)
  if crashes >= SET_ASIDE_AT then
    write('reason_code', 'keeps_crashing',
          'reason', 'Its process died ' .. crashes .. ' times in a row at tick ' .. room.tick .. '.')
    let_go('aside')
    return {'changed'}
  elseif crashes >= BACK_OFF_AT then
    write('not_before_ms', now + math.floor(BACK_OFF_MS * 2 ^ (crashes - BACK_OFF_AT) * jitter / 100))
    let_go('waiting')
    return {'changed'}
  end
end

redis.call('HINCRBY', RECORD, 'generation', 1)
redis.call('HDEL', RECORD, 'reason', 'reason_code', 'not_before_ms')
write('state', 'loading', 'activation', activation, 'owner', owner, 'lease_until_ms', now + lease_ms,
      'activated_ms', now, 'woken_from', is_owned(room) and 'waiting' or room.state)
raise_version()
return granted()
