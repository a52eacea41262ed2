#!lua flags=allow-oom
-- Ends a room that never ran, and starts the countdown to an ended room's deletion once its outbox is empty.
local seen_version, keep_ms = unpack(ARGV)
local room = read('state', 'version', 'audit')
if room.version ~= seen_version then return 0 end
if room.state == 'new' then
  redis.call('HDEL', RECORD, 'reason', 'reason_code')
  let_go('ended')
elseif room.state ~= 'ended' or redis.call('EXISTS', OUTBOX) == 1 then
  return 0
end
-- What an operator has had to handle is kept as evidence.
if not room.audit then redis.call('PEXPIRE', RECORD, keep_ms, 'NX') end
return 1
