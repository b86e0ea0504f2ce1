//! Reads a transaction's transfers from its net balance changes.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::chain::{Address, CoinType, Transfer};

/// A payment of at most one part in this many, out of what went into a swap or a contract, is a fee.
pub(super) const FEE_PARTS: u128 = 20;

/// One owner's net change in one coin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BalanceChange {
    pub owner: Address,
    pub coin_type: CoinType,
    pub amount: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gas {
    /// The signer, or a sponsor.
    pub payer: Address,
    /// MIST, less the storage rebate, which may be the greater.
    pub net: i128,
}

/// What a successful transaction did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effects {
    pub digest: String,
    pub signer: Address,
    pub changes: Vec<BalanceChange>,
    /// `None` if the node did not say.
    pub gas: Option<Gas>,
}

impl Effects {
    /// The changes as they would be if gas were free.
    pub(super) fn without_gas(&self) -> Vec<BalanceChange> {
        let mut changes = self.changes.clone();
        if let Some(Gas { payer, net }) = self.gas {
            match changes.iter_mut().find(|change| change.owner == payer && change.coin_type.is_sui()) {
                Some(change) => change.amount = change.amount.saturating_add(net),
                None => {
                    let coin_type = CoinType::from_canonical(CoinType::SUI);
                    changes.push(BalanceChange { owner: payer, coin_type, amount: net });
                }
            }
        }
        changes.retain(|change| change.amount != 0);
        changes
    }
}

/// The rules by which transactions have been read. Each round says which one made it, and `verify` checks the
/// round by that one, so a released reading is never changed or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reading {
    /// Only the signer pays, and its gas counts as money moved.
    Signer = 1,
    /// The same, but a refund of storage does not lessen the amount.
    SignerWithRefund = 2,
    /// Whoever lost most pays. Gas and fees are no transfers.
    #[default]
    Payer = 3,
}

impl Reading {
    pub const ALL: [Self; 3] = [Self::Signer, Self::SignerWithRefund, Self::Payer];

    /// That of a transfer which was stored with no word of its reading. Gains came with the second.
    pub fn of_unmarked(transfer: Option<&Transfer>) -> Self {
        if transfer.is_some_and(|transfer| !transfer.gains.is_empty()) { Self::SignerWithRefund } else { Self::Signer }
    }

    /// At most one for each coin, in the order of their types.
    pub fn transfers(self, effects: &Effects) -> Vec<Transfer> {
        if effects.signer == Address::ZERO {
            return Vec::new();
        }
        let mut found = match self {
            Self::Signer => by_signer(effects, 0),
            Self::SignerWithRefund => {
                let own = effects.gas.filter(|gas| gas.payer == effects.signer);
                by_signer(effects, own.map_or(0, |gas| gas.net.min(0).unsigned_abs()))
            }
            Self::Payer => by_payer(effects),
        };
        found.sort_by(|a, b| a.coin_type.cmp(&b.coin_type));
        found
    }
}

fn by_payer(effects: &Effects) -> Vec<Transfer> {
    let changes = effects.without_gas();
    let mut losses: Vec<&BalanceChange> = changes.iter().filter(|change| change.amount < 0).collect();
    losses.sort_by_key(|loss| (&loss.coin_type, loss.amount, loss.owner != effects.signer, loss.owner));
    losses.dedup_by_key(|loss| &loss.coin_type);
    let paid = |loss: &BalanceChange| {
        let lost = loss.amount.unsigned_abs();
        // Gas that is not known could be all the rest of a loss in SUI.
        let is_exact = effects.gas.is_some() || !loss.coin_type.is_sui();
        payment(&effects.digest, loss, lost, &changes).filter(|paid| !is_exact || paid.amount > lost / FEE_PARTS)
    };
    losses.into_iter().filter_map(paid).collect()
}

/// `refund` is the MIST that is added to the signer's loss in SUI.
fn by_signer(effects: &Effects, refund: u128) -> Vec<Transfer> {
    let losses = effects.changes.iter().filter(|change| change.owner == effects.signer && change.amount < 0);
    let paid = |loss: &BalanceChange| {
        let lost = loss.amount.unsigned_abs().saturating_add(if loss.coin_type.is_sui() { refund } else { 0 });
        payment(&effects.digest, loss, lost, &effects.changes)
    };
    losses.filter_map(paid).collect()
}

/// What went to those who gained in the coin of a loss: the smaller of their gain and `lost`.
fn payment(digest: &str, loss: &BalanceChange, lost: u128, changes: &[BalanceChange]) -> Option<Transfer> {
    let mut gains: Vec<&BalanceChange> = changes
        .iter()
        .filter(|change| change.amount > 0 && change.owner != loss.owner && change.coin_type == loss.coin_type)
        .collect();
    gains.sort_by_key(|gain| (Reverse(gain.amount), gain.owner));
    let gained = gains.iter().map(|gain| gain.amount.unsigned_abs()).reduce(u128::saturating_add)?;
    Some(Transfer {
        digest: digest.to_owned(),
        sender: loss.owner,
        coin_type: loss.coin_type.clone(),
        amount: gained.min(lost),
        recipients: gains.iter().map(|gain| gain.owner).collect(),
        gains: gains.iter().map(|gain| gain.amount.unsigned_abs()).collect(),
    })
}
