#!lua flags=allow-oom
-- Deletes an ended room that has nothing left to deliver. A blank record stays a while, to bar a late create.
local room = read('state', 'version')
if room.state ~= 'ended' or redis.call('EXISTS', OUTBOX) == 1 then return false end
redis.call('DEL', RECORD, JOURNAL, DIVERGED)
write('state', 'ended', 'version', room.version)
redis.call('PEXPIRE', RECORD, ARGV[1])
return raise_version()
