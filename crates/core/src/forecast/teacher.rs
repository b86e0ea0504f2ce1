//! Feeds the ledger to the wallets' history and to each question's learner. The naturalist and the
//! audit both fold the ledger with it, so they learn the same things in the same order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    chain::Tip,
    forecast::{ChanceGroups, Learner},
    rounds::{Call, Grader, Grades, Origin, Question, Record, Watched},
    wallets::WalletHistory,
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Teacher {
    pub history: WalletHistory,
    grader: Grader<(Arc<Call>, ChanceGroups)>,
}

/// Finds the learner of a question, if that question is being learned.
pub trait Learners {
    fn of(&mut self, question: &Question) -> Option<&mut Learner>;
}

impl Teacher {
    /// Takes in a ledger entry. `resolved` is the call that an outcome is for, and `finished` the
    /// newest checkpoint that the entry's writer had finished. `graded` hears of each round whose
    /// grades have changed.
    pub fn apply(
        &mut self,
        (entry, record, finished): (u64, &Record, Option<Tip>),
        resolved: Option<&Call>,
        learners: &mut impl Learners,
        mut graded: impl FnMut(&Call, Grades),
    ) {
        let teaches = |call: &&Call| call.teaches();
        let keep = |call: &Arc<Call>| (call.clone(), ChanceGroups::new(&call.sighting, call.species, &self.history));
        self.grader.apply(
            entry,
            record,
            finished,
            keep,
            &mut |round: &Watched<(Arc<Call>, ChanceGroups)>, answered| {
                let (call, groups) = &round.kept;
                graded(call, round.grades);
                if let Some(answered) = answered.filter(|_| teaches(&&**call))
                    && let Some(learner) = learners.of(&call.question)
                {
                    learner.graded(call, groups, round.grades, answered);
                }
            },
        );
        match (record, resolved.filter(teaches)) {
            (Record::Call(call), _) if call.origin == Origin::Sighting => {
                self.history.called(call);
                learners
                    .of(&call.question)
                    .filter(|_| call.teaches())
                    .into_iter()
                    .for_each(|learner| learner.called(call));
            }
            (Record::Outcome(outcome), Some(call)) => {
                if let Some((learner, moved)) = learners.of(&call.question).zip(outcome.answer.moved()) {
                    learner.resolved(call, moved, outcome.time, &self.history);
                }
            }
            _ => {}
        }
    }
}
