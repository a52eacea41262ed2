#!lua
-- Answers with the id of the room that has the name: this one, or one that came first.
local id, spec, build, seats, named = unpack(ARGV)
if redis.call('EXISTS', RECORD) == 1 then return id end
if named == '1' then
  local holder = redis.call('SET', ALIAS, id, 'NX', 'GET')
  if holder then return holder end
end
write('id', id, 'spec', spec, 'build', build, 'seats', seats, 'state', 'new', 'version', 1, 'generation', 0,
      'seq', 0, 'hash', '', 'tick', 0, 'created_ms', now_ms())
return id
