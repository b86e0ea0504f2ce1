//! The only fields that are asked for: about 300 bytes a transaction.

use sui_rpc::field::{FieldMask, FieldMaskUtil};

pub(crate) fn checkpoint() -> FieldMask {
    FieldMask::from_paths([
        "sequence_number",
        "digest",
        "summary.timestamp",
        "transactions.digest",
        "transactions.transaction.sender",
        "transactions.effects.status",
        "transactions.balance_changes",
    ])
}

pub(crate) fn transaction() -> FieldMask {
    FieldMask::from_paths([
        "digest",
        "checkpoint",
        "timestamp",
        "transaction.sender",
        "effects.status",
        "balance_changes",
    ])
}

#[cfg(test)]
mod tests {
    use sui_rpc::proto::sui::rpc::v2::{Checkpoint, ExecutedTransaction};

    use super::*;

    #[test]
    fn both_masks_pass_the_nodes_own_check() {
        assert_eq!(checkpoint().validate::<Checkpoint>(), Ok(()));
        assert_eq!(transaction().validate::<ExecutedTransaction>(), Ok(()));
    }
}
