//! The store on Redis 7 or Valkey, alone or as a cluster.
//! There are no consumer groups: every reader keeps its own place.

mod append;
mod connection;
mod scripts;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use redis::{
    InfoDict, RedisError, RedisResult, Value,
    cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr},
    cmd,
};

use self::{
    connection::{Connection, Kind, Server},
    scripts::{LEASE, NOTHING, SWAP, TOUCH},
};

use crate::{
    Entry, Error, Position, Stream,
    backend::{Backend, Sightings, Tail},
};

/// An id, and its fields and values in turn.
type Raw = (String, Vec<Vec<u8>>);

pub(crate) struct Redis {
    server: Server,
    /// Made when first needed, and again after it fails.
    shared: Mutex<Option<Connection>>,
    /// Whether keys start with `{rimba}`, which puts them all in one slot. Known from the first connection on.
    is_tagged: OnceLock<bool>,
}

impl Redis {
    pub(crate) fn new(url: &str, password: Option<&str>) -> Result<Self, Error> {
        // The URL may hold a password, so no message repeats it.
        let refused = |cause: RedisError| {
            Error::Refused(format!("redis_url is not usable ({cause}): give one such as redis://127.0.0.1:6379"))
        };
        Ok(Self {
            server: Server::new(url, password).map_err(refused)?,
            shared: Mutex::default(),
            is_tagged: OnceLock::new(),
        })
    }

    async fn connection(&self) -> Result<Connection, Error> {
        if let Some(connection) = self.shared.lock().clone() {
            return Ok(connection);
        }
        let mut connection = self.server.connect().await.map_err(|cause| self.failure(cause))?;
        let is_tagged = self.needs_tags(&mut connection).await.map_err(|cause| self.failure(cause))?;
        self.is_tagged.get_or_init(|| is_tagged);
        Ok(self.shared.lock().get_or_insert(connection).clone())
    }

    /// A script may touch only one slot of a cluster. That holds too for one behind a plain address, as on Azure.
    async fn needs_tags(&self, connection: &mut Connection) -> RedisResult<bool> {
        if self.server.is_cluster() {
            return Ok(true);
        }
        // Any other cluster refuses these two keys together, whichever of its nodes this is and whoever asks.
        let keys = Stream::ALL.map(Stream::key);
        cmd("EXISTS").arg(&keys).exec_async(connection).await?;
        match TOUCH.key(&keys).invoke_async::<()>(connection).await {
            Err(cause) if cause.code() == Some("CROSSSLOT") => Ok(true),
            // A user who may run no script can still read.
            Err(cause) if cause.code() == Some("NOPERM") => Ok(false),
            answer => answer.map(|()| false),
        }
    }

    async fn key(&self, key: &str) -> Result<String, Error> {
        if self.is_tagged.get().is_none() {
            self.connection().await?;
        }
        Ok(if self.is_tagged.get() == Some(&true) { key.replacen("rimba", "{rimba}", 1) } else { key.into() })
    }

    fn failure(&self, cause: RedisError) -> Error {
        let address = &self.server.address;
        let takes_it_for_plain = !self.server.is_cluster() && self.is_tagged.get() != Some(&true);
        if takes_it_for_plain && matches!(cause.code(), Some("CROSSSLOT" | "MOVED" | "CLUSTERDOWN")) {
            return Error::Refused(format!(
                "Redis at {address} is a cluster: give redis_url as redis+cluster://{address}, or rediss+cluster:// for TLS"
            ));
        }
        if self.server.is_cluster() && cause.to_string().contains("cluster support disabled") {
            return Error::Refused(format!("Redis at {address} is no cluster: give redis_url without +cluster"));
        }
        // A cluster's connection mends itself, and knows nodes besides the first, which may be the one that died.
        if !self.server.is_cluster() && cause.code().is_none_or(|code| code == "READONLY") {
            *self.shared.lock() = None;
        }
        // A pipeline lists the failure of each of its commands.
        Error::Unavailable(format!("Redis at {address} failed: {:.300}", cause.to_string()))
    }

    async fn query<T: redis::FromRedisValue>(&self, command: &redis::Cmd) -> Result<T, Error> {
        command.query_async(&mut self.connection().await?).await.map_err(|cause| self.failure(cause))
    }

    async fn invoke<T: redis::FromRedisValue>(&self, script: &redis::ScriptInvocation<'_>) -> Result<T, Error> {
        script.invoke_async(&mut self.connection().await?).await.map_err(|cause| self.failure(cause))
    }

