-- Take a task over: whoever held it before can no longer commit.
-- KEYS: head. ARGV: generation, owner. Returns the new epoch, or 0 if the task is not there.
local head = redis.call('HMGET', KEYS[1], 'generation', 'epoch', 'commits', 'claims')
if head[1] ~= ARGV[1] then return 0 end

-- The clock keeps an epoch from being given twice, even if Redis has lost its latest writes.
local now = redis.call('TIME')
local epoch = math.max(head[2] + 1, now[1] * 1000 + math.floor(now[2] / 1000))

local claims = cjson.decode(head[4])
table.insert(claims, { epoch, tonumber(head[3]) })
if #claims > 32 then table.remove(claims, 1) end

redis.call('HSET', KEYS[1], 'epoch', epoch, 'owner', ARGV[2], 'claims', cjson.encode(claims))
return epoch
