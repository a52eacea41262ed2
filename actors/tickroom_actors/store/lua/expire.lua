#!lua flags=allow-oom
-- Ends a sleeping room unrun, if it is still as it was read. The caller has seen that it seats nobody.
local room = read('state', 'version')
if room.state ~= 'asleep' or room.version ~= ARGV[1] then return 0 end
write('reason', 'The room has ended: expired')
let_go('ended')
return 1
