//! The roles and movements of every round, each by the sightings before it and by one list of names.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Directory, Movement, Owners, Party, owners::Placed};
use crate::{
    Millis,
    chain::{Address, Sighting, Transfer},
    chunked::Chunked,
    rounds::{Call, Origin},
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

/// A hub's place in [`Pages::hubs`], counted from 1. 0 is none.
type HubNumber = u32;

/// Money is passed on from one of this many newest rounds, which is over a month of mainnet.
const SENDERS_KEPT: usize = 1 << 17;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Line {
    /// The number of its call's entry.
    entry: u32,
    hub: HubNumber,
    /// Its place in [`Pages::sources`], counted from 1. 0 is none.
    source: u32,
    first_payee: u32,
}

/// What the book says of the rounds so far, which are numbered in the order of their calls. A round with one payee
/// takes 24 bytes, and 36 more if it passes money on. A clone is cheap, and stays as it was.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pages {
    lines: Chunked<Line>,
    payees: Chunked<(HubNumber, Movement)>,
    /// A round whose money was passed on, with its sender.
    sources: Chunked<(u32, Address)>,
    /// Everyone who has been a hub, with its fingerprint.
    hubs: Chunked<(u64, Address)>,
    hub_numbers: Arc<HashMap<u64, HubNumber>>,
    #[serde(skip)]
    pub names: Arc<Directory>,
}

impl Pages {
    pub fn hub(&self, fingerprint: u64) -> Option<Address> {
        self.numbered(*self.hub_numbers.get(&fingerprint)?).map(|(_, address)| *address)
    }

    pub fn payer_hub(&self, round: u32) -> u64 {
        self.lines.get(round).map_or(0, |line| self.fingerprint(line.hub))
    }

    /// The round whose money this one passes on.
    pub fn source(&self, round: u32) -> Option<u32> {
        self.sourced(round).map(|(source, _)| source)
    }

    /// Each payee's hub and movement.
    pub fn payees(&self, round: u32) -> impl Iterator<Item = (u64, Movement)> + Clone + use<'_> {
        let first = |round| self.lines.get(round).map_or(self.payees.len(), |line| line.first_payee);
        let payees = (first(round)..first(round + 1)).filter_map(|number| self.payees.get(number));
        payees.map(|(hub, movement)| (self.fingerprint(*hub), *movement))
    }

    pub fn roles(&self, round: u32) -> Roles {
        Roles {
            payer: self.hub(self.payer_hub(round)),
            payees: self.payees(round).map(|(hub, movement)| (self.hub(hub), movement)).collect(),
            source: self.sourced(round).map(|source| self.with_hub(source)),
        }
    }

    /// Those of the round whose call is the ledger's entry with this number.
    pub fn roles_of_entry(&self, entry: u64) -> Roles {
        self.roles(self.lines.partition_point(|line| u64::from(line.entry) < entry))
    }

    fn sourced(&self, round: u32) -> Option<(u32, Address)> {
        self.sources.get(self.lines.get(round)?.source.checked_sub(1)?).copied()
    }

    fn with_hub(&self, (round, sender): (u32, Address)) -> (Address, Option<Address>) {
        (sender, self.hub(self.payer_hub(round)))
    }

    fn numbered(&self, hub: HubNumber) -> Option<&(u64, Address)> {
        self.hubs.get(hub.checked_sub(1)?)
    }

    fn fingerprint(&self, hub: HubNumber) -> u64 {
        self.numbered(hub).map_or(0, |(fingerprint, _)| *fingerprint)
    }

    /// A hub gets its number when it is first a party.
    fn number(&mut self, party: Party, address: &Address) -> HubNumber {
        if party.is_hub() && !self.hub_numbers.contains_key(&party.hub) {
            Arc::make_mut(&mut self.hub_numbers).insert(party.hub, self.hubs.push((party.hub, *address)) + 1);
        }
        self.hub_numbers.get(&party.hub).copied().unwrap_or(0)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Book {
    owners: Owners,
    /// Those of the newest rounds, newest first.
    senders: VecDeque<Address>,
    pub pages: Pages,
}

impl Book {
    pub fn new(names: Arc<Directory>) -> Self {
        Self { pages: Pages { names, ..Pages::default() }, ..Self::default() }
    }

    /// Takes in a call, which is the ledger's entry with this number.
    pub fn called(&mut self, entry: u64, call: &Call) {
        let Sighting { transfer, time, .. } = &call.sighting;
        match call.origin {
            Origin::Sighting => self.add(entry, transfer, *time, call.flood),
            _ => _ = self.write(entry, transfer, *time),
        }
    }

    /// Takes in a sighting.
    pub(crate) fn add(&mut self, entry: u64, transfer: &Transfer, time: Millis, is_flood: bool) {
        let (round, placed) = self.write(entry, transfer, time);
        let Self { owners, pages, .. } = self;
        if is_flood {
            owners.account(transfer, &placed, &pages.names);
        } else if let Some(largest) = transfer.recipients.first() {
            owners.learn(transfer, time, round, &placed, &pages.names);
            // It may have become a hub just now, and with it others its deposit addresses.
            pages.number(owners.party(largest.fingerprint(), time, &pages.names), largest);
        }
    }

    /// Adds a round's line, and gives the round's number.
    fn write(&mut self, entry: u64, transfer: &Transfer, time: Millis) -> (u32, Placed) {
        let placed = self.owners.place(transfer, time, &self.pages.names);
        let source = self.source(placed.source);
        let Self { senders, pages, .. } = self;
        let (hub, first_payee) = (pages.number(placed.payer, &transfer.sender), pages.payees.len());
        let source = source.map_or(0, |source| pages.sources.push(source) + 1);
        let round = pages.lines.push(Line { entry: entry as u32, hub, source, first_payee });
        for ((payee, movement), address) in placed.payees.iter().zip(&transfer.recipients) {
            let hub = pages.number(*payee, address);
            pages.payees.push((hub, *movement));
        }
        senders.truncate(SENDERS_KEPT - 1);
        senders.push_front(transfer.sender);
        (round, placed)
    }

    /// A round with its sender, unless it is too old.
    fn source(&self, round: Option<u32>) -> Option<(u32, Address)> {
        Some((round?, *self.senders.get((self.pages.lines.len() - 1 - round?) as usize)?))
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
            source: self.source(source).map(|source| self.pages.with_hub(source)),
        }
    }

    fn spell(&self, party: Party, address: &Address) -> Option<Address> {
        if party.is_hub() { Some(*address) } else { self.pages.hub(party.hub) }
    }
}
