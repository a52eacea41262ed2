#!lua flags=allow-oom
-- Lets go of a room that could not be loaded, and leaves its save and journal as they are.
local generation, activation, outcome, code, reason, verified_seq, jitter = unpack(ARGV)
local BACK_OFF_MS, MAX_BACK_OFF_MS = 250, 30000
local room = read('state', 'generation', 'activation', 'woken_from', 'build', 'save_build')
if not is_owner(room, generation, activation) then return 'fenced' end
if outcome == 'stay' then
  write('build', room.save_build, 'stayed', room.build .. ' ' .. reason)
elseif code ~= '' then
  write('reason_code', code, 'reason', reason)
end
if outcome == 'retry' then
  local failures = redis.call('HINCRBY', RECORD, 'failed_loads', 1)
  local wait_ms = math.min(BACK_OFF_MS * 2 ^ (failures - 1), MAX_BACK_OFF_MS) * jitter / 100
  write('not_before_ms', now_ms() + math.floor(wait_ms))
end
if verified_seq ~= '' then write('verified_seq', verified_seq) end
let_go((outcome == 'aside' or outcome == 'ended') and outcome or room.woken_from)
return 'ok'
