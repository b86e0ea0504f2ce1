//! The store in one SQLite file, whose format will outlive every release. Other processes may
//! open it too, so `export` and `verify` work while `rimba up` runs.

use std::{
    fs::File,
    io::ErrorKind,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};
use tokio::sync::watch;

use crate::{
    Entry, Error, Position, Stream,
    backend::{Backend, Sightings, Tail},
};

pub(crate) const FILE: &str = "rimba.sqlite";

/// Kept in SQLite's `user_version`.
const FORMAT: u32 = 1;

const RESTORE: &str = "Move its folder away, and restore it with `rimba restore` or `rimba import`";

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS sightings (n INTEGER PRIMARY KEY, h BLOB NOT NULL, e BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS rounds (n INTEGER PRIMARY KEY, h BLOB NOT NULL, e BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS keys (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires_at INTEGER);
    PRAGMA user_version = 1;
    COMMIT;";

pub(crate) struct Embedded {
    connection: Arc<Mutex<Connection>>,
    /// Wakes this process's readers. Another's find the news when their wait ends.
    appended: [watch::Sender<()>; 2],
}

impl Embedded {
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let file = folder.join(FILE);
        let refused = |cause: &dyn std::fmt::Display| {
            Error::Refused(format!("the store {} cannot be opened: {cause}", file.display()))
        };
        std::fs::create_dir_all(folder).map_err(|cause| refused(&cause))?;
        let opened = Connection::open(&file).map_err(Into::into).and_then(Self::prepare).or_else(|cause| {
            // On a read-only mount SQLite cannot make its two side files. With no log to replay, it needs neither.
            let is_read_only = File::options().append(true).open(&file).is_err_and(|error| {
                matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied)
            });
            let has_log = file.with_extension("sqlite-wal").metadata().is_ok_and(|log| log.len() > 0);
            let url = std::path::absolute(&file).ok().and_then(|file| url::Url::from_file_path(file).ok());
            let url = url.filter(|_| is_read_only && !has_log).ok_or(cause)?;
            Self::prepare(Connection::open(format!("{url}?immutable=1"))?)
        });
        opened.map_err(|cause| refused(&cause))
    }

    pub(crate) fn temporary() -> Result<Self, Error> {
        // With no name, SQLite spills to a file of its own and removes it however the process ends.
        let opened = Connection::open("").map_err(Into::into).and_then(Self::prepare);
        opened.map_err(|cause| Error::Refused(format!("a temporary store cannot be opened: {cause}")))
    }

    fn prepare(connection: Connection) -> Result<Self, Box<dyn std::error::Error>> {
        connection.busy_timeout(Duration::from_secs(5))?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => connection.execute_batch(SCHEMA)?,
            FORMAT => {}
            newer => {
                return Err(
                    format!("it has format {newer}, and this release reads format {FORMAT}. Upgrade RIMBA").into()
                );
            }
        }
        connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(Self { connection: Arc::new(Mutex::new(connection)), appended: [(); 2].map(watch::Sender::new) })
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let connection = self.connection.clone();
        let unavailable =
            |cause: &dyn std::fmt::Display| Error::Unavailable(format!("the embedded store failed: {cause}"));
        let done = tokio::task::spawn_blocking(move || work(&mut connection.lock())).await;
        done.map_err(|cause| unavailable(&cause))?.map_err(|cause| match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Error::Refused(format!("the embedded store is damaged ({cause}). {RESTORE}"))
            }
            _ => unavailable(&cause),
        })
    }
}

fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let position = Position { index: row.get::<_, i64>(0)?.cast_unsigned(), hash: row.get(1)? };
    Ok(Entry { position, payload: row.get::<_, Vec<u8>>(2)?.into() })
}

fn last(connection: &Connection, stream: Stream) -> rusqlite::Result<Option<Entry>> {
    connection
        .prepare_cached(&format!("SELECT n, h, e FROM {} ORDER BY n DESC LIMIT 1", stream.name()))?
        .query_row([], entry)
        .optional()
}

fn insert(connection: &Connection, stream: Stream, entries: &[Entry]) -> rusqlite::Result<()> {
    let mut insert = connection.prepare_cached(&format!("INSERT INTO {} VALUES (?, ?, ?)", stream.name()))?;
    entries.iter().try_for_each(|Entry { position, payload }| {
        insert.execute(params![position.index.cast_signed(), position.hash, &payload[..]]).map(drop)
    })
}

#[async_trait]
impl Backend for Embedded {
    async fn last(&self, stream: Stream) -> Result<Option<Entry>, Error> {
        self.run(move |connection| last(connection, stream)).await
    }

