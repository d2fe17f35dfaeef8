-- Change some of a site's plain keys, unless another writer has been at them. Returns 1 or 0.
-- KEYS: fence, index, then the key of each command.
-- ARGV: the token that the fence must hold, its next token, the commands as JSON.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])

for number, command in ipairs(cjson.decode(ARGV[3])) do
  local key = KEYS[number + 2]
  redis.call(command[1], key, unpack(command[3]))
  redis.call(redis.call('EXISTS', key) == 1 and 'SADD' or 'SREM', KEYS[2], command[2])
end
return 1
