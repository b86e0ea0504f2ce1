//! The payees that a user's filter is about, which need not include the largest.

use std::collections::HashSet;

use rimba_api::v1::{Party, SubscribeCallsRequest, Transfer};
use rimba_core::chain::Address;

#[derive(Default)]
pub struct Focus {
    addresses: HashSet<String>,
    name: String,
    kind: String,
    movements: Vec<i32>,
}

impl Focus {
    pub fn new(filter: &SubscribeCallsRequest) -> Self {
        let given = filter.recipients.iter().chain(&filter.addresses);
        Self {
            addresses: given.filter_map(|address| Some(address.trim().parse::<Address>().ok()?.to_hex())).collect(),
            name: filter.payee_name.trim().to_lowercase(),
            kind: filter.payee_kind.trim().to_lowercase(),
            movements: filter.movements.clone(),
        }
    }

    /// `None` if the whole transfer is what was asked for.
    pub(super) fn payees(&self, transfer: &Transfer) -> Option<Vec<Party>> {
        let by_address = !self.addresses.is_empty() && !self.addresses.contains(&transfer.sender);
        let fits = |payee: &&Party| {
            (!by_address || self.addresses.contains(&payee.address))
                && [String::new(), payee.name.to_lowercase(), payee.hub.clone()].contains(&self.name)
                && (self.kind.is_empty() || self.kind == payee.kind)
                && (self.movements.is_empty() || self.movements.contains(&payee.movement))
        };
        let asked: Vec<Party> = transfer.payees.iter().filter(fits).cloned().collect();
        (1..transfer.payees.len()).contains(&asked.len()).then_some(asked)
    }
}
