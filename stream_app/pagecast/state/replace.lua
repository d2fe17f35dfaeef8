-- Set a note, unless it has changed since it was read. KEYS: note. ARGV: as it was read, new.
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1
