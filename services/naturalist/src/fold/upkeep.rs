//! The fold's periodic work: metrics, recording progress, trimming and snapshots.

use rimba_core::{MINUTE, SECOND, chain::Tip, rounds::Record, wallets::recent};
use rimba_ledger::{
    LedgerEntry,
    follow::complain,
    snapshot::{Snapshots, Spool},
};
use rimba_streams::{Error, Stream};

use super::{Fold, MAX_PENDING};

impl Fold<'_> {
    pub(super) async fn keep_up(&mut self, leads: bool) -> Result<(), Error> {
        match self.chores(leads).await {
            Err(Error::Unavailable(cause)) => complain(&mut self.complaints, &cause),
            result => result?,
        }
        Ok(())
    }

    async fn chores(&mut self, leads: bool) -> Result<(), Error> {
        if self.is_sole_writer(leads) {
            self.compare(self.replica.context.store.head(Stream::Rounds).await?)?;
        }
        if self.measures.take_turn() {
            self.measure().await?;
        }
        if let Some(worker) = &mut self.worker {
            worker.keep_up(leads).await?;
        }
        // Followers hold every input since the recorded one, so a quiet catch-up records more often.
        let unrecorded = self.finished.input.index - self.recorded.input.index;
        if self.marks.take_turn() || unrecorded > MAX_PENDING as u64 / 2 {
            if self.is_sole_writer(leads)
                && self.ledger.index > 0
                && let Some(record) = self.quotes_due().or((unrecorded > 0).then_some(Record::Mark))
            {
                self.commit(vec![LedgerEntry::new(record, self.finished)]).await?;
            }
            self.trim(leads).await?;
        }
        // A fit and a snapshot each take much memory, so the snapshot waits.
        if leads && self.fitting.is_none() && Snapshots::is_due(self.snapshot_at, self.ledger.index) {
            self.snapshot().await?;
        }
        Ok(())
    }

    fn quotes_due(&self) -> Option<Record> {
        let (state, finished) = (self.replica.state.read(), self.finished.tip?);
        state.naturalist.quotes_due(state.recent.before(finished.checkpoint + 1, finished.time))
    }

    async fn measure(&self) -> Result<(), Error> {
        let (context, metrics) = (&self.replica.context, &self.replica.metrics);
        {
            let state = self.replica.state.read();
            metrics.open_rounds.set(state.naturalist.resolver().count() as i64);
            metrics.notes_waiting.set(state.naturalist.outbox().waiting() as i64);
            let notes_used = self.finished.tip.map_or(0, |tip| state.naturalist.writer().spent_on(tip.time));
            metrics.notes_used_today.set(notes_used.into());
            let coins = &self.replica.rules.coins;
            for coin in coins.iter().filter(|coin| coins.fixed_price(&coin.coin_type).is_none()) {
                let quote = |tip: Tip| state.naturalist.quote(&coin.coin_type, state.recent.before(u64::MAX, tip.time));
                let age = state.tip.and_then(|tip| Some(tip.time - quote(tip)?.time));
                let seconds = age.map_or(f64::INFINITY, |age| (age / SECOND) as f64);
                metrics.price_age.get_or_create(&[("coin", coin.symbol.to_string())]).set(seconds);
            }
        }
        for (stream, taken) in [(Stream::Rounds, self.ledger.index), (Stream::Sightings, self.finished.input.index)] {
            let lag = context.store.head(stream).await?.index.saturating_sub(taken);
            context.metrics.stream_lag("naturalist", stream).set(lag.cast_signed());
        }
        Ok(())
    }

    /// Keeps two hours of checkpoints, or the horizon if that is longer, behind the recorded progress.
    async fn trim(&mut self, leads: bool) -> Result<(), Error> {
        let Some(tip) = self.recorded.tip else { return Ok(()) };
        let keep_after = tip.time - recent::SPAN.max(self.replica.rules.question.horizon.millis()) - MINUTE;
        while self.minutes.get(1).is_some_and(|(time, _)| *time <= keep_after) {
            self.minutes.pop_front();
        }
        match self.minutes.front() {
            Some((_, index)) if leads => self.replica.context.store.trim(Stream::Sightings, *index).await,
            _ => Ok(()),
        }
    }

    /// The fold waits while the state is encoded: a waiting writer would hold up every reader.
    async fn snapshot(&mut self) -> Result<(), Error> {
        self.snapshot_at = self.ledger.index;
        if self.snapshots.is_recent(self.ledger.index).await? {
            return Ok(());
        }
        let (replica, snapshots, position, recorded) =
            (self.replica.clone(), self.snapshots.clone(), self.ledger, self.recorded);
        let (spool, encoded) = Spool::open();
        tokio::spawn(async move {
            if let Err(error) = snapshots.save(position, encoded).await {
                tracing::warn!("a snapshot was not saved, so the next start reads more of the ledger: {error}");
            }
        });
        let encode = move || spool.encode(&(&replica.state.read().naturalist, recorded));
        let encoded = tokio::task::spawn_blocking(encode).await;
        encoded.map_err(|panic| Error::Refused(format!("a snapshot could not be encoded: {panic}")))?
    }
}
