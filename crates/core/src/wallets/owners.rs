//! Who is who, learned from sightings.
//!
//! An exchange gives each customer a deposit address, and sweeps it into a hub minutes later. Knowing both, one
//! can tell a deposit from the exchange's own plumbing.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{
    Directory,
    table::{BoundedTable, filling, key},
};
use crate::{DAY, Millis, SECOND, chain::Transfer};

/// A hub was the largest recipient of this many different senders within this time.
const HUB_SENDERS: usize = 10;
const HUB_SPAN: Millis = 7 * DAY;
/// A payment passes a receipt on if they differ by at most one part in this many.
const PASS_PARTS: u64 = 50;
/// How many of a wallet's newest receipts are matched one by one.
const RECEIPTS: usize = 8;

/// What a payment to one payee is. The first that fits. The API has each name after `MOVEMENT_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Movement {
    /// From a hub to its own owner, or between addresses that the list gives one name.
    Internal,
    BetweenHubs,
    /// A deposit address pays its owner money that was counted when it came in.
    Sweep,
    /// To a hub or a deposit address.
    Deposit,
    /// From a hub.
    Withdrawal,
    Other,
}

impl Movement {
    pub const ALL: [Self; 6] =
        [Self::Internal, Self::BetweenHubs, Self::Sweep, Self::Deposit, Self::Withdrawal, Self::Other];

    /// Whether no holder's money enters or leaves an owner by it.
    pub fn is_plumbing(self) -> bool {
        matches!(self, Self::Internal | Self::BetweenHubs | Self::Sweep)
    }
}

/// A wallet and its hub, as fingerprints. A hub is its own hub, and a wallet with no role has 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Party {
    pub wallet: u64,
    pub hub: u64,
}

impl Party {
    pub fn is_hub(self) -> bool {
        self.hub == self.wallet
    }

    pub fn is_deposit_address(self) -> bool {
        self.hub != 0 && !self.is_hub()
    }
}

/// The parties of one transfer, by the sightings before it.
pub(super) struct Placed {
    pub payer: Party,
    pub payees: Vec<(Party, Movement)>,
    /// The number of the round whose money it passes on.
    pub source: Option<u32>,
}

/// Whom a wallet has paid in sightings.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spending {
    /// Its one payee, or 0 once it has paid another owner too.
    only: u64,
    pub sightings: u32,
    pub to_hubs: u32,
    pub passed_on: u32,
}

/// What one wallet holds of one coin.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Funds {
    /// Since it last paid in the coin, newest first: each amount with its round, and the sum of them all.
    receipts: [(u64, u32); RECEIPTS],
    sum: u64,
    /// Deposits that were counted here, and are not swept yet.
    unswept: u64,
}

/// A fold of sightings. Each table holds at least the 28,672 wallets written last, and all three take at most 19 MB.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Owners {
    /// For a largest recipient, its newest different senders, newest first: part of a fingerprint, and the second.
    senders: BoundedTable<[(u32, u32); HUB_SENDERS], { filling(15) }>,
    spending: BoundedTable<Spending, { filling(15) }>,
    funds: BoundedTable<Funds, { filling(15) }>,
}

impl Owners {
    /// How many different senders have lately paid it most, counting no further than a hub needs.
    pub fn senders(&self, wallet: u64, time: Millis) -> usize {
        let is_recent = |(_, second): &&(u32, u32)| *second > 0 && time - Millis::from(*second) * SECOND <= HUB_SPAN;
        self.senders.get(wallet).map_or(0, |senders| senders.iter().take_while(is_recent).count())
    }

    pub fn spending(&self, wallet: u64) -> Spending {
        self.spending.get(wallet).copied().unwrap_or_default()
    }

    fn is_hub(&self, wallet: u64, time: Millis, names: &Directory) -> bool {
        names.is_exchange(wallet) || self.senders(wallet, time) == HUB_SENDERS
    }

    /// An address that the list names is nobody's deposit address: a name beats an inference.
    pub fn party(&self, wallet: u64, time: Millis, names: &Directory) -> Party {
        if self.is_hub(wallet, time, names) {
            return Party { wallet, hub: wallet };
        }
        let Spending { only, passed_on, .. } = self.spending(wallet);
        let is_deposit_address = passed_on > 0 && names.get(wallet).is_none() && self.is_hub(only, time, names);
        Party { wallet, hub: if is_deposit_address { only } else { 0 } }
    }

    /// The round whose money a transfer passes on.
    pub fn source(&self, transfer: &Transfer) -> Option<u32> {
        let (funds, amount) =
            (self.funds.get(purse(transfer.sender.fingerprint(), transfer))?, narrow(transfer.amount));
        let is_near = |received: u64| received > 0 && received.abs_diff(amount) <= received / PASS_PARTS;
        let all = (funds.sum, funds.receipts[0].1);
        funds.receipts.into_iter().chain([all]).find(|(received, _)| is_near(*received)).map(|(_, round)| round)
    }

