//! The scripts that make each write one step. A first line of `#!lua` makes a Redis that is full
//! or read-only refuse a script whole.

use std::sync::LazyLock;

use redis::Script;

/// The start of both appends. KEYS are the stream and the sightings. ARGV starts with the stream's expected
/// last id and hash, and then those of an entry that the sightings must hold.
const CONDITION: &str = r"#!lua
    local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
    if last and (last[1] ~= ARGV[1] or last[2][2] ~= ARGV[2]) then return {last} end
    if not last and ARGV[1] ~= '0-0' then return {} end
    if ARGV[3] ~= '0-0' then
        local input = redis.call('XRANGE', KEYS[2], ARGV[3], ARGV[3])[1]
        if not input or input[2][2] ~= ARGV[4] then return redis.error_reply('DIVERGED input') end
    end";

/// ARGV goes on with an id, hash and payload for each entry.
pub static APPEND: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!(
        r"{CONDITION}
        for i = 5, #ARGV, 3 do redis.call('XADD', KEYS[1], ARGV[i], 'h', ARGV[i + 1], 'e', ARGV[i + 2]) end
        return false"
    ))
});

/// KEYS go on with a draft of the entries, and perhaps one of new sightings. ARGV goes on with their lengths.
pub static APPEND_DRAFT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!(
        r"{CONDITION}
        for i = 3, #KEYS do
            if redis.call('XLEN', KEYS[i]) ~= tonumber(ARGV[i + 2]) then return redis.error_reply('LOST a draft') end
        end
        local function replace(key, draft)
            redis.call('UNLINK', key)
            if redis.call('EXISTS', draft) == 1 then
                redis.call('RENAME', draft, key)
                redis.call('PERSIST', key)
            end
        end
        if not last then replace(KEYS[1], KEYS[3]) end
        local page = redis.call('XRANGE', KEYS[3], '-', '+', 'COUNT', 1000)
        while #page > 0 do
            for _, entry in ipairs(page) do redis.call('XADD', KEYS[1], entry[1], unpack(entry[2])) end
            page = redis.call('XRANGE', KEYS[3], '(' .. page[#page][1], '+', 'COUNT', 1000)
        end
        if KEYS[4] then replace(KEYS[2], KEYS[4]) end
        return false"
    ))
});

pub static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua flags=allow-oom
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

/// Given both streams' keys, it is refused wherever an append would be.
pub static NOTHING: LazyLock<Script> = LazyLock::new(|| Script::new("#!lua\nreturn 1"));

/// Refused only where its keys are in different slots.
pub static TOUCH: LazyLock<Script> = LazyLock::new(|| Script::new("#!lua flags=no-writes\nreturn 1"));
