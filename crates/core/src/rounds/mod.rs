//! Rounds: the question that each asks, its call, its outcome, and the ledger records that store them.

mod labels;
mod question;
mod record;
mod resolver;
mod round;

pub use labels::{ChainId, Freshness, Labels, Memory, Source};
pub use question::{Horizon, MoveRule, Question};
pub use record::{Batch, BotForecast, Job, JobState, Opened, Recalled, RecalledNote, Record, Refusal, Written};
pub use resolver::{OpenRound, Resolver};
pub use round::{Answer, Call, Origin, Outcome, Round, RoundId, Verdict};
