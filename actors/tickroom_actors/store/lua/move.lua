#!lua flags=allow-oom
-- Gives a room with no owner another build. A journal replays only on the build that wrote it, so it must be empty.
local build = ARGV[1]
local room = read('state', 'build')
if room.build == build then return 'ok' end
if not room.build or is_owned(room) or room.state == 'ended' or redis.call('EXISTS', JOURNAL) == 1 then
  return 'changed'
end
write('build', build)
redis.call('HDEL', RECORD, 'not_before_ms', 'failed_loads', 'stayed')
raise_version()
return 'ok'
