//! The only fields that are asked for: about 400 bytes a transaction.

use sui_rpc::field::{FieldMask, FieldMaskUtil};

pub(crate) fn checkpoint() -> FieldMask {
    FieldMask::from_paths([
        "sequence_number",
        "digest",
        "summary.timestamp",
        "transactions.digest",
        "transactions.transaction.sender",
        "transactions.effects.status",
        "transactions.effects.gas_used",
        "transactions.transaction.gas_payment.owner",
        "transactions.balance_changes",
    ])
}

pub(crate) fn checkpoint_time() -> FieldMask {
    FieldMask::from_paths(["sequence_number", "summary.timestamp"])
}

pub(crate) fn transaction() -> FieldMask {
    FieldMask::from_paths([
        "digest",
        "checkpoint",
        "timestamp",
        "transaction.sender",
        "effects.status",
        "effects.gas_used",
        "transaction.gas_payment.owner",
        "balance_changes",
    ])
}

#[cfg(test)]
mod tests {
    use sui_rpc::proto::sui::rpc::v2::{Checkpoint, ExecutedTransaction};

    use super::*;

    #[test]
    fn every_mask_passes_the_nodes_own_check() {
        assert_eq!(checkpoint_time().validate::<Checkpoint>(), Ok(()));
        assert_eq!(checkpoint().validate::<Checkpoint>(), Ok(()));
        assert_eq!(transaction().validate::<ExecutedTransaction>(), Ok(()));
    }
}
