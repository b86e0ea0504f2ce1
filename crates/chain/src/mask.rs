//! The only fields that are asked for: about 400 bytes a transaction.

use sui_rpc::field::{FieldMask, FieldMaskUtil};

/// What is read of a transaction, alone or in a checkpoint.
const OF_TRANSACTION: [&str; 6] = [
    "digest",
    "transaction.sender",
    "effects.status",
    "effects.gas_used",
    "transaction.gas_payment.owner",
    "balance_changes",
];

pub(crate) fn checkpoint() -> FieldMask {
    let own = ["sequence_number", "digest", "summary.timestamp"].map(String::from);
    let of_transactions = OF_TRANSACTION.map(|path| format!("transactions.{path}"));
    FieldMask { paths: own.into_iter().chain(of_transactions).collect() }
}

pub(crate) fn checkpoint_time() -> FieldMask {
    FieldMask::from_paths(["sequence_number", "summary.timestamp"])
}

pub(crate) fn transaction() -> FieldMask {
    FieldMask::from_paths(["checkpoint", "timestamp"].into_iter().chain(OF_TRANSACTION))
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
