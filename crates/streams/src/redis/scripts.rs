//! The scripts that make each write one step. A first line of `#!lua` makes a Redis that is full
//! or read-only refuse a script whole.

use std::sync::LazyLock;

use redis::Script;

/// ARGV is the expected last id and hash, those of an entry that the second key must hold, and then
/// an id, hash and payload for each entry.
pub static APPEND: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua
        local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
        if last and (last[1] ~= ARGV[1] or last[2][2] ~= ARGV[2]) then return {last} end
        if not last and ARGV[1] ~= '0-0' then return {} end
        if ARGV[3] ~= '0-0' then
            local input = redis.call('XRANGE', KEYS[2], ARGV[3], ARGV[3])[1]
            if not input or input[2][2] ~= ARGV[4] then return redis.error_reply('DIVERGED input') end
        end
        for i = 5, #ARGV, 3 do redis.call('XADD', KEYS[1], ARGV[i], 'h', ARGV[i + 1], 'e', ARGV[i + 2]) end
        return false",
    )
});

pub static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua
        if redis.call('GET', KEYS[1]) ~= (ARGV[2] or false) then return 0 end
        redis.call('SET', KEYS[1], ARGV[1])
        return 1",
    )
});

/// Allowed on a full Redis, so that the holder stays and can trim it.
pub static LEASE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua flags=allow-oom
        local holder = redis.call('GET', KEYS[1])
        if holder and holder ~= ARGV[1] then return 0 end
        if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) return 0 end
        redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
        return 1",
    )
});

/// KEYS are the sightings and the ledger. ARGV is the ledger's expected last id and hash, and then a
/// key's number, an id, a hash and a payload for each entry.
pub static REPLACE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua
        local last = redis.call('XREVRANGE', KEYS[2], '+', '-', 'COUNT', 1)[1]
        if (last and last[1] or '0-0') ~= ARGV[1] or (last and last[2][2] ~= ARGV[2]) then return 0 end
        redis.call('UNLINK', KEYS[1], KEYS[2])
        for i = 3, #ARGV, 4 do
            redis.call('XADD', KEYS[tonumber(ARGV[i])], ARGV[i + 1], 'h', ARGV[i + 2], 'e', ARGV[i + 3])
        end
        return 1",
    )
});

/// Given both streams' keys, it is refused wherever an append would be.
pub static NOTHING: LazyLock<Script> = LazyLock::new(|| Script::new("#!lua\nreturn 1"));
