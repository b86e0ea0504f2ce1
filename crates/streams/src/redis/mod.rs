//! The store on Redis 7 or Valkey, alone or as a cluster.
//! There are no consumer groups: every reader keeps its own place.

mod connection;
mod scripts;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use redis::{
    InfoDict, RedisError, Value,
    cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr},
    cmd,
};

use self::{
    connection::{Connection, Kind, Server},
    scripts::{APPEND, LEASE, NOTHING, REPLACE, SWAP},
};

use crate::{
    Entry, Error, Position, Stream,
    store::{Backend, Tail},
};

/// An id, and its fields and values in turn.
type Raw = (String, Vec<Vec<u8>>);

pub(crate) struct Redis {
    server: Server,
    /// Made when first needed, and again after it fails.
    shared: Mutex<Option<Connection>>,
}

impl Redis {
    pub(crate) fn new(url: &str, password: Option<&str>) -> Result<Self, Error> {
        // The URL may hold a password, so no message repeats it.
        let refused = |cause: RedisError| {
            Error::Refused(format!("redis_url is not usable ({cause}): give one such as redis://127.0.0.1:6379"))
        };
        Ok(Self { server: Server::new(url, password).map_err(refused)?, shared: Mutex::default() })
    }

    async fn connection(&self) -> Result<Connection, Error> {
        if let Some(connection) = self.shared.lock().clone() {
            return Ok(connection);
        }
        let mut connection = self.server.connect().await.map_err(|cause| self.failure(cause))?;
        // A cluster refuses these two keys together, whichever of its nodes this is and whoever asks.
        let probe = cmd("EXISTS").arg(&Stream::ALL.map(|stream| self.key(stream))).exec_async(&mut connection).await;
        probe.map_err(|cause| self.failure(cause))?;
        Ok(self.shared.lock().get_or_insert(connection).clone())
    }

    fn key(&self, stream: Stream) -> String {
        self.server.key(stream.key())
    }

    fn failure(&self, cause: RedisError) -> Error {
        let address = &self.server.address;
        if !self.server.is_cluster() && matches!(cause.code(), Some("CROSSSLOT" | "MOVED" | "CLUSTERDOWN")) {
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
        Error::Unavailable(format!("Redis at {address} failed: {cause}"))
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
                let ours =
                    SingleNodeRoutingInfo::SpecificNode(Route::with_key(self.key(Stream::Rounds), SlotAddr::Master));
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
        let raw = self.query(cmd("XREVRANGE").arg(self.key(stream)).arg(&["+", "-", "COUNT", "1"])).await?;
        Ok(entries(stream, raw)?.pop())
    }

    async fn append(
        &self,
        stream: Stream,
        after: Position,
        new: &[Entry],
        input: Position,
    ) -> Result<Option<Position>, Error> {
        let mut script = APPEND.key(self.key(stream));
        script.key(self.key(Stream::Sightings));
        script.arg(id(after.index)).arg(&after.hash[..]).arg(id(input.index)).arg(&input.hash[..]);
        for entry in new {
            script.arg(id(entry.position.index)).arg(&entry.position.hash[..]).arg(&entry.payload[..]);
        }
        let answer = script.invoke_async::<Option<Vec<Raw>>>(&mut self.connection().await?).await.map_err(|cause| {
            match cause.code() {
                Some("DIVERGED") => Error::Diverged { stream: Stream::Sightings, position: input },
                _ => self.failure(cause),
            }
        });
        let Some(last) = answer? else { return Ok(None) };
        Ok(Some(entries(stream, last)?.pop().map_or(Position::START, |entry| entry.position)))
    }

    async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        entries(
            stream,
            self.query(
                cmd("XRANGE").arg(self.key(stream)).arg(format!("({}", id(after))).arg(&["+", "COUNT"]).arg(limit),
            )
            .await?,
        )
    }

    async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error> {
        let mut pipeline = redis::pipe();
        for index in indexes {
            pipeline.cmd("XRANGE").arg(self.key(stream)).arg(id(*index)).arg(id(*index));
        }
        let found: Vec<Vec<Raw>> =
            pipeline.query_async(&mut self.connection().await?).await.map_err(|cause| self.failure(cause))?;
        found.into_iter().map(|raw| Ok(entries(stream, raw)?.pop())).collect()
    }

    fn tail(self: Arc<Self>, stream: Stream) -> Box<dyn Tail> {
        Box::new(RedisTail { redis: self, stream, connection: None })
    }

    async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error> {
        self.query(cmd("XTRIM").arg(self.key(stream)).arg("MINID").arg(id(keep_from))).await
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.query(cmd("GET").arg(self.server.key(key))).await
    }

    async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        self.query(cmd("SET").arg(self.server.key(key)).arg(value)).await
    }

    async fn delete(&self, key: &str) -> Result<(), Error> {
        self.query(cmd("DEL").arg(self.server.key(key))).await
    }

    async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error> {
        self.invoke(SWAP.key(self.server.key(key)).arg(new).arg(old)).await
    }

    async fn lease(&self, key: &str, holder: &str, ttl: Duration) -> Result<bool, Error> {
        self.invoke(LEASE.key(self.server.key(key)).arg(holder).arg(ttl.as_millis().to_string())).await
    }

    async fn replace(&self, head: Position, streams: [&[Entry]; 2]) -> Result<bool, Error> {
        let mut script = REPLACE.key(&Stream::ALL.map(|stream| self.key(stream)));
        script.arg(id(head.index)).arg(&head.hash[..]);
        for (key, entries) in (1..).zip(streams) {
            for entry in entries {
                script.arg(key).arg(id(entry.position.index)).arg(&entry.position.hash[..]).arg(&entry.payload[..]);
            }
        }
        self.invoke(&script).await
    }

    async fn check_writable(&self) -> Result<(), Error> {
        self.invoke(&NOTHING.key(&Stream::ALL.map(|stream| self.key(stream)))).await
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
        read.arg("COUNT")
            .arg(limit)
            .arg("BLOCK")
            .arg(wait.as_millis().to_string())
            .arg("STREAMS")
            .arg(self.redis.key(self.stream))
            .arg(id(after));
        let streams: Option<Vec<(String, Vec<Raw>)>> = read.query_async(&mut connection).await.map_err(unavailable)?;
        self.connection = Some(connection);
        entries(self.stream, streams.and_then(|mut streams| streams.pop()).map(|(_, raw)| raw).unwrap_or_default())
    }
}
