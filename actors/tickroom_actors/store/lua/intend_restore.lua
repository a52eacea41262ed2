#!lua flags=allow-oom
-- Asks that the room take up a kept save when it next wakes on that save's build. An empty hash calls it off.
if redis.call('EXISTS', RECORD) == 1 then write('restoring', ARGV[1]) end