    /// That of the node with our keys. `None` for a user who may not run INFO.
    async fn info(&self) -> Result<Option<InfoDict>, Error> {
        let answer = match self.connection().await? {
            Kind::Plain(mut connection) => connection.send_packed_command(&cmd("INFO")).await,
            Kind::Cluster(mut connection) => {
                let ours = SingleNodeRoutingInfo::SpecificNode(Route::with_key(
                    self.key(Stream::Rounds.key()).await?,
                    SlotAddr::Master,
                ));
                connection.route_command(cmd("INFO"), RoutingInfo::SingleNode(ours)).await
            }
        };
        match answer.and_then(Value::extract_error) {
            Err(cause) if matches!(cause.code(), Some("NOPERM" | "ERR")) => Ok(None),
            answer => Ok(redis::from_redis_value(answer.map_err(|cause| self.failure(cause))?).ok()),
        }
    }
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
        let raw =
            self.query(cmd("XREVRANGE").arg(self.key(stream.key()).await?).arg(&["+", "-", "COUNT", "1"])).await?;
        Ok(entries(stream, raw)?.pop())
    }

    async fn append(
        &self,
        stream: Stream,
        after: Position,
        new: &[Entry],
        sightings: Sightings<'_>,
    ) -> Result<Option<Position>, Error> {
        let answer = self.append_entries(stream, after, new, sightings).await;
        let Some(last) = answer? else { return Ok(None) };
        Ok(Some(entries(stream, last)?.pop().map_or(Position::START, |entry| entry.position)))
    }

    async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        let (key, start) = (self.key(stream.key()).await?, format!("({}", id(after)));
        let raw = self.query(cmd("XRANGE").arg(key).arg(start).arg(&["+", "COUNT"]).arg(limit)).await?;
        entries(stream, raw)
    }

    async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error> {
        let (mut pipeline, key) = (redis::pipe(), self.key(stream.key()).await?);
        for index in indexes {
            pipeline.cmd("XRANGE").arg(&key).arg(id(*index)).arg(id(*index));
        }
        let found: Vec<Vec<Raw>> =
            pipeline.query_async(&mut self.connection().await?).await.map_err(|cause| self.failure(cause))?;
        found.into_iter().map(|raw| Ok(entries(stream, raw)?.pop())).collect()
    }

    fn tail(self: Arc<Self>, stream: Stream) -> Box<dyn Tail> {
        Box::new(RedisTail { redis: self, stream, connection: None })
    }

    async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error> {
        self.query(cmd("XTRIM").arg(self.key(stream.key()).await?).arg("MINID").arg(id(keep_from))).await
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.query(cmd("GET").arg(self.key(key).await?)).await
    }

    async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        self.query(cmd("SET").arg(self.key(key).await?).arg(value)).await
    }

    async fn delete(&self, key: &str) -> Result<(), Error> {
        self.query(cmd("DEL").arg(self.key(key).await?)).await
    }

    async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error> {
        self.invoke(SWAP.key(self.key(key).await?).arg(new).arg(old)).await
    }

    async fn lease(&self, key: &str, holder: &str, ttl: Duration) -> Result<bool, Error> {
        self.invoke(LEASE.key(self.key(key).await?).arg(holder).arg(ttl.as_millis().to_string())).await
    }

    async fn check_writable(&self) -> Result<(), Error> {
        let (sightings, rounds) = (self.key(Stream::Sightings.key()).await?, self.key(Stream::Rounds.key()).await?);
        self.invoke(NOTHING.key(sightings).key(rounds)).await
    }

    async fn warnings(&self) -> Result<Vec<String>, Error> {
        // INFO works where a hosted Redis forbids CONFIG.
        let Some(info) = self.info().await? else {
            return Ok(vec![
                "this Redis user may not run INFO, so persistence, the eviction policy and memory were not checked"
                    .into(),
            ]);
        };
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
        Ok(self.info().await?.and_then(|info| info.get("used_memory").zip(info.get("maxmemory"))))
    }
}

/// A blocking read holds up its whole connection, so each reader has its own.
struct RedisTail {
    redis: Arc<Redis>,
    stream: Stream,
    connection: Option<Connection>,
}

impl RedisTail {
    /// For when a cluster's first node is away, and only the shared connection knows the others.
    async fn poll(&self, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        tokio::time::sleep(Duration::from_millis(20)).await;
        self.redis.read(self.stream, after, limit).await
    }
}

#[async_trait]
impl Tail for RedisTail {
    async fn read(&mut self, after: u64, limit: usize, wait: Duration) -> Result<Vec<Entry>, Error> {
        let unavailable = |cause| self.redis.failure(cause);
        // Taken, so that a read that fails or is cancelled leaves no connection behind to reuse.
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => match self.redis.server.connect().await {
                Ok(connection) => connection,
                Err(cause) if !self.redis.server.is_cluster() => return Err(unavailable(cause)),
                Err(_) => return self.poll(after, limit).await,
            },
        };
        let mut read = cmd("XREAD");
        read.arg("COUNT").arg(limit).arg("BLOCK").arg(wait.as_millis().to_string());
        read.arg("STREAMS").arg(self.redis.key(self.stream.key()).await?).arg(id(after));
        let streams: Option<Vec<(String, Vec<Raw>)>> = read.query_async(&mut connection).await.map_err(unavailable)?;
        self.connection = Some(connection);
        entries(self.stream, streams.and_then(|mut streams| streams.pop()).map(|(_, raw)| raw).unwrap_or_default())
    }
}
