//! Keeps the archive up to date, on the replica that writes the ledger.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use prometheus_client::metrics::gauge::Gauge;
use rimba_ledger::throttle::Throttle;
use rimba_runtime::Context;
use rimba_streams::{Archive, Error, Position, Standing, Store, Stream};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

const TICK: Duration = Duration::from_millis(500);
/// With a minute for the work, the archive is never ten minutes behind.
const LONGEST_WAIT: Duration = Duration::from_secs(9 * 60);
/// How often a failed pass is tried again, and how often the archive is asked who owns it.
const RETRY: Duration = Duration::from_secs(2);
const ASK_OWNER_EVERY: Duration = Duration::from_secs(5);
/// Within the time that a process gets to stop.
const LAST_PASS: Duration = Duration::from_secs(4);

pub(crate) struct Archiver<'a> {
    store: &'a Store,
    archive: &'a Archive,
    /// Asks the fold to repair the store before it writes again.
    needs_repair: &'a AtomicBool,
    /// Where the archive ended at the last pass.
    archived: Position,
    due: Instant,
    is_failing: bool,
    is_writer: bool,
    ask_owner: Throttle,
    complaints: Throttle,
    up: Gauge,
    lag: Gauge,
    writer: Gauge,
}

impl<'a> Archiver<'a> {
    /// `None` if the store has no archive.
    pub fn new(context: &'a Context, needs_repair: &'a AtomicBool) -> Option<Self> {
        let gauge = |name: &str, help: &str| context.metrics.register(name, help, Gauge::default());
        Some(Self {
            store: &context.store,
            archive: context.store.archive()?,
            needs_repair,
            archived: Position::START,
            due: Instant::now(),
            is_failing: false,
            is_writer: false,
            ask_owner: Throttle::later(ASK_OWNER_EVERY),
            complaints: Throttle::for_warnings(),
            up: gauge("archive_up", "0 while this replica writes the ledger and cannot archive it"),
            lag: gauge("archive_lag_entries", "Ledger entries that are not in the archive yet, or 0 on a standby"),
            writer: context.metrics.lease("archive"),
        })
    }

    pub async fn run(&mut self, mut leading: watch::Receiver<bool>) {
        loop {
            self.is_writer = *leading.borrow_and_update();
            self.writer.set(self.is_writer.into());
            if self.is_writer {
                self.tick().await;
            } else {
                (self.due, self.is_failing) = (Instant::now(), false);
                self.lag.set(0);
            }
            self.up.set((!self.is_failing).into());
            // At once on a new lease, or a leader that stops within the tick would skip its last pass.
            tokio::select! {
                () = sleep(TICK) => {}
                Ok(()) = leading.changed() => {}
            }
        }
    }

    /// Archives what is left, once the ledger is no longer written.
    pub async fn finish(&self) {
        if !self.is_writer {
            return;
        }
        match timeout(LAST_PASS, self.pass()).await.unwrap_or_else(|_| Err("there was no time".into())) {
            Ok(archived) => tracing::info!("the ledger is archived up to entry {}", archived.index),
            Err(cause) => tracing::warn!("the newest entries were not archived, and stay in the store: {cause}"),
        }
    }

    async fn tick(&mut self) {
        // The store's own failures are reported by those who need it more.
        let Ok(head) = self.store.head(Stream::Rounds).await else { return };
        let behind = head.index.saturating_sub(self.archived.index);
        self.lag.set(behind.cast_signed());
        if Instant::now() < self.due && (self.is_failing || !self.is_urgent(behind).await) {
            return;
        }
        // A first pass may be long, and is no failure.
        self.up.set((!self.is_failing).into());
        let passed = self.pass().await;
        self.is_failing = passed.is_err();
        self.due = Instant::now() + if self.is_failing { RETRY } else { LONGEST_WAIT };
        match passed {
            Ok(archived) => {
                self.archived = archived;
                self.complaints.reset();
            }
            Err(cause) => self.complaints.warn(format_args!("the ledger is not being archived: {cause}")),
        }
    }

    /// Also saves the count of credits, which cannot wait for a pass: minutes of them would be spent twice.
    async fn is_urgent(&mut self, behind: u64) -> bool {
        if self.archived == Position::START {
            return behind > 0;
        }
        behind >= self.archive.segment_entries()
            || matches!(self.store.holds(Stream::Rounds, self.archived).await, Ok(false))
            || self.archive.save_credits().await.is_err()
            || (self.ask_owner.take_turn() && !matches!(self.archive.is_ours().await, Ok(true)))
    }

    /// Gives where the archive ends, or why the store is not archived.
    async fn pass(&self) -> Result<Position, String> {
        match self.archive.catch_up().await.map_err(|error: Error| error.to_string())? {
            Standing::Whole(archived) => Ok(archived),
            Standing::Behind(_) => {
                self.needs_repair.store(true, Relaxed);
                Err("the store has lost archived entries, and is being repaired".into())
            }
            Standing::Away(cause) | Standing::Apart(cause) => Err(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use rimba_runtime::{Config, Secrets};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_lone_entry_is_archived_after_nine_minutes_and_no_sooner() {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("file://{}", folder.path().display());
        let store = Store::temporary().unwrap().with_archive(&url, 100_000).unwrap();
        let context = Context::new(Config::from_toml("").unwrap(), Secrets::default(), store.clone()).unwrap();
        let (needs_repair, (_lease, leading)) = (AtomicBool::new(false), watch::channel(true));
        let mut archiver = Archiver::new(&context, &needs_repair).unwrap();
        let append = async || {
            let head = store.head(Stream::Rounds).await.unwrap();
            _ = store.append(Stream::Rounds, head, vec!["entry".into()]).await.unwrap();
        };
        let segments_after = async |seconds| {
            sleep(Duration::from_secs(seconds)).await;
            std::fs::read_dir(folder.path().join("rounds")).unwrap().count()
        };
        let counts = async {
            append().await;
            let first = segments_after(1).await;
            append().await;
            [first, segments_after(9 * 60 - 2).await, segments_after(3).await]
        };
        tokio::select! {
            () = archiver.run(leading) => unreachable!(),
            counts = counts => assert_eq!(counts, [1, 1, 2]),
        }
    }
}
