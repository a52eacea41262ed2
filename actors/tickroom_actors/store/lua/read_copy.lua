#!lua flags=no-writes
local room = read('save', 'save_build', 'fingerprint', 'seq')
return {room.save, room.save_build, room.fingerprint, room.seq, redis.call('LRANGE', JOURNAL, 0, -1)}
