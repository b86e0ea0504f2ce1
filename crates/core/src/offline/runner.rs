//! Drives [`Naturalist::step`] on one thread with no store, for the backtest, the property tests
//! and the benchmark.

use std::sync::Arc;

use crate::{
    chain::{Gap, Tip},
    forecast::{Models, Recipe},
    naturalist::{CallInput, Happenings, Naturalist, Step},
    rounds::{Call, Record},
    rules::Rules,
    wallets::RecentTransfers,
};

pub struct Runner {
    pub naturalist: Naturalist,
    /// The caller adds each checkpoint's transfers.
    pub recent: RecentTransfers,
    /// `None` makes every call as if no model were due yet, which saves the time of fitting.
    pub models: Option<Models>,
    /// The records that were applied and that the caller has not taken out yet.
    pub written: Vec<Record>,
    entries: u64,
    /// The last checkpoint before a gap, while the gap's records are written.
    finished: Option<Tip>,
}

impl Runner {
    pub fn new(rules: Rules) -> Self {
        Self {
            naturalist: Naturalist::new(rules),
            recent: RecentTransfers::default(),
            models: Some(Models::default()),
            written: Vec::new(),
            entries: 0,
            finished: None,
        }
    }

    /// Applies the record as the ledger's next entry.
    pub fn write(&mut self, record: Record) {
        self.entries += 1;
        self.naturalist.apply(self.entries, &record, self.finished);
        self.written.push(record);
    }

    /// Writes a gap that came after the checkpoint `last_seen`.
    pub fn gap(&mut self, gap: &Gap, last_seen: Option<Tip>) {
        self.finished = last_seen;
        self.naturalist.gap(gap, last_seen).into_iter().for_each(|record| self.write(record));
        self.finished = None;
        self.write(Record::Mark);
    }

    /// Writes all that the checkpoint causes.
    pub fn run(&mut self, checkpoint: &impl Happenings) {
        while let Some(input) = self.until_call(checkpoint) {
            self.call(input);
        }
    }

    /// Writes what comes before the checkpoint's next call, and returns that call's input.
    pub fn until_call(&mut self, checkpoint: &impl Happenings) -> Option<CallInput> {
        loop {
            match self.naturalist.step(checkpoint) {
                Step::Write(records) => records.into_iter().for_each(|record| self.write(record)),
                Step::Call(input) => return Some(*input),
                Step::Done => return None,
            }
        }
    }

    pub fn call(&mut self, input: CallInput) -> Arc<Call> {
        let model = self.models.as_mut().and_then(|models| models.fit_due(Recipe::CURRENT, self.naturalist.learner()));
        let call = Arc::new(self.naturalist.call(input, &self.recent, model));
        self.write(Record::Call(call.clone()));
        call
    }
}
