#!lua
-- Imports a room's record without its owner, who belongs to another cluster or another time, and must never be dialled.
redis.call('RESTORE', RECORD, ARGV[1], ARGV[2], 'REPLACE')
if is_owned(read('state')) then
  redis.call('HDEL', RECORD, 'owner', 'lease_until_ms', 'activation')
  write('state', 'waiting')
  raise_version()
end
