//! A round as a rounds CSV records it, which is less than the ledger knows.

use crate::{
    Invalid, Millis,
    chain::{Coins, Sighting, Transfer},
    forecast::Forecasts,
    memory::Species,
    rounds::{Answer, Labels, Question, RoundId},
};

#[derive(Clone, Debug, PartialEq)]
pub struct CsvRound {
    pub round_id: RoundId,
    /// The nearest thing to the checkpoint's time that the file has.
    pub created_at: Millis,
    pub labels: Labels,
    pub checkpoint: u64,
    /// Its digest is the round's id when the file has none.
    pub transfer: Transfer,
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

impl CsvRound {
    pub fn sighting(&self, coins: &Coins) -> Result<Sighting, Invalid> {
        let coin = coins.find(self.transfer.coin_type.as_str())?.clone();
        Ok(Sighting { transfer: self.transfer.clone(), coin, checkpoint: self.checkpoint, time: self.created_at })
    }
}

/// Estimates checkpoint times from the rows' own, which are all that a file has.
#[derive(Clone, Debug)]
pub struct CsvClock(Vec<(u64, Millis)>);

impl CsvClock {
    /// About mainnet's pace, for checkpoints after the last row.
    const MILLIS_PER_CHECKPOINT: Millis = 240;

    pub fn new<'a>(rows: impl IntoIterator<Item = &'a CsvRound>) -> Self {
        let mut known: Vec<(u64, Millis)> = rows.into_iter().map(|row| (row.checkpoint, row.created_at)).collect();
        known.sort_unstable();
        known.dedup_by_key(|(checkpoint, _)| *checkpoint);
        let mut latest = Millis::MIN;
        for (_, time) in &mut known {
            latest = latest.max(*time);
            *time = latest;
        }
        Self(known)
    }

    /// Never earlier than any earlier checkpoint's time.
    pub fn time(&self, checkpoint: u64) -> Millis {
        let after = self.0.partition_point(|(known, _)| *known <= checkpoint);
        match (after.checked_sub(1).map(|before| self.0[before]), self.0.get(after)) {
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