    pub(super) fn place(&self, transfer: &Transfer, time: Millis, names: &Directory) -> Placed {
        let payer = self.party(transfer.sender.fingerprint(), time, names);
        let unswept = self.unswept(payer.wallet, transfer);
        let payee = |(wallet, share): (u64, u64)| {
            let payee = self.party(wallet, time, names);
            let is_own = payer.hub != 0 && (payer.hub == payee.hub || names.are_one(payer.hub, payee.hub));
            let movement = match (payer.is_hub(), payee.is_hub()) {
                (from_hub, _) if (from_hub && is_own) || names.are_one(payer.wallet, wallet) => Movement::Internal,
                (true, true) => Movement::BetweenHubs,
                _ if is_own && unswept >= share.div_ceil(2).max(1) => Movement::Sweep,
                _ if payee.hub != 0 => Movement::Deposit,
                (true, _) => Movement::Withdrawal,
                _ => Movement::Other,
            };
            (payee, movement)
        };
        Placed { payer, payees: shares(transfer).map(payee).collect(), source: self.source(transfer) }
    }

    /// Takes in a sighting, which has this round's number, as [`Self::place`] saw it.
    pub(super) fn learn(&mut self, transfer: &Transfer, time: Millis, round: u32, placed: &Placed, names: &Directory) {
        let Some((largest, _)) = placed.payees.first() else { return };
        let (payer, senders) = (placed.payer.wallet, self.senders.write(largest.wallet));
        let known = senders.iter().position(|(sender, _)| *sender == payer as u32).unwrap_or(HUB_SENDERS - 1);
        senders[..=known].rotate_right(1);
        senders[0] = (payer as u32, (time / SECOND).max(1) as u32);

        let spending = self.spending.write(payer);
        *spending = Spending {
            only: if spending.sightings == 0 { largest.wallet } else { spending.only },
            sightings: spending.sightings.saturating_add(1),
            to_hubs: spending.to_hubs.saturating_add(largest.is_hub().into()),
            passed_on: spending.passed_on.saturating_add(placed.source.is_some().into()),
        };

        let funds = self.funds.write(purse(payer, transfer));
        *funds = Funds { unswept: funds.unswept, ..Funds::default() };
        // The smallest payees of an airdrop would push out the wallets that matter.
        for ((_, share), (payee, _)) in shares(transfer).zip(&placed.payees).take(MOST_PAYEES) {
            let funds = self.funds.write(purse(payee.wallet, transfer));
            funds.receipts.rotate_right(1);
            (funds.receipts[0], funds.sum) = ((share, round), funds.sum.saturating_add(share));
        }
        self.account(transfer, placed, names);
    }

    /// The part of [`Self::learn`] that keeps money from being counted twice. It makes no role and no source, so
    /// a flood goes through it too.
    pub(super) fn account(&mut self, transfer: &Transfer, placed: &Placed, names: &Directory) {
        let (payer, only) = (placed.payer.wallet, self.spending(placed.payer.wallet).only);
        let is_loyal = placed.payees.iter().all(|(payee, _)| payee.wallet == only || names.are_one(payee.wallet, only));
        if only != 0 && !is_loyal {
            self.spending.write(payer).only = 0;
        }
        if self.unswept(payer, transfer) > 0 {
            let funds = self.funds.write(purse(payer, transfer));
            funds.unswept = funds.unswept.saturating_sub(narrow(transfer.amount));
        }
        for ((_, share), (payee, movement)) in shares(transfer).zip(&placed.payees).take(MOST_PAYEES) {
            // Money that an owner puts into its own deposit address is no new deposit when it comes back.
            if payee.is_deposit_address() && *movement != Movement::Other {
                let funds = self.funds.write(purse(payee.wallet, transfer));
                funds.unswept = funds.unswept.saturating_add(share);
            }
        }
    }

    fn unswept(&self, wallet: u64, transfer: &Transfer) -> u64 {
        self.funds.get(purse(wallet, transfer)).map_or(0, |funds| funds.unswept)
    }
}

/// The payees of one transfer whose receipts are remembered.
const MOST_PAYEES: usize = 100;

fn purse(wallet: u64, transfer: &Transfer) -> u64 {
    key([wallet, transfer.coin_type.fingerprint(), 0, 0])
}

/// Each payee with what it got, or 0 if that is not known.
fn shares(transfer: &Transfer) -> impl Iterator<Item = (u64, u64)> {
    transfer.shares().map(|(payee, share)| (payee.fingerprint(), share.map_or(0, narrow)))
}

/// No coin on Sui has more base units than 64 bits hold. Only a described transfer can claim more.
pub fn narrow(amount: u128) -> u64 {
    amount.try_into().unwrap_or(u64::MAX)
}
