//! Keeps the archive up to date, beside the service that writes the ledger.

use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;
use rimba_streams::{Archive, Error, Position, Stream};
use tokio::time::{Instant, sleep, timeout};

use crate::{Context, Service, replica::lease};

const TICK: Duration = Duration::from_millis(500);
/// With a minute for the work, the archive is never ten minutes behind.
const LONGEST_WAIT: Duration = Duration::from_secs(9 * 60);
const RETRY: Duration = Duration::from_secs(2);
const COMPLAIN_EVERY: Duration = Duration::from_secs(60);
/// Within the time that a process gets to stop.
const LAST_PASS: Duration = Duration::from_secs(4);

/// Runs the archiver beside a service, and once more after that has stopped writing.
pub fn beside(context: &Context, service: Service) -> Service {
    let (context, task) = (context.clone(), service.task);
    let both = async move {
        let Some(archive) = context.store.archive() else { return task.await };
        let (held, compete) = lease::compete(&context, "archive");
        let gauge = |name: &str, help: &str| context.metrics.register(name, help, Gauge::default());
        let up = gauge("archive_up", "0 if this replica's last try to write the archive failed");
        let lag = gauge("archive_lag_entries", "Ledger entries that are not in the archive yet, or 0 on a standby");
        let mut archiver = Archiver {
            context: &context,
            archive,
            archived: Position::START,
            due: Instant::now(),
            complained: None,
            up,
            lag,
        };
        let mut is_writer = false;
        let keep_up = async {
            loop {
                is_writer = *held.borrow() || (is_writer && context.shutdown.is_cancelled());
                archiver.tick(is_writer).await?;
                sleep(TICK).await;
            }
        };
        let work = async {
            let _stop_on_failure = context.shutdown.clone().drop_guard();
            tokio::select! {
                ended = task => ended,
                refused = keep_up => refused,
            }
        };
        let (ended, ()) = tokio::join!(work, compete);
        if is_writer && ended.is_ok() {
            match timeout(LAST_PASS, archive.catch_up()).await {
                Ok(Ok(archived)) => tracing::info!("the ledger is archived up to entry {}", archived.index),
                Ok(Err(error)) => {
                    tracing::warn!("the newest entries were not archived, and stay in the store: {error}")
                }
                Err(_) => tracing::warn!("there was no time to archive the newest entries, which stay in the store"),
            }
        }
        ended
    };
    Service { task: Box::pin(both), ..service }
}

struct Archiver<'a> {
    context: &'a Context,
    archive: &'a Archive,
    archived: Position,
    due: Instant,
    /// When the present failure was last logged.
    complained: Option<Instant>,
    up: Gauge,
    lag: Gauge,
}

impl Archiver<'_> {
    /// Fails only if the archive is another ledger's, or the store is empty beside it.
    async fn tick(&mut self, is_writer: bool) -> anyhow::Result<()> {
        self.up.set((!is_writer || self.complained.is_none()).into());
        if !is_writer {
            self.lag.set(0);
            self.due = Instant::now();
            return Ok(());
        }
        // The store's own failures are reported by those who need it more.
        let Ok(head) = self.context.store.head(Stream::Rounds).await else { return Ok(()) };
        let behind = head.index.saturating_sub(self.archived.index);
        self.lag.set(behind.cast_signed());
        let has_lost = matches!(self.context.store.holds(Stream::Rounds, self.archived).await, Ok(false));
        let is_first = self.archived.index == 0 && behind > 0;
        let is_urgent = has_lost || is_first || behind >= self.archive.segment_entries();
        if Instant::now() < self.due && (self.complained.is_some() || !is_urgent) {
            return Ok(());
        }
        match self.archive.catch_up().await {
            Ok(archived) => {
                (self.archived, self.due, self.complained) = (archived, Instant::now() + LONGEST_WAIT, None)
            }
            Err(refused @ Error::Refused(_)) => return Err(refused.into()),
            Err(error) => {
                self.due = Instant::now() + RETRY;
                if self.complained.is_none_or(|at| at.elapsed() > COMPLAIN_EVERY) {
                    tracing::warn!("{error}. Calls go on, and nothing is dropped from the store");
                    self.complained = Some(Instant::now());
                }
            }
        }
        Ok(())
    }
}
