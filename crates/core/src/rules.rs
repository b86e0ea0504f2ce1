//! Every setting that a forecast depends on.

use serde::{Deserialize, Serialize};

use crate::{
    Millis, SECOND,
    chain::Coins,
    forecast::Baselines,
    memory::{VoteRule, WriterRule},
    rounds::Question,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub question: Question,
    pub coins: Coins,
    pub baselines: Baselines,
    pub vote: VoteRule,
    pub writer: WriterRule,
    /// A call written longer than this after its checkpoint is late.
    pub late_after: Millis,
    /// Whether notes go to Walrus, and vote only once recall has returned them.
    pub walrus: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            question: Question::default(),
            coins: Coins::default(),
            baselines: Baselines::default(),
            vote: VoteRule::default(),
            writer: WriterRule::default(),
            late_after: 60 * SECOND,
            walrus: false,
        }
    }
}
