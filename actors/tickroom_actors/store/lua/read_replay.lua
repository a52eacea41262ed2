#!lua flags=no-writes
-- A replay's parts, and the journal that has yet to join them.
local parts = redis.call('LRANGE', KEYS[#KEYS - 1], 0, -1)
local room = read('save_build', 'fingerprint', 'archived_seq', 'save_seq')
if #parts > 0 and room.save_seq and room.archived_seq == room.save_seq then
  table.insert(parts, cmsgpack.pack({room.save_build, room.fingerprint, false, redis.call('LRANGE', JOURNAL, 0, -1)}))
end
return parts
