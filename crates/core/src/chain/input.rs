//! The entries of the sightings stream: the one order in which the naturalist learns anything.

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    chain::{Coin, Coins, Reading, Sighting, Swap, Transfer, transfer},
    forecast::Probability,
    rounds::{ChainId, Entrant, RoundId, Source},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Checkpoint(Checkpoint),
    Gap(Gap),
    Request(Request),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub chain_id: ChainId,
    pub number: u64,
    pub digest: String,
    pub time: Millis,
    pub source: Source,
    /// The time of the newest checkpoint that the node had streamed when this one was written.
    pub node_time: Millis,
    /// Set when it is part of the past that a new store reads at its first start.
    pub history: Option<History>,
    pub reading: Reading,
    /// The [`Coins::fingerprint`] that its sightings were picked by, or 0 if that is not known.
    pub thresholds: u64,
    /// In the chain's order.
    pub sightings: Vec<Sighting>,
    /// The transfers that are not sightings, in the chain's order.
    pub others: Vec<Transfer>,
    pub swaps: Vec<Swap>,
}

impl Checkpoint {
    /// A checkpoint with no digest and no transfers yet.
    pub fn empty(chain_id: ChainId, number: u64, time: Millis, source: Source) -> Self {
        let (digest, reading, thresholds, sightings, others, swaps) = Default::default();
        Self {
            chain_id,
            number,
            digest,
            time,
            source,
            node_time: time,
            history: None,
            reading,
            thresholds,
            sightings,
            others,
            swaps,
        }
    }

    /// Adds one transaction's transfers, of which at most one is a sighting.
    pub fn add_transaction(&mut self, mut transfers: Vec<Transfer>, coins: &Coins) {
        if let Some((position, coin)) = transfer::sighted(&transfers, coins) {
            let transfer = transfers.remove(position);
            self.sightings.push(Sighting { transfer, coin: coin.clone(), checkpoint: self.number, time: self.time });
        }
        self.others.append(&mut transfers);
    }

    pub fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.sightings.iter().map(|sighting| &sighting.transfer).chain(&self.others)
    }

    pub fn tip(&self) -> Tip {
        Tip { checkpoint: self.number, time: self.time, source: self.source }
    }
}

/// The checkpoints that a new store reads from the chain's past, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History {
    pub first: u64,
    pub last: u64,
}

/// The newest checkpoint that someone has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    pub checkpoint: u64,
    pub time: Millis,
    pub source: Source,
}

/// Checkpoints that could not be read, both ends included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub chain_id: ChainId,
    pub first: u64,
    pub last: u64,
    pub reason: String,
}

/// A bot's request to write to the ledger.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// Random, and never zero. The ledger entry that answers the request repeats it.
    pub ticket: u64,
    /// By the wall clock of the replica that took it.
    pub received_at: Millis,
    pub round_id: RoundId,
    pub action: BotAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BotAction {
    Track { transfer: Transfer, coin: Coin },
    Forecast { entrant: Entrant, probability: Probability },
}
