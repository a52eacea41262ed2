#!lua flags=allow-oom
-- A hint was written for a create or a wake that never came. Raises the room to the hint's version, so that the
-- create or wake fails if it comes late, and the hint can be removed.
local version, keep_ms = unpack(ARGV)
local room = read('version')
if not room.version then
  write('state', 'ended', 'version', version)
  redis.call('PEXPIRE', RECORD, keep_ms)
elseif tonumber(room.version) < tonumber(version) then
  write('version', version)
end
