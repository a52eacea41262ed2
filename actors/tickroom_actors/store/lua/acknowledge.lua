#!lua flags=allow-oom
-- Drops delivered effects from the head of the outbox. Anyone may deliver, so this needs no fence.
for _, effect in ipairs(ARGV) do
  if redis.call('LINDEX', OUTBOX, 0) == effect then redis.call('LPOP', OUTBOX) end
end
