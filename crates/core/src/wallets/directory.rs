//! Who an address belongs to. Names are looked up when answering and never stored, so mending the
//! list mends the past.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use foldhash::HashMap;

use super::{Party, table::key};
use crate::chain::{Address, Coins};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Owner {
    pub name: String,
    /// In lower case, and maybe empty.
    pub kind: String,
    /// The name in lower case, by which names are compared.
    pub key: String,
    /// If the name is an address: its fingerprint. So a filter can ask for a hub with no name.
    hub: Option<u64>,
}

impl Owner {
    pub fn new(name: &str, kind: &str) -> Self {
        let hub =
            name.trim().parse().ok().filter(|_| name.trim().starts_with("0x")).map(|hub: Address| hub.fingerprint());
        Self { hub, name: name.trim().into(), kind: kind.trim().to_lowercase(), key: name.trim().to_lowercase() }
    }

    pub fn is_empty(&self) -> bool {
        self.key.is_empty() && self.kind.is_empty()
    }

    /// Whether it has the name and the kind of `wanted`, as far as that gives them.
    fn fits(&self, wanted: &Self) -> bool {
        (wanted.key.is_empty() || wanted.key == self.key) && (wanted.kind.is_empty() || wanted.kind == self.kind)
    }
}

/// Owners by the fingerprint of their addresses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directory {
    owners: HashMap<u64, Owner>,
    /// Their fixed prices are looked up too, for a round that was stored with no price.
    pub coins: Coins,
}

impl Directory {
    pub fn get(&self, wallet: u64) -> Option<&Owner> {
        self.owners.get(&wallet)
    }

    pub fn none() -> &'static Self {
        static NONE: LazyLock<Directory> = LazyLock::new(Directory::default);
        &NONE
    }

    pub fn is_exchange(&self, wallet: u64) -> bool {
        self.get(wallet).is_some_and(|owner| owner.kind == "exchange")
    }

    /// Whether the list gives two addresses one name.
    pub fn are_one(&self, wallet: u64, other: u64) -> bool {
        self.get(wallet).is_some_and(|owner| self.get(other).is_some_and(|other| owner.key == other.key))
    }

    /// A deposit address has its hub's.
    pub fn owner(&self, party: Party) -> Option<&Owner> {
        self.get(if party.hub == 0 { party.wallet } else { party.hub })
    }

    pub fn is_owned(&self, party: Party, wanted: &Owner) -> bool {
        wanted.hub == Some(party.hub) || self.owner(party).is_some_and(|owner| owner.fits(wanted))
    }

    /// Both are empty for an address with no name, and no hub that has one.
    pub fn name_and_kind(&self, address: &Address, hub: Option<Address>) -> (String, String) {
        self.get(hub.unwrap_or(*address).fingerprint())
            .map(|owner| (owner.name.clone(), owner.kind.clone()))
            .unwrap_or_default()
    }

    pub fn find(&self, wanted: &Owner) -> Option<&Owner> {
        self.owners.values().find(|owner| owner.fits(wanted))
    }

    /// Each name that has this part, once: an exact match first, and then by the alphabet.
    pub fn names_with(&self, part: &str) -> Vec<&str> {
        let part = part.trim().to_lowercase();
        let found = self.owners.values().filter(|owner| owner.key.contains(&part));
        let found: BTreeMap<_, _> = found.map(|owner| ((owner.key != part, &owner.key), &*owner.name)).collect();
        found.into_values().collect()
    }

    /// Why nothing can match what is wanted, with the names or kinds that exist.
    pub fn doubt(&self, wanted: &Owner) -> Option<String> {
        const SHOWN: usize = 40;
        if wanted.is_empty() || wanted.hub.is_some() || self.find(wanted).is_some() {
            return None;
        }
        let is_named = wanted.key.is_empty() || self.find(&Owner::new(&wanted.name, "")).is_some();
        let (what, text) = if is_named { ("kind", &wanted.kind) } else { ("name", &wanted.name) };
        let known: BTreeSet<&str> =
            self.owners.values().map(|owner| if is_named { &*owner.kind } else { &owner.name }).collect();
        let listed = known.iter().copied().filter(|known| !known.is_empty()).take(SHOWN).collect::<Vec<_>>().join(", ");
        let more = if known.len() > SHOWN { ", and more" } else { "" };
        Some(format!("no such address has the {what} {text:?}, so nothing matches. The {what}s are: {listed}{more}"))
    }

    /// Stands for its addresses, names and kinds.
    pub fn fingerprint(&self) -> u64 {
        let text = |text: &str| xxhash_rust::xxh3::xxh3_64(text.as_bytes());
        self.owners
            .iter()
            .map(|(wallet, owner)| key([*wallet, text(&owner.key), text(&owner.kind), 0]))
            .fold(0, u64::wrapping_add)
    }

    pub fn count(&self) -> usize {
        self.owners.len()
    }
}

/// A later owner of an address replaces an earlier one.
impl Extend<(Address, Owner)> for Directory {
    fn extend<T: IntoIterator<Item = (Address, Owner)>>(&mut self, named: T) {
        self.owners.extend(named.into_iter().map(|(address, owner)| (address.fingerprint(), owner)));
    }
}
