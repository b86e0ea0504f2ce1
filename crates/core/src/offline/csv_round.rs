//! A round as a rounds CSV records it, which is less than the ledger knows.

use std::sync::Arc;

use crate::{
    Invalid, Millis,
    chain::{Coins, Reading, Sighting, Transfer},
    forecast::{Forecasts, Probability},
    memory::Species,
    rounds::{Answer, Chance, Grades, Labels, Outcome, Outlook, Question, RoundId},
};

#[derive(Clone, Debug, PartialEq)]
pub struct CsvRound {
    pub round_id: RoundId,
    /// The checkpoint's time if `exact`, and otherwise the time at which the call was written.
    pub created_at: Millis,
    /// What only the files that RIMBA exports have.
    pub exact: Option<Exact>,
    /// The forecasts of the file's own `p_*` columns, by name, when those are asked for.
    pub own_forecasts: Vec<(Arc<str>, Probability)>,
    pub labels: Labels,
    pub checkpoint: u64,
    /// Its digest is the round's id when the file has none.
    pub transfer: Transfer,
    /// Whether the file or a list of names says that its largest recipient is a hub.
    pub named_hub: bool,
    pub species: Option<Species>,
    pub seen_before: bool,
    pub question: Question,
    /// Only the files that RIMBA exported have the blend's.
    pub forecasts: Forecasts,
    /// Whether the file keeps it out of the headline: late, or resolved on another stream.
    pub excluded: bool,
    /// The answer and the checkpoint that gave it. `None` while pending.
    pub resolution: Option<(Answer, u64)>,
}

/// What an export knows of a round, and the original's files do not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exact {
    /// The time of the checkpoint that decided it.
    pub resolved_at: Option<Millis>,
    pub outlook: Outlook,
    pub grades: Grades,
    /// The chances that the file has a column of outcomes for. An older export has fewer.
    pub graded: [bool; Chance::ALL.len()],
    /// Each of the rest is `None` where the file does not say.
    pub routine: Option<bool>,
    pub flood: Option<bool>,
    pub led_to_flood: bool,
    pub usd_value: Option<f64>,
    /// Its coin's, in base units.
    pub threshold: Option<u128>,
}

impl CsvRound {
    /// Its outcome, if it has one, as a ledger would hold it.
    pub fn outcome(&self, call_entry: u64, clock: &CsvClock) -> Option<Outcome> {
        let (answer, checkpoint) = self.resolution?;
        Some(Outcome {
            round_id: self.round_id.clone(),
            call_entry,
            answer,
            checkpoint: checkpoint.max(self.checkpoint.saturating_add(1)),
            time: self
                .exact
                .as_ref()
                .and_then(|exact| exact.resolved_at)
                .unwrap_or_else(|| clock.steady_time(checkpoint)),
            digest: String::new(),
            moved_by: None,
            source: self.labels.stream,
            reading: Reading::default(),
        })
    }

    pub fn sighting(&self, coins: &Coins) -> Result<Sighting, Invalid> {
        let coin = coins.find(self.transfer.coin_type.as_str())?.clone();
        Ok(Sighting { transfer: self.transfer.clone(), coin, checkpoint: self.checkpoint, time: self.created_at })
    }
}

/// Estimates checkpoint times from the rows' own, which are all that a file has.
#[derive(Clone, Debug)]
pub struct CsvClock {
    known: Vec<(u64, Millis)>,
    is_exact: bool,
}

impl CsvClock {
    const CHECKPOINTS_PER_SECOND: f64 = 4.24;
    /// About mainnet's pace, for checkpoints after the last row.
    const MILLIS_PER_CHECKPOINT: Millis = 240;

    pub fn new<'a>(rows: impl IntoIterator<Item = &'a CsvRound>) -> Self {
        let mut rows = rows.into_iter().peekable();
        let is_exact = rows.peek().is_some_and(|row| row.exact.is_some());
        let mut known: Vec<(u64, Millis)> = rows.map(|row| (row.checkpoint, row.created_at)).collect();
        known.sort_unstable();
        known.dedup_by_key(|(checkpoint, _)| *checkpoint);
        let mut latest = Millis::MIN;
        for (_, time) in &mut known {
            latest = latest.max(*time);
            *time = latest;
        }
        Self { known, is_exact }
    }

    /// The time by which spans between checkpoints are measured. The original wrote each call some
    /// seconds after its checkpoint, so in its files checkpoints are counted instead, at mainnet's pace.
    pub fn steady_time(&self, checkpoint: u64) -> Millis {
        match self.known.first() {
            Some((first, start)) if !self.is_exact => {
                start
                    + (checkpoint.saturating_sub(*first).min(1 << 40) as f64 * 1e3 / Self::CHECKPOINTS_PER_SECOND)
                        .ceil() as Millis
            }
            _ => self.time(checkpoint),
        }
    }

    /// Never earlier than any earlier checkpoint's time.
    pub fn time(&self, checkpoint: u64) -> Millis {
        let after = self.known.partition_point(|(known, _)| *known <= checkpoint);
        match (after.checked_sub(1).map(|before| self.known[before]), self.known.get(after)) {
            (Some((from, start)), Some(&(to, end))) => {
                start + ((end - start) as f64 * (checkpoint - from) as f64 / (to - from) as f64) as Millis
            }
            (Some((from, start)), None) => {
                start + (checkpoint - from).min(u32::MAX.into()) as Millis * Self::MILLIS_PER_CHECKPOINT
            }
            (None, first) => first.map_or(0, |(_, time)| *time),
        }
    }
}
