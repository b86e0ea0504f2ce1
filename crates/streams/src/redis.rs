//! The store on Redis 7 or Valkey. There are no consumer groups: every reader keeps its own place.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, Client, InfoDict, IntoConnectionInfo, RedisError, Script,
    aio::{ConnectionManager, ConnectionManagerConfig, MultiplexedConnection},
    cmd,
};

use crate::{
    Entry, Error, Position, Stream,
    store::{Backend, Tail},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// The client's default of 500 ms would cut off blocking reads and large snapshots.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

/// ARGV is the expected last id and hash, those of an entry that the second key must hold, and then
/// an id, hash and payload for each entry. The first line makes a full Redis refuse the script whole.
static APPEND: LazyLock<Script> = LazyLock::new(|| {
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

static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua
        if redis.call('GET', KEYS[1]) ~= (ARGV[2] or false) then return 0 end
        redis.call('SET', KEYS[1], ARGV[1])
        return 1",
    )
});

/// Allowed on a full Redis, so that the holder stays and can trim it.
static LEASE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"#!lua flags=allow-oom
        local holder = redis.call('GET', KEYS[1])
        if holder and holder ~= ARGV[1] then return 0 end
        if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) return 0 end
        redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
        return 1",
    )
});

/// An id, and its fields and values in turn.
type Raw = (String, Vec<Vec<u8>>);

pub(crate) struct Redis {
    client: Client,
    shared: Mutex<ConnectionManager>,
}

impl Redis {
    pub(crate) fn new(url: &str, password: Option<&str>) -> Result<Self, Error> {
        // The URL may hold a password, so no message repeats it.
        let refused = |cause: RedisError| {
            Error::Refused(format!("redis_url is not usable ({cause}): give one such as redis://127.0.0.1:6379"))
        };
        let mut info = url.into_connection_info().map_err(refused)?;
        if let Some(password) = password {
            let settings = info.redis_settings().clone().set_password(password);
            info = info.set_redis_settings(settings);
        }
        let client = Client::open(info.set_tcp_settings(redis::io::tcp::TcpSettings::default().set_nodelay(true)))
            .map_err(refused)?;
        Ok(Self { shared: Mutex::new(manager(&client).map_err(refused)?), client })
    }

    fn connection(&self) -> ConnectionManager {
        self.shared.lock().clone()
    }

    fn unavailable(&self, cause: RedisError) -> Error {
        // The manager replaces only a connection that breaks, not one gone silent or left on a replica.
        if (cause.is_timeout() || cause.code() == Some("READONLY"))
            && let Ok(fresh) = manager(&self.client)
        {
            *self.shared.lock() = fresh;
        }
        Error::Unavailable(format!("Redis at {} failed: {cause}", self.client.get_connection_info().addr()))
    }

    async fn query<T: redis::FromRedisValue>(&self, command: &redis::Cmd) -> Result<T, Error> {
        command.query_async(&mut self.connection()).await.map_err(|cause| self.unavailable(cause))
    }

    async fn invoke<T: redis::FromRedisValue>(&self, script: &redis::ScriptInvocation<'_>) -> Result<T, Error> {
        script.invoke_async(&mut self.connection()).await.map_err(|cause| self.unavailable(cause))
    }
}

fn manager(client: &Client) -> Result<ConnectionManager, RedisError> {
    let config = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    client.get_connection_manager_lazy(config)
}

fn id(index: u64) -> String {
    format!("{index}-0")
}

fn entry(stream: Stream, (id, fields): Raw) -> Result<Entry, Error> {
    let (number, sequence) = id.split_once('-').unwrap_or_default();
    let index = number.parse().unwrap_or_default();
    let damaged = || Error::Damaged {
        stream,
        index,
        cause: format!("{id} is not an entry that RIMBA wrote, with the fields h and e"),
    };
    let [h, hash, e, payload] = <[Vec<u8>; 4]>::try_from(fields).map_err(|_| damaged())?;
    let hash = hash.try_into().ok().filter(|_| h == b"h" && e == b"e" && sequence == "0").ok_or_else(damaged)?;
    Ok(Entry { position: Position { index, hash }, payload: payload.into() })
}

fn entries(stream: Stream, raw: Vec<Raw>) -> Result<Vec<Entry>, Error> {
    raw.into_iter().map(|raw| entry(stream, raw)).collect()
}

#[async_trait]
impl Backend for Redis {
    async fn last(&self, stream: Stream) -> Result<Option<Entry>, Error> {
        let raw = self.query(cmd("XREVRANGE").arg(stream.key()).arg(&["+", "-", "COUNT", "1"])).await?;
        Ok(entries(stream, raw)?.pop())
    }

