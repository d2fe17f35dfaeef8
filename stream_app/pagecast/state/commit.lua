-- Write all that one batch did to a task, or nothing. Returns 1 or 0.
-- KEYS: head, snapshot, journal, outbox, staged.
-- ARGV: the writer's epoch, the commits it expects, next offset, progress, outbox,
--       how many pieces of a snapshot are staged, its last piece, journal entries...
local head = redis.call('HMGET', KEYS[1], 'epoch', 'commits')
if head[1] ~= ARGV[1] or head[2] ~= ARGV[2] then return 0 end

if ARGV[7] ~= '' then
  if redis.call('LLEN', KEYS[5]) ~= tonumber(ARGV[6]) then return 0 end
  -- Redis refuses a script for lack of memory only at its first write, so that one adds data.
  redis.call('RPUSH', KEYS[5], ARGV[7])
  redis.call('UNLINK', KEYS[2], KEYS[3])
  redis.call('RENAME', KEYS[5], KEYS[2])
  redis.call('PERSIST', KEYS[2])
end
redis.call('SET', KEYS[4], ARGV[5])
for entry = 8, #ARGV do
  redis.call('RPUSH', KEYS[3], ARGV[entry])
end
redis.call('HSET', KEYS[1], 'commits', head[2] + 1, 'offset', ARGV[3], 'progress', ARGV[4],
  'entries', redis.call('LLEN', KEYS[3]))
return 1
