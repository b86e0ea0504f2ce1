//! Rounds: the question that each asks, its call, its outcome, and the ledger records that store them.

pub mod entrant;
mod eras;
mod grader;
mod labels;
mod outlook;
mod question;
mod record;
mod resolver;
mod round;

pub use entrant::Entrant;
pub use eras::Eras;
pub(crate) use grader::Opening;
pub use grader::{Grader, OnChange, Watched};
pub use labels::{ChainId, Freshness, Labels, Memory, Source};
pub use outlook::{Chance, Event, Grades, Outlook};
pub use question::{Horizon, MoveRule, Question};
pub use record::{
    Batch, BotForecast, Job, JobState, Opened, Recalled, RecalledNote, Record, Refusal, Thresholds, Written,
};
pub use resolver::{OpenRound, Resolver};
pub use round::{Answer, Call, Move, Origin, Outcome, Round, RoundId, Verdict};
