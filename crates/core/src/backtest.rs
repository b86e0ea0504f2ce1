//! Runs the forecasters over recorded rounds. An outcome becomes known at its own checkpoint,
//! before that checkpoint's new rounds open, and never sooner.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Invalid,
    blend::Model,
    naturalist::{Ask, Naturalist},
    note::Note,
    record::Record,
    round::{Call, Origin, Outcome},
    row::{Row, RowClock},
    rules::Rules,
    species::Species,
    trail::Trail,
    transfer::{Sighting, Transfer},
};

/// One call for each row, in the rows' order. Each question is learned on its own.
pub fn run(rows: &[Row], rules: &Rules, mut progress: impl FnMut()) -> Result<Vec<Arc<Call>>, Invalid> {
    let mut by_question: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        by_question.entry(&row.question).or_default().push(position);
    }
    let mut calls = BTreeMap::new();
    for (question, mut positions) in by_question {
        positions.sort_by_key(|position| rows[*position].checkpoint);
        let clock = RowClock::new(positions.iter().map(|position| &rows[*position]));
        let mut backtest = Backtest::new(Rules { question: question.clone(), ..rules.clone() }, clock);
        for position in positions {
            backtest.advance(&rows[position]);
            calls.insert(position, backtest.call(&rows[position])?);
            progress();
        }
    }
    Ok(calls.into_values().collect())
}

/// A backtest one row at a time, for a caller that puts a relayer between writing and voting.
/// Rows come in checkpoint order: for each, [`Self::advance`] and then [`Self::call`].
pub struct Backtest {
    naturalist: Naturalist,
    clock: RowClock,
    trail: Trail,
    model: Option<Model>,
    entries: u64,
    /// Outcomes that are not known yet, by checkpoint and then by call.
    future: BTreeMap<(u64, u64), (Outcome, Transfer)>,
    /// The newest checkpoint's transfers, which join the trail once it is over.
    current: (u64, Vec<Transfer>),
}

impl Backtest {
    pub fn new(rules: Rules, clock: RowClock) -> Self {
        Self {
            naturalist: Naturalist::new(rules),
            clock,
            trail: Trail::default(),
            model: None,
            entries: 0,
            future: BTreeMap::new(),
            current: (0, Vec::new()),
        }
    }

    pub fn naturalist(&self) -> &Naturalist {
        &self.naturalist
    }

    pub fn apply(&mut self, record: &Record) {
        self.entries += 1;
        self.naturalist.apply(self.entries, record);
    }

    /// Learns the outcomes up to the row's checkpoint, and returns the notes written meanwhile.
    pub fn advance(&mut self, row: &Row) -> Vec<Note> {
        let mut written = Vec::new();
        while self.current.0 < row.checkpoint {
            let next =
                self.future.keys().next().map_or(row.checkpoint, |(checkpoint, _)| row.checkpoint.min(*checkpoint));
            self.enter(next);
            while let Some(due) = self.future.first_entry().filter(|due| due.key().0 <= next) {
                let (outcome, transfer) = due.remove();
                // A YES proves a move that the file may not list, of unknown size and recipient.
                if outcome.answer.moved() == Some(true)
                    && !self.current.1.iter().any(|known| known.sender == transfer.sender)
                {
                    self.current.1.push(Transfer { amount: 1, recipients: Vec::new(), ..transfer });
                }
                self.apply(&Record::Outcome(outcome));
            }
            for record in self.naturalist.notes_due(self.clock.time(next)) {
                self.apply(&record);
                if let Record::Written(note) = record {
                    written.push(note.note);
                }
            }
        }
        written
    }

    pub fn species(&self, row: &Row) -> Result<Species, Invalid> {
        let sighting = self.sighting(row)?;
        Ok(row.species.unwrap_or_else(|| self.naturalist.species(&sighting, Origin::Sighting, &self.trail)))
    }

    pub fn call(&mut self, row: &Row) -> Result<Arc<Call>, Invalid> {
        let due = self.naturalist.blend().model_due();
        if self.model.as_ref().map(Model::version) != due {
            self.model = due.map(|version| Model::fit(&self.naturalist.blend().training_set(version)));
        }
        let sighting = self.sighting(row)?;
        let ask = Ask {
            round_id: row.round_id.clone(),
            origin: Origin::Sighting,
            source: row.labels.stream,
            just_recalled: true,
            now: sighting.time,
            recorded: Some((row.species, row.seen_before)),
            sighting,
        };
        let call = Arc::new(self.naturalist.call(ask, &self.trail, self.model.as_ref()));
        self.apply(&Record::Call(call.clone()));
        self.current.1.retain(|known| known.sender != row.transfer.sender || !known.recipients.is_empty());
        self.current.1.push(row.transfer.clone());
        if let Some((answer, checkpoint)) = row.resolution {
            let outcome = Outcome {
                round_id: row.round_id.clone(),
                call_entry: self.entries,
                answer,
                checkpoint,
                time: self.clock.time(checkpoint),
                digest: String::new(),
                source: row.labels.stream,
            };
            self.future.insert(
                (checkpoint.max(row.checkpoint.saturating_add(1)), self.entries),
                (outcome, row.transfer.clone()),
            );
        }
        Ok(call)
    }

    fn sighting(&self, row: &Row) -> Result<Sighting, Invalid> {
        let sighting = row.sighting(&self.naturalist.rules().coins);
        let sighting = sighting.map_err(|cause| {
            Invalid::new(row.round_id.as_str(), format_args!("cannot be forecast: coin_type {cause}"))
        })?;
        Ok(Sighting { time: self.clock.time(row.checkpoint), ..sighting })
    }

    fn enter(&mut self, checkpoint: u64) {
        let (ended, transfers) = std::mem::replace(&mut self.current, (checkpoint, Vec::new()));
        self.trail.observe(ended, self.clock.time(ended), &transfers);
        self.trail.advance_to(self.clock.time(checkpoint));
    }
}
