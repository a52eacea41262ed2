#!lua flags=allow-oom
-- An operator's word on a room that was set aside: resume it from its last verified entry, or end it unrun.
local action, id, note = unpack(ARGV)
local MAX_AUDIT_BYTES = 16384
local room = read('state', 'action_id', 'audit', 'verified_seq', 'seq', 'save_seq', 'save_hash')
if room.action_id == id then return 'ok' end
if room.state ~= 'aside' then return 'changed' end

if action == 'resume' and room.verified_seq then
  local kept = room.verified_seq - room.save_seq
  redis.call('COPY', JOURNAL, DIVERGED, 'REPLACE')
  if kept > 0 then redis.call('LTRIM', JOURNAL, 0, kept - 1) else redis.call('DEL', JOURNAL) end
  local hash = kept > 0 and string.sub(redis.call('LINDEX', JOURNAL, -1), 1, 8) or room.save_hash
  write('seq', room.verified_seq, 'hash', hash, 'rewound', 1)
end
write('action_id', id, 'audit', string.sub((room.audit or '') .. note .. '\n', -MAX_AUDIT_BYTES))
redis.call('HDEL', RECORD, 'crashes', 'short_lives', 'verified_seq', 'reason', 'reason_code', 'not_before_ms')
let_go(action == 'resume' and 'waiting' or 'ended')
return 'ok'
