#!lua flags=allow-oom
-- Sets aside the save that the owner is about to replace with a migrated one. `kept` holds the newest first.
local generation, activation, seen_seq, most = unpack(ARGV)
local room = read('state', 'generation', 'activation', 'save', 'save_seq', 'save_hash', 'save_build', 'tick', 'kept')
if not is_owner(room, generation, activation) then return 'fenced' end
local kept = room.kept and cmsgpack.unpack(room.kept) or {}
if room.save_seq ~= seen_seq or (kept[1] and kept[1].hash == room.save_hash) then return 'ok' end
table.insert(kept, 1, {build = room.save_build, seq = room.save_seq, hash = room.save_hash, tick = room.tick,
                       at_ms = now_ms(), save = room.save})
kept[most + 1] = nil
local builds = {}
for i, each in ipairs(kept) do builds[i] = each.build end
write('kept', cmsgpack.pack(kept), 'kept_builds', table.concat(builds, ' '))
return 'ok'
