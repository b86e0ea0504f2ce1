//! The entries of the ledger. Everything that a service knows is a fold over them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    chain::Gap,
    forecast::{Probability, Starter},
    memory::{Note, NoteId, Species},
    rounds::{Call, ChainId, Entrant, Outcome, RoundId},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// The first entry of every ledger.
    Opened(Opened),
    Call(Arc<Call>),
    Outcome(Outcome),
    Gap(Gap),
    Written(Written),
    Recalled(Recalled),
    /// Recorded before the batch is sent, so that a retry repeats it exactly.
    Batch(Batch),
    Jobs(Vec<Job>),
    Forecast(BotForecast),
    Refused(Refusal),
    Thresholds(Thresholds),
    /// Prices by their coin's fingerprint, which must outlast the checkpoints of the swaps behind them.
    Quotes(Vec<(u64, crate::chain::Quote)>),
    /// Only records how far the naturalist has read.
    Mark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub chain_id: ChainId,
    /// Random. It makes this ledger's cursors and note ids its own.
    pub nonce: u64,
    /// Those of its first checkpoint, or 0 if that did not say.
    pub thresholds: u64,
    /// The ledger keeps its starter, so that a release which ships another can still verify it.
    pub starter: Option<Arc<Starter>>,
}

/// The next checkpoint was read with other coins or thresholds, so "a sighting" means something else from here on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    pub fingerprint: u64,
    /// False if the earlier ones were not known, as in an upgraded ledger.
    pub changed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    pub note: Note,
    /// Checkpoint time.
    pub time: Millis,
    /// Whether it is queued for Walrus. A local note is stored as soon as it is written.
    pub for_walrus: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recalled {
    pub species: Species,
    /// Checkpoint time.
    pub time: Millis,
    /// Only the notes that were new.
    pub notes: Vec<RecalledNote>,
    /// Walrus's distances. The ledger holds them only when they decide the vote.
    pub embeddings: Vec<(NoteId, f32)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecalledNote {
    pub note: Note,
    pub blob_id: String,
    /// When Walrus indexed it, if it said.
    pub created_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub key: String,
    pub note_ids: Vec<NoteId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub note_id: NoteId,
    pub state: JobState,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobState {
    Accepted {
        job_id: String,
    },
    Done {
        blob_id: String,
    },
    /// The error is the relayer's text.
    Failed {
        error: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct BotForecast {
    pub round_id: RoundId,
    pub entrant: Entrant,
    pub probability: Probability,
}

/// Why a bot's request changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    UnknownRound,
    /// The round is resolved, or its time for forecasts is over.
    Late,
    /// The bot has a forecast on this round already, or the request id was tracked before.
    Repeated,
    TooManyBots,
    /// There is no checkpoint to start from: none yet, or none since a gap.
    NoCheckpoint,
    NotASighting,
}
