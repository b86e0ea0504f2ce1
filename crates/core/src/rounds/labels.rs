//! Where a round's checkpoints and notes came from, which decides what it may count toward.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::Invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Labels {
    pub stream: Source,
    pub memory: Memory,
}

/// The stream that a checkpoint came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Source {
    Tatum,
    Public,
    Custom,
    Replay,
    Simulated,
}

impl Source {
    pub const ALL: [Self; 5] = [Self::Tatum, Self::Public, Self::Custom, Self::Replay, Self::Simulated];

    /// Whether the checkpoints are those of a live chain, whose clock is the wall's.
    pub fn is_real(self) -> bool {
        !matches!(self, Self::Replay | Self::Simulated)
    }
}

/// The memory that a call cited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Memory {
    Walrus,
    Local,
    None,
}

impl Memory {
    pub const ALL: [Self; 3] = [Self::Walrus, Self::Local, Self::None];
}

/// How current the notes behind a call were.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Freshness {
    Fresh,
    Cached,
    Unavailable,
}

/// A chain's identity, as its nodes report it.
#[derive(Clone, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[display("{}", _0.escape_debug())]
pub struct ChainId(pub String);

impl ChainId {
    pub const MAINNET: &str = "4btiuiMPvEENsttpZC7CZ53DruC3MAgfznDbASZ7DR6S";
    pub const SIMULATED_PREFIX: &str = "rimba-simulated-";
    pub const REPLAY_PREFIX: &str = "rimba-replay-";

    pub fn is_mainnet(&self) -> bool {
        self.0 == Self::MAINNET
    }

    /// The label of this chain's checkpoints when they come from an endpoint of the given kind.
    /// The id wins, so that no URL makes a stand-in or a test network count as mainnet.
    pub fn source(&self, endpoint: Source) -> Source {
        if self.0.starts_with(Self::SIMULATED_PREFIX) {
            Source::Simulated
        } else if self.0.starts_with(Self::REPLAY_PREFIX) {
            Source::Replay
        } else if self.is_mainnet() {
            endpoint
        } else {
            Source::Custom
        }
    }

    /// The Walrus namespace for this chain's notes. Only mainnet gets the configured one itself.
    pub fn namespace(&self, configured: &str) -> String {
        if self.is_mainnet() { configured.to_owned() } else { format!("{configured}.{self}") }
    }
}

fn parse<T: Copy>(text: &str, all: &[T], name: fn(&T) -> &'static str) -> Result<T, Invalid> {
    // The original marks its development labels with a suffix.
    let lower = text.trim().to_ascii_lowercase();
    let word = lower.strip_suffix("-dev").unwrap_or(&lower);
    all.iter().copied().find(|label| name(label) == word).ok_or_else(|| {
        let names: Vec<&str> = all.iter().map(name).collect();
        Invalid::new(text, format_args!("is not one of {}", names.join(", ")))
    })
}

impl FromStr for Source {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse(text, &Self::ALL, Self::into_str)
    }
}

impl FromStr for Memory {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse(text, &Self::ALL, Self::into_str)
    }
}
