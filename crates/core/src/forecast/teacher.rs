//! Feeds the ledger to the wallets' history and to each question's learner. The naturalist and the
//! audit both fold the ledger with it, so they learn the same things in the same order.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    chain::Tip,
    forecast::{ChanceGroups, Learner},
    rounds::{Call, Chance, Grader, Grades, Origin, Question, Record, Watched},
    wallets::{Floods, WalletHistory},
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Teacher {
    pub history: WalletHistory,
    pub floods: Floods,
    grader: Grader<(Arc<Call>, ChanceGroups)>,
    /// The entries of the calls that a flood's call has followed, for at least as long as they await an answer.
    taken_back: BTreeSet<u64>,
}

/// Finds the learner of a question, if that question is being learned.
pub trait Learners {
    fn of(&mut self, question: &Question) -> Option<&mut Learner>;
    /// Has each of them take back the round whose call is at this entry.
    fn take_back(&mut self, entry: u64);
}

impl Teacher {
    /// Takes in a ledger entry. `resolved` is the call that an outcome is for, and `finished` the
    /// newest checkpoint that the entry's writer had finished. `graded` hears of each round whose
    /// grades have changed.
    pub fn apply(
        &mut self,
        entry: u64,
        record: &Record,
        finished: Option<Tip>,
        resolved: Option<&Call>,
        learners: &mut impl Learners,
        mut graded: impl FnMut(&Call, Grades),
    ) {
        let keep = |call: &Arc<Call>| (call.clone(), ChanceGroups::new(&call.sighting, call.species, &self.history));
        let changed = &mut |round: &Watched<(Arc<Call>, ChanceGroups)>, answered: Option<Chance>| {
            let (call, groups) = &round.kept;
            graded(call, round.grades);
            if let Some(answered) = answered.filter(|_| call.teaches() && !self.taken_back.contains(&round.entry))
                && let Some(learner) = learners.of(&call.question)
            {
                learner.graded(round.entry, call, groups, round.grades, answered);
            }
        };
        self.grader.apply(entry, record, finished, keep, changed);
        match (record, resolved) {
            (Record::Call(call), _) if call.origin == Origin::Sighting => {
                self.history.called(call);
                let lead_up =
                    self.floods.sighted(&call.sighting.transfer.sender, call.sighting.time, entry, call.flood);
                if call.flood {
                    self.take_back(lead_up, learners);
                } else if let Some(learner) = learners.of(&call.question) {
                    learner.called(call);
                }
            }
            (Record::Outcome(outcome), Some(call)) if self.teaches(outcome.call_entry, call) => {
                if let Some((learner, moved)) = learners.of(&call.question).zip(outcome.answer.moved()) {
                    learner.resolved(outcome.call_entry, call, moved, outcome.time, &self.history);
                }
            }
            _ => {}
        }
    }

    /// Whether the answers of the round with this call, at this entry, are still learned from.
    pub fn teaches(&self, entry: u64, call: &Call) -> bool {
        call.teaches() && !self.taken_back.contains(&entry)
    }

    /// The rounds that led up to a sender's flood teach nothing more, and leave the rates that all wallets share.
    fn take_back(&mut self, lead_up: Vec<u64>, learners: &mut impl Learners) {
        while self.taken_back.first().is_some_and(|oldest| self.grader.get(*oldest).is_none()) {
            self.taken_back.pop_first();
        }
        for entry in lead_up {
            self.taken_back.insert(entry);
            learners.take_back(entry);
        }
    }
}
