//! Drives [`Naturalist::step`] on one thread with no store, for the backtest, the property tests
//! and the benchmark.

use std::sync::Arc;

use crate::{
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
}

impl Runner {
    pub fn new(rules: Rules) -> Self {
        Self {
            naturalist: Naturalist::new(rules),
            recent: RecentTransfers::default(),
            models: Some(Models::default()),
            written: Vec::new(),
            entries: 0,
        }
    }

    /// Applies the record as the ledger's next entry.
    pub fn write(&mut self, record: Record) {
        self.entries += 1;
        self.naturalist.apply(self.entries, &record);
        self.written.push(record);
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
