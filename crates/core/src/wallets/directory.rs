//! Who an address belongs to. Names are looked up when answering and never stored, so mending the
//! list mends the past.

use foldhash::HashMap;

use crate::chain::{Address, Coins};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Owner {
    pub name: String,
    /// In lower case, and maybe empty.
    pub kind: String,
    /// The name in lower case, by which names are compared.
    pub key: String,
}

impl Owner {
    pub fn new(name: &str, kind: &str) -> Self {
        Self { name: name.trim().into(), kind: kind.trim().to_lowercase(), key: name.trim().to_lowercase() }
    }

    pub fn is_empty(&self) -> bool {
        self.key.is_empty() && self.kind.is_empty()
    }

    /// Whether it has the name and the kind of `wanted`, as far as that gives them.
    pub fn fits(&self, wanted: &Self) -> bool {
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

    /// Both are empty for an address with no name.
    pub fn name_and_kind(&self, address: &Address) -> (String, String) {
        self.get(address.fingerprint()).map(|owner| (owner.name.clone(), owner.kind.clone())).unwrap_or_default()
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