    async fn append(
        &self,
        stream: Stream,
        after: Position,
        new: &[Entry],
        input: Position,
    ) -> Result<Option<Position>, Error> {
        let mut script = APPEND.key(stream.key());
        script.key(Stream::Sightings.key());
        script.arg(id(after.index)).arg(&after.hash[..]).arg(id(input.index)).arg(&input.hash[..]);
        for entry in new {
            script.arg(id(entry.position.index)).arg(&entry.position.hash[..]).arg(&entry.payload[..]);
        }
        let answer =
            script.invoke_async::<Option<Vec<Raw>>>(&mut self.connection()).await.map_err(|cause| match cause.code() {
                Some("DIVERGED") => Error::Diverged { stream: Stream::Sightings, position: input },
                _ => self.unavailable(cause),
            });
        let Some(last) = answer? else { return Ok(None) };
        Ok(Some(entries(stream, last)?.pop().map_or(Position::START, |entry| entry.position)))
    }

    async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        entries(
            stream,
            self.query(cmd("XRANGE").arg(stream.key()).arg(format!("({}", id(after))).arg(&["+", "COUNT"]).arg(limit))
                .await?,
        )
    }

    async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error> {
        let mut pipeline = redis::pipe();
        for index in indexes {
            pipeline.cmd("XRANGE").arg(stream.key()).arg(id(*index)).arg(id(*index));
        }
        let found: Vec<Vec<Raw>> =
            pipeline.query_async(&mut self.connection()).await.map_err(|cause| self.unavailable(cause))?;
        found.into_iter().map(|raw| Ok(entries(stream, raw)?.pop())).collect()
    }

    fn tail(self: Arc<Self>, stream: Stream) -> Box<dyn Tail> {
        Box::new(RedisTail { redis: self, stream, connection: None })
    }

    async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error> {
        self.query(cmd("XTRIM").arg(stream.key()).arg("MINID").arg(id(keep_from))).await
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.query(cmd("GET").arg(key)).await
    }

    async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        self.query(cmd("SET").arg(key).arg(value)).await
    }

    async fn delete(&self, key: &str) -> Result<(), Error> {
        self.query(cmd("DEL").arg(key)).await
    }

    async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error> {
        self.invoke(SWAP.key(key).arg(new).arg(old)).await
    }

    async fn lease(&self, key: &str, holder: &str, ttl: Duration) -> Result<bool, Error> {
        self.invoke(LEASE.key(key).arg(holder).arg(ttl.as_millis().to_string())).await
    }

    async fn warnings(&self) -> Result<Vec<String>, Error> {
        // INFO works where a hosted Redis forbids CONFIG.
        let info: InfoDict = self.query(&cmd("INFO")).await?;
        let mut warnings = Vec::new();
        if info.get::<u8>("aof_enabled") == Some(0) {
            warnings.push("Redis has no append-only persistence, so a restart loses the ledger since its last snapshot, or all of it. Set `appendonly yes` and `appendfsync always`".into());
        }
        if let Some(policy) = info.get::<String>("maxmemory_policy").filter(|policy| policy != "noeviction") {
            warnings.push(format!(
                "Redis may evict keys when it is full (`maxmemory-policy {policy}`). Set `maxmemory-policy noeviction`"
            ));
        }
        Ok(warnings)
    }

    async fn memory(&self) -> Result<Option<(u64, u64)>, Error> {
        let info: InfoDict = self.query(cmd("INFO").arg("memory")).await?;
        Ok(info.get("used_memory").zip(info.get("maxmemory")))
    }
}

/// A blocking read holds up its whole connection, so each reader has its own.
struct RedisTail {
    redis: Arc<Redis>,
    stream: Stream,
    connection: Option<MultiplexedConnection>,
}

#[async_trait]
impl Tail for RedisTail {
    async fn read(&mut self, after: u64, limit: usize, wait: Duration) -> Result<Vec<Entry>, Error> {
        let unavailable = |cause| self.redis.unavailable(cause);
        // Taken, so that a read that fails or is cancelled leaves no connection behind to reuse.
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(Some(CONNECT_TIMEOUT))
                    .set_response_timeout(Some(RESPONSE_TIMEOUT));
                self.redis.client.get_multiplexed_async_connection_with_config(&config).await.map_err(unavailable)?
            }
        };
        let mut read = cmd("XREAD");
        read.arg("COUNT")
            .arg(limit)
            .arg("BLOCK")
            .arg(wait.as_millis().to_string())
            .arg("STREAMS")
            .arg(self.stream.key())
            .arg(id(after));
        let streams: Option<Vec<(String, Vec<Raw>)>> = read.query_async(&mut connection).await.map_err(unavailable)?;
        self.connection = Some(connection);
        entries(self.stream, streams.and_then(|mut streams| streams.pop()).map(|(_, raw)| raw).unwrap_or_default())
    }
}
