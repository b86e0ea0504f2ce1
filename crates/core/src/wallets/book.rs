//! The roles and movements of every round, each by the sightings before it and by one list of names.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Directory, Movement, Owners, Party, owners::Placed};
use crate::{
    Millis,
    chain::{Address, Transfer},
    chunked::Chunked,
    rounds::Call,
};

/// Each party's hub, as an answer shows it. A hub is its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    pub payer: Option<Address>,
    /// In the order of the recipients.
    pub payees: Vec<(Option<Address>, Movement)>,
    /// Who paid the payer the money that it passes on, with its hub at that time.
    pub source: Option<(Address, Option<Address>)>,
}

impl Roles {
    /// A transfer's is its largest payee's.
    pub fn movement(&self) -> Option<Movement> {
        self.payees.first().map(|(_, movement)| *movement)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Line {
    /// The number of its call's entry.
    entry: u32,
    sender: Address,
    hub: u64,
    source: Option<u32>,
    first_payee: u32,
}

/// What the book says of the rounds so far, which are numbered in the order of their calls. It takes 72 bytes for a
/// round with one payee. A clone is cheap, and stays as it was.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pages {
    lines: Chunked<Line>,
    payees: Chunked<(u64, Movement)>,
    /// The address of everyone who has been a hub.
    hubs: Arc<HashMap<u64, Address>>,
    #[serde(skip)]
    pub names: Arc<Directory>,
}

impl Pages {
    pub fn hub(&self, fingerprint: u64) -> Option<Address> {
        self.hubs.get(&fingerprint).copied()
    }

    pub fn sender(&self, round: u32) -> Option<Address> {
        self.lines.get(round).map(|line| line.sender)
    }

    pub fn payer_hub(&self, round: u32) -> u64 {
        self.lines.get(round).map_or(0, |line| line.hub)
    }

    /// The round whose money this one passes on.
    pub fn source(&self, round: u32) -> Option<u32> {
        self.lines.get(round)?.source
    }

    /// Each payee's hub and movement.
    pub fn payees(&self, round: u32) -> impl Iterator<Item = (u64, Movement)> + Clone + use<'_> {
        let first = |round| self.lines.get(round).map_or(self.payees.len(), |line| line.first_payee);
        (first(round)..first(round + 1)).filter_map(|number| self.payees.get(number).copied())
    }

    pub fn roles(&self, round: u32) -> Roles {
        Roles {
            payer: self.hub(self.payer_hub(round)),
            payees: self.payees(round).map(|(hub, movement)| (self.hub(hub), movement)).collect(),
            source: self.source(round).and_then(|source| self.payer(source)),
        }
    }

    /// Those of the round whose call is the ledger's entry with this number.
    pub fn roles_of_entry(&self, entry: u64) -> Roles {
        self.roles(self.lines.partition_point(|line| u64::from(line.entry) < entry))
    }

    fn payer(&self, round: u32) -> Option<(Address, Option<Address>)> {
        Some((self.sender(round)?, self.hub(self.payer_hub(round))))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Book {
    owners: Owners,
    pub pages: Pages,
}

impl Book {
    pub fn new(names: Arc<Directory>) -> Self {
        Self { pages: Pages { names, ..Pages::default() }, ..Self::default() }
    }

    /// Takes in a call, which is the ledger's entry with this number.
    pub fn called(&mut self, entry: u64, call: &Call) {
        self.add(entry, &call.sighting.transfer, call.sighting.time, call.teaches());
    }

    pub(crate) fn add(&mut self, entry: u64, transfer: &Transfer, time: Millis, teaches: bool) {
        let Self { owners, pages } = self;
        let placed = owners.place(transfer, time, &pages.names);
        let (hub, source, first_payee) = (placed.payer.hub, placed.source, pages.payees.len());
        let round = pages.lines.push(Line { entry: entry as u32, sender: transfer.sender, hub, source, first_payee });
        placed.payees.iter().for_each(|(payee, movement)| _ = pages.payees.push((payee.hub, *movement)));
        if teaches {
            owners.learn(transfer, time, round, &placed, &pages.names);
        }
        for address in transfer.recipients.iter().chain([&transfer.sender]) {
            let wallet = address.fingerprint();
            if !pages.hubs.contains_key(&wallet) && owners.party(wallet, time, &pages.names).is_hub() {
                Arc::make_mut(&mut pages.hubs).insert(wallet, *address);
            }
        }
    }

    /// A wallet's hub as of now.
    pub fn hub_of(&self, address: &Address, time: Millis) -> Option<Address> {
        self.spell(self.owners.party(address.fingerprint(), time, &self.pages.names), address)
    }

    /// Those that a transfer would have if it came next.
    pub fn foresee(&self, transfer: &Transfer, time: Millis) -> Roles {
        let Placed { payer, payees, source } = self.owners.place(transfer, time, &self.pages.names);
        let payees = payees.into_iter().zip(&transfer.recipients);
        Roles {
            payer: self.spell(payer, &transfer.sender),
            payees: payees.map(|((payee, movement), address)| (self.spell(payee, address), movement)).collect(),
            source: source.and_then(|source| self.pages.payer(source)),
        }
    }

    fn spell(&self, party: Party, address: &Address) -> Option<Address> {
        if party.is_hub() { Some(*address) } else { self.pages.hub(party.hub) }
    }
}
