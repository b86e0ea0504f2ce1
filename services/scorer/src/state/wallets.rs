//! Who paid whom. Each wallet has a number, and its rounds are linked from the newest back, so
//! that a question about one wallet reads only that wallet's rounds.

use std::num::NonZeroU32;

use hashbrown::HashTable;
use rimba_core::{
    chain::{Address, Transfer},
    wallets::narrow,
};
use serde::{Deserialize, Serialize};

use super::{Chunked, Slot};

/// A round's number, or none, in four bytes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Link(Option<NonZeroU32>);

impl Link {
    fn to(round: u32) -> Self {
        Self(NonZeroU32::new(round + 1))
    }

    pub fn round(self) -> Option<u32> {
        self.0.map(|number| number.get() - 1)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wallet {
    /// Of its address.
    pub fingerprint: u64,
    /// The newest round in which it sent, and in which it received.
    pub sent: Link,
    pub received: Link,
}

/// One recipient of one round.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Payee {
    pub wallet: u32,
    /// The round before this one in which it received.
    pub previous: Link,
    /// In base units, or 0 if its share is not known.
    pub amount: u64,
}

/// Where a round's payees are.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Payees {
    first: u32,
    end: u32,
}

impl Payees {
    pub fn count(self) -> u32 {
        self.end - self.first
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Wallets {
    wallets: Chunked<Wallet>,
    payees: Chunked<Payee>,
}

impl Wallets {
    pub fn get(&self, number: u32) -> Option<&Wallet> {
        self.wallets.get(number)
    }

    pub fn fingerprint(&self, number: u32) -> u64 {
        self.get(number).map_or(0, |wallet| wallet.fingerprint)
    }

    pub fn payees(&self, slot: &Slot) -> impl Iterator<Item = &Payee> + Clone + use<'_> {
        (slot.payees.first..slot.payees.end).filter_map(|number| self.payees.get(number))
    }

    pub fn payee(&self, slot: &Slot, wallet: u32) -> Option<&Payee> {
        self.payees(slot).find(|payee| payee.wallet == wallet)
    }
}

/// Finds a wallet's number. It holds only numbers, and reads the fingerprints from [`Wallets`].
pub struct WalletNumbers(HashTable<u32>);

impl WalletNumbers {
    pub fn new(all: &Wallets) -> Self {
        let mut numbers = HashTable::with_capacity(all.wallets.len() as usize);
        for (wallet, number) in all.wallets.iter().zip(0..) {
            numbers.insert_unique(wallet.fingerprint, number, |number| all.fingerprint(*number));
        }
        Self(numbers)
    }

    pub fn find(&self, all: &Wallets, fingerprint: u64) -> Option<u32> {
        self.0.find(fingerprint, |number| all.fingerprint(*number) == fingerprint).copied()
    }

    /// Links a new round in. Returns its sender's number and previous round, and its payees.
    pub fn link(&mut self, all: &mut Wallets, round: u32, transfer: &Transfer) -> (u32, Link, Payees) {
        let first = all.payees.len();
        for (recipient, share) in transfer.shares() {
            let (wallet, previous) = self.move_on(all, recipient, round, |wallet| &mut wallet.received);
            all.payees.push(Payee { wallet, previous, amount: share.map_or(0, narrow) });
        }
        let (sender, previous) = self.move_on(all, &transfer.sender, round, |wallet| &mut wallet.sent);
        (sender, previous, Payees { first, end: all.payees.len() })
    }

    /// Makes `round` the newest on one side of a wallet. Returns the wallet's number and the round before.
    fn move_on(
        &mut self,
        all: &mut Wallets,
        address: &Address,
        round: u32,
        side: fn(&mut Wallet) -> &mut Link,
    ) -> (u32, Link) {
        let fingerprint = address.fingerprint();
        let number = self.find(all, fingerprint).unwrap_or_else(|| {
            let number = all.wallets.push(Wallet { fingerprint, sent: Link::default(), received: Link::default() });
            *self.0.insert_unique(fingerprint, number, |number| all.fingerprint(*number)).get()
        });
        let previous = all.wallets.get_mut(number).map(|wallet| std::mem::replace(side(wallet), Link::to(round)));
        (number, previous.unwrap_or_default())
    }
}
