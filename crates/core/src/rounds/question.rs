//! What a round asks. Rounds and notes of different questions never mix.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    DAY, Invalid, MINUTE, Millis,
    chain::{CoinType, Transfer, amount},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Question {
    pub horizon: Horizon,
    pub rule: MoveRule,
}

/// How long the sender has to move, in checkpoint time: whole minutes, from one to a week.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Horizon(u32);

impl Horizon {
    pub fn from_minutes(minutes: u32) -> Result<Self, Invalid> {
        if (1..=7 * DAY / MINUTE).contains(&minutes.into()) {
            Ok(Self(minutes))
        } else {
            Err(Invalid::new(&minutes.to_string(), "is not a horizon: give 1 to 10080 minutes"))
        }
    }

    pub fn minutes(self) -> u32 {
        self.0
    }

    pub fn millis(self) -> Millis {
        Millis::from(self.0) * MINUTE
    }
}

impl Default for Horizon {
    fn default() -> Self {
        Self(15)
    }
}

/// Which transfers are moves: all of them, but for those under their coin's floor.
///
/// As text it is `any_transfer`, or `at_least:TYPE=RAW|TYPE=RAW`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MoveRule(BTreeMap<CoinType, u128>);

impl MoveRule {
    const ANY: &str = "any_transfer";

    pub fn with_floors(floors: impl IntoIterator<Item = (CoinType, u128)>) -> Self {
        Self(floors.into_iter().filter(|(_, floor)| *floor > 1).collect())
    }

    pub fn counts(&self, transfer: &Transfer) -> bool {
        self.0.get(&transfer.coin_type).is_none_or(|floor| transfer.amount >= *floor)
    }

    /// Stands for the rule in notes, which hold no address. `None` is any transfer.
    pub fn tag(&self) -> Option<u32> {
        (!self.0.is_empty()).then(|| xxhash_rust::xxh3::xxh3_64(self.to_string().as_bytes()) as u32)
    }
}

impl fmt::Display for MoveRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str(Self::ANY);
        }
        let floors: Vec<String> = self.0.iter().map(|(coin_type, floor)| format!("{coin_type}={floor}")).collect();
        write!(f, "at_least:{}", floors.join("|"))
    }
}

impl FromStr for MoveRule {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.eq_ignore_ascii_case(Self::ANY) {
            return Ok(Self::default());
        }
        let invalid = || Invalid::new(text, "is not a move rule: give any_transfer or at_least:TYPE=RAW");
        let floors = text.strip_prefix("at_least:").ok_or_else(invalid)?.split('|').map(|floor| {
            let (coin_type, least) = floor.split_once('=').ok_or_else(invalid)?;
            Ok((coin_type.parse()?, amount::parse_raw(least)?))
        });
        floors.collect::<Result<Vec<_>, Invalid>>().map(Self::with_floors)
    }
}
