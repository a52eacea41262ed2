#!lua
-- Makes the caller the room's one writer, if the room is still as the waker saw it and its owner, if any, is gone.
-- It counts the owners that died at one tick. From the second on, the next drops unconfirmed input and admits one seat
-- a tick, in case an input is fatal. From the third on it first backs off, and the sixth sets the room aside.
local activation, owner, seen_version, seen_activation, confirmed_dead, lease_ms, jitter, shared = unpack(ARGV)
local BACK_OFF_AT, SET_ASIDE_AT, BACK_OFF_MS = 3, 6, 250
local QUARANTINE_AT, SHORT_LIFE_MS, SHORT_LIVES = 2, 2000, 4

local room = read('state', 'version', 'activation', 'lease_until_ms', 'not_before_ms', 'tick', 'crash_tick', 'crashes',
                  'short_lives', 'activated_ms', 'build', 'save_build', 'restoring', 'shared', 'suspicion',
                  'suspect_until_ms')
local now = now_ms()

local function granted()
  local kept = read('generation', 'seq', 'hash', 'save', 'save_seq', 'save_build', 'fingerprint',
                    'crashes', 'short_lives', 'rewound')
  -- A fatal input may arrive a few ticks after each takeover, so a run of short lives is suspect too.
  local suspect = (tonumber(kept.crashes) or 0) >= QUARANTINE_AT or tonumber(kept.short_lives) == SHORT_LIVES
  return {'ok', kept.generation, kept.seq, kept.hash, kept.save, kept.save_seq, kept.save_build,
          kept.fingerprint, suspect and 1 or 0, kept.rewound,
          redis.call('LRANGE', JOURNAL, 0, -1), redis.call('LRANGE', OUTBOX, 0, -1)}
end

if is_owned(room) and room.activation == activation then return granted() end
if room.version ~= seen_version or (room.activation or '') ~= seen_activation then return {'changed'} end
if room.state == 'ended' or room.state == 'aside' or now < (tonumber(room.not_before_ms) or 0) then
  return {'changed'}
end

if is_owned(room) and confirmed_dead ~= '1' and now < tonumber(room.lease_until_ms) then return {'changed'} end
if is_owned(room) and (room.shared == '1' or now < (tonumber(room.suspect_until_ms) or 0)) then suspect(room, 1) end
if is_owned(room) and room.shared ~= '1' then
  local crashes = room.tick == room.crash_tick and (tonumber(room.crashes) or 0) + 1 or 1
  local short = room.state == 'loading' or room.lease_until_ms - lease_ms - room.activated_ms < SHORT_LIFE_MS
  local short_lives = short and (tonumber(room.short_lives) or 0) % SHORT_LIVES + 1 or 0
  write('crashes', crashes, 'crash_tick', room.tick, 'short_lives', short_lives)
  if crashes >= BACK_OFF_AT and room.save_build and room.build ~= room.save_build then
    write('build', room.save_build, 'stayed', room.build .. ' Its process died each time that it migrated.', 'crashes', 0)
    let_go('waiting')
    return {'changed'}
  elseif crashes >= SET_ASIDE_AT then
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

-- An operator has asked for a save from before a migration. Its characters' leases are checked, as after any rewind.
if (room.restoring or '') ~= '' and redis.call('EXISTS', JOURNAL) == 0 then
  for _, kept in ipairs(cmsgpack.unpack(redis.call('HGET', RECORD, 'kept'))) do
    if kept.hash == room.restoring and kept.build == room.build then
      write('save', kept.save, 'save_build', kept.build, 'save_seq', kept.seq, 'save_hash', kept.hash,
            'seq', kept.seq, 'hash', kept.hash, 'tick', kept.tick, 'rewound', 1)
      redis.call('HDEL', RECORD, 'restoring', 'archived_seq')
    end
  end
end

redis.call('HINCRBY', RECORD, 'generation', 1)
redis.call('HDEL', RECORD, 'reason', 'reason_code', 'not_before_ms')
write('state', 'loading', 'activation', activation, 'owner', owner, 'lease_until_ms', now + lease_ms,
      'shared', shared, 'activated_ms', now, 'woken_from', is_owned(room) and 'waiting' or room.state)
raise_version()
return granted()
