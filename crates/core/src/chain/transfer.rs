//! Transfers, and the large ones: sightings.

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    chain::{Address, Coin, CoinType, Coins},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    /// The transaction's digest. Empty for a transfer that a bot only described.
    pub digest: String,
    /// The payer, who need not be the signer.
    pub sender: Address,
    pub coin_type: CoinType,
    /// Base units.
    pub amount: u128,
    /// Largest gain first; ties go by address.
    pub recipients: Vec<Address>,
    /// Each recipient's own gain. Empty for a described transfer, and in the oldest ledgers.
    pub gains: Vec<u128>,
}

impl Transfer {
    /// Whether `recorded` is a record of this transfer, by this release or by one that kept no gains.
    pub fn is_recorded_as(&self, recorded: &Self) -> bool {
        self == recorded || Self { gains: Vec::new(), ..self.clone() } == *recorded
    }

    /// In dollars, to the cent, at this price for one base unit.
    pub fn worth(&self, price: f64) -> f64 {
        (price * self.amount as f64 * 100.0).round() / 100.0
    }

    /// What each recipient got, where that is known. A lone recipient got at least the whole amount.
    pub fn shares(&self) -> impl Iterator<Item = (&Address, Option<u128>)> + Clone {
        let whole = (self.recipients.len() == 1).then_some(self.amount);
        self.recipients
            .iter()
            .enumerate()
            .map(move |(position, recipient)| (recipient, self.gains.get(position).copied().or(whole)))
    }
}

/// A transfer that a call is about, with its place on the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub transfer: Transfer,
    pub coin: Coin,
    pub checkpoint: u64,
    pub time: Millis,
}

/// Which of one transaction's transfers is its sighting: of those at or above their threshold,
/// the largest multiple of it, and the first on a tie.
pub fn sighted<'a>(transfers: &[Transfer], coins: &'a Coins) -> Option<(usize, &'a Coin)> {
    let large = transfers.iter().enumerate().filter_map(|(position, transfer)| {
        let coin = coins.get(&transfer.coin_type).filter(|coin| transfer.amount >= coin.threshold)?;
        Some((position, coin, coin.multiple(transfer.amount)))
    });
    large.rev().max_by(|a, b| a.2.total_cmp(&b.2)).map(|(position, coin, _)| (position, coin))
}
