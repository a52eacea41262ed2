#!lua flags=allow-oom
-- Commits an entry by storing the state after it, which empties the journal. It may also let go of the room.
-- With no `before` it is a full checkpoint: it names no predecessor, and brings the whole outbox.
local generation, activation, lease_ms, seq, before, hash, tick, summary = unpack(ARGV, 1, 8)
local save, save_build, fingerprint, view, state, next_build = unpack(ARGV, 9, 14)
local room = read('state', 'generation', 'activation', 'seq', 'hash', 'save_seq')
if room.activation == activation and room.seq == seq and room.hash == hash then return 'ok' end
if not is_owner(room, generation, activation) then return 'fenced' end
if room.save_seq and tonumber(seq) <= tonumber(room.seq) then return 'stale' end
if before ~= '' and (room.seq + 1 ~= tonumber(seq) or room.hash ~= before) then return 'behind' end

write('seq', seq, 'hash', hash, 'tick', tick, 'summary', summary, 'build', next_build, 'save', save, 'save_seq', seq,
      'save_hash', hash, 'save_build', save_build, 'fingerprint', fingerprint, 'view', view)
redis.call('HDEL', RECORD, 'rewound', 'failed_loads')
redis.call('DEL', JOURNAL)
if before == '' then redis.call('DEL', OUTBOX) end
fill_outbox(15)
if state == 'live' then
  write('state', state, 'lease_until_ms', now_ms() + lease_ms)
  raise_version()
else
  redis.call('HDEL', RECORD, 'crashes', 'crash_tick', 'short_lives', 'activated_ms', 'woken_from')
  let_go(state)
end
return 'ok'
