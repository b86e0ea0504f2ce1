//! A round: a call, frozen when it is made, and the outcome that the chain gives it.

use std::sync::Arc;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{
    Millis,
    chain::{Coin, Coins, Reading, Sighting, Transfer},
    forecast::{Baselines, Blended, Forecaster, Forecasts, Probability},
    memory::{Species, Vote},
    rounds::{Chance, Freshness, Grades, Labels, Outlook, Question, Source},
    wallets::Roles,
};

/// A sighting's is its transaction digest. A hypothetical call's is empty.
#[derive(Clone, Debug, Default, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[display("{}", _0.escape_debug())]
pub struct RoundId(Arc<str>);

impl RoundId {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// The same caller and request id always name the same round.
    pub fn tracked(caller: &str, request_id: &str) -> Self {
        let named = format!("{}:{caller}{request_id}", caller.len());
        Self::new(&format!("track-{:032x}", xxhash_rust::xxh3::xxh3_128(named.as_bytes())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A fixed-size key for indexes, the same in every process and release.
    pub fn fingerprint(&self) -> [u8; 16] {
        xxhash_rust::xxh3::xxh3_128(self.0.as_bytes()).to_le_bytes()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Sighting,
    /// A bot's own transfer, graded by the chain. It teaches no forecaster.
    Tracked,
    Hypothetical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Yes,
    No,
    Abstain,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub round_id: RoundId,
    pub origin: Origin,
    pub sighting: Sighting,
    /// An estimate to the cent, if the coin had a price.
    pub usd_value: Option<f64>,
    /// The time of the newest swap behind that. `None` for a fixed price.
    pub priced_at: Option<Millis>,
    pub reading: Reading,
    pub question: Question,
    pub species: Species,
    pub seen_before: bool,
    /// See [`crate::wallets::Routine`].
    pub routine: bool,
    /// See [`crate::wallets::Floods`].
    pub flood: bool,
    /// Whether its largest recipient was a hub, by what was learned or by the names of that time.
    pub to_hub: bool,
    /// The blend's is always among them.
    pub forecasts: Forecasts,
    pub outlook: Outlook,
    pub blend: Blended,
    pub baselines: Baselines,
    pub vote: Vote,
    pub labels: Labels,
    pub freshness: Freshness,
    /// By the wall clock, or by a simulated or replayed chain's own.
    pub written_at: Millis,
    pub late: bool,
    /// Made from the past that a new store read at its first start. Such a call is also late.
    pub from_history: bool,
    pub history_complete: bool,
}

impl Call {
    pub fn deadline(&self) -> Millis {
        self.sighting.time.saturating_add(self.question.horizon.millis())
    }

    /// Whether the forecasters and the notes learn from its round.
    pub fn teaches(&self) -> bool {
        self.origin == Origin::Sighting && !self.flood
    }

    /// Its stored value, or else that at its coin's fixed price.
    pub fn dollars(&self, coins: &Coins) -> Option<f64> {
        let transfer = &self.sighting.transfer;
        self.usd_value.or_else(|| Some(transfer.worth(coins.fixed_price(&transfer.coin_type)?)))
    }

    /// The call's own probability, which is the blend's.
    pub fn probability(&self) -> f64 {
        self.forecasts.probability(Forecaster::Blend).map_or(0.5, Probability::get)
    }

    /// One forecaster's probability of one chance, if it gave one.
    pub fn chance(&self, chance: Chance, forecaster: Forecaster) -> Option<f64> {
        match chance {
            Chance::Main => self.forecasts.probability(forecaster).map(Probability::get),
            _ => self.outlook.get(chance, forecaster),
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self.probability() {
            _ if self.forecasts.get(Forecaster::Blend).is_none_or(|blend| blend.abstains) => Verdict::Abstain,
            0.5.. => Verdict::Yes,
            _ => Verdict::No,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Answer {
    Yes,
    No,
    /// A gap hid part of the window.
    Void,
}

impl Answer {
    /// `None` for a void round, which is neither scored nor learned from.
    pub fn moved(self) -> Option<bool> {
        (self != Self::Void).then_some(self == Self::Yes)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub round_id: RoundId,
    /// The number of the ledger entry that holds the call.
    pub call_entry: u64,
    pub answer: Answer,
    /// For a void round, the first checkpoint of the gap.
    pub checkpoint: u64,
    /// For a void round, the time of the last checkpoint before the gap.
    pub time: Millis,
    /// The move's transaction. Empty unless the answer is yes.
    pub digest: String,
    /// The move itself. The oldest outcomes have only its digest.
    pub moved_by: Option<Arc<Move>>,
    pub source: Source,
    /// That of the checkpoint that decided it.
    pub reading: Reading,
}

/// The transfer that made a round a YES.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub transfer: Transfer,
    /// `None` for a coin that is not watched, whose symbol and decimals are not known.
    pub coin: Option<Coin>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    pub call: Arc<Call>,
    pub outcome: Option<Outcome>,
    pub grades: Grades,
    /// Empty until they are looked up in a [`crate::wallets::Book`].
    pub roles: Roles,
    /// Its sender began a flood within the hour after it. Only the later rounds can show that.
    pub led_to_flood: bool,
}

impl Round {
    /// With the grades that the outcome alone gives. The others take a [`super::Grader`].
    pub fn new(call: Arc<Call>, outcome: Option<Outcome>) -> Self {
        let grades =
            outcome.as_ref().map(|outcome| Grades::of_outcome(call.sighting.time, call.question.horizon, outcome));
        Self { call, outcome, grades: grades.unwrap_or_default(), roles: Roles::default(), led_to_flood: false }
    }
}