    async fn append(
        &self,
        stream: Stream,
        after: Position,
        entries: &[Entry],
        sightings: Sightings<'_>,
    ) -> Result<Option<Position>, Error> {
        let (entries, appended) = (entries.to_vec(), self.appended[stream as usize].clone());
        let (input, replacement) = match sightings {
            Sightings::Hold(input) => (input, None),
            Sightings::Become(entries) => (Position::START, Some(entries.to_vec())),
        };
        self.run(move |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let head = last(&transaction, stream)?.map_or(Position::START, |entry| entry.position);
            if head != after {
                return Ok(Ok(Some(head)));
            }
            let held = "SELECT 1 FROM sightings WHERE n = ? AND h = ?";
            if input != Position::START
                && !transaction.prepare_cached(held)?.exists(params![input.index.cast_signed(), input.hash])?
            {
                return Ok(Err(Error::Diverged { stream: Stream::Sightings, position: input }));
            }
            if let Some(sightings) = replacement {
                transaction.execute("DELETE FROM sightings", [])?;
                insert(&transaction, Stream::Sightings, &sightings)?;
            }
            insert(&transaction, stream, &entries)?;
            transaction.commit()?;
            appended.send_replace(());
            Ok(Ok(None))
        })
        .await?
    }

    async fn read(&self, stream: Stream, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        self.run(move |connection| {
            let mut select = connection
                .prepare_cached(&format!("SELECT n, h, e FROM {} WHERE n > ? ORDER BY n LIMIT ?", stream.name()))?;
            select.query_map([after.cast_signed(), limit as i64], entry)?.collect()
        })
        .await
    }

    async fn pick(&self, stream: Stream, indexes: &[u64]) -> Result<Vec<Option<Entry>>, Error> {
        let indexes = indexes.to_vec();
        self.run(move |connection| {
            let mut select =
                connection.prepare_cached(&format!("SELECT n, h, e FROM {} WHERE n = ?", stream.name()))?;
            indexes.iter().map(|index| select.query_row([index.cast_signed()], entry).optional()).collect()
        })
        .await
    }

    fn tail(self: Arc<Self>, stream: Stream) -> Box<dyn Tail> {
        Box::new(EmbeddedTail { appended: self.appended[stream as usize].subscribe(), store: self, stream })
    }

    async fn trim(&self, stream: Stream, keep_from: u64) -> Result<(), Error> {
        let delete = format!("DELETE FROM {} WHERE n < ?", stream.name());
        self.run(move |connection| connection.execute(&delete, [keep_from.cast_signed()]).map(drop)).await
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        let key = key.to_owned();
        self.run(move |connection| {
            connection.query_row("SELECT value FROM keys WHERE key = ?", [key], |row| row.get(0)).optional()
        })
        .await
    }

    async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        let key = key.to_owned();
        self.run(move |connection| {
            connection.execute("REPLACE INTO keys VALUES (?, ?, NULL)", params![key, value]).map(drop)
        })
        .await
    }

    async fn delete(&self, key: &str) -> Result<(), Error> {
        let key = key.to_owned();
        self.run(move |connection| connection.execute("DELETE FROM keys WHERE key = ?", [key]).map(drop)).await
    }

    async fn swap(&self, key: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool, Error> {
        let (key, old, new) = (key.to_owned(), old.map(<[u8]>::to_vec), new.to_vec());
        let swap = "REPLACE INTO keys SELECT ?1, ?2, NULL WHERE (SELECT value FROM keys WHERE key = ?1) IS ?3";
        self.run(move |connection| Ok(connection.execute(swap, params![key, new, old])? > 0)).await
    }

    async fn lease(&self, key: &str, holder: &str, ttl: Duration) -> Result<bool, Error> {
        let (key, holder) = (key.to_owned(), holder.as_bytes().to_vec());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
        let take = "REPLACE INTO keys SELECT ?1, ?2, ?3 + ?4
                    WHERE NOT EXISTS (SELECT 1 FROM keys WHERE key = ?1 AND value != ?2 AND expires_at > ?3)";
        self.run(move |connection| Ok(connection.execute(take, params![key, holder, now, ttl.as_millis() as i64])? > 0))
            .await
    }

    async fn check_writable(&self) -> Result<(), Error> {
        let write_and_undo =
            "BEGIN IMMEDIATE; REPLACE INTO keys VALUES ('check', x'', 0); DELETE FROM keys WHERE key = 'check'; COMMIT";
        self.run(|connection| {
            connection.execute_batch(write_and_undo).inspect_err(|_| _ = connection.execute_batch("ROLLBACK"))
        })
        .await
    }

    async fn warnings(&self) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    async fn memory(&self) -> Result<Option<(u64, u64)>, Error> {
        Ok(None)
    }
}

struct EmbeddedTail {
    store: Arc<Embedded>,
    stream: Stream,
    appended: watch::Receiver<()>,
}

#[async_trait]
impl Tail for EmbeddedTail {
    async fn read(&mut self, after: u64, limit: usize, wait: Duration) -> Result<Vec<Entry>, Error> {
        self.appended.mark_unchanged();
        let entries = self.store.read(self.stream, after, limit).await?;
        if !entries.is_empty() {
            return Ok(entries);
        }
        _ = tokio::time::timeout(wait, self.appended.changed()).await;
        self.store.read(self.stream, after, limit).await
    }
}
