#!lua
-- Changes a character that is at home and still as it was read. An empty value stands for an absent field.
local HOME, FIELDS = KEYS[1], {'character', 'linked_to', 'guests'}
if redis.call('HEXISTS', HOME, 'room') == 1 then return 0 end
for i, field in ipairs(FIELDS) do
  if (redis.call('HGET', HOME, field) or '') ~= ARGV[i] then return 0 end
end
for i, field in ipairs(FIELDS) do
  local value = ARGV[#FIELDS + i]
  if value == '' then redis.call('HDEL', HOME, field) else redis.call('HSET', HOME, field, value) end
end
return 1
