//! Read masks, checked and applied with a real node's own code.

use std::sync::{Arc, LazyLock};

use sui_rpc::{
    field::{FieldMask, FieldMaskTree, FieldMaskUtil, MessageFields},
    merge::Merge,
    proto::sui::rpc::v2 as sui,
};
use tonic::Status;

/// The fields that a stand-in's checkpoints have.
const HELD: [&str; 9] = [
    "sequence_number",
    "digest",
    "summary.timestamp",
    "transactions.digest",
    "transactions.transaction.sender",
    "transactions.effects.status",
    "transactions.effects.gas_used",
    "transactions.transaction.gas_payment.owner",
    "transactions.balance_changes",
];

/// `None` asks for all that is held, and so costs nothing to apply.
pub(super) struct Mask(Option<FieldMaskTree>);

impl Mask {
    pub fn new(mask: Option<FieldMask>) -> Result<Self, Status> {
        let tree = checked::<sui::Checkpoint>(mask, &HELD[..2])?;
        let whole = |path: &&str| tree.subtree(path).is_some_and(|below| below.contains("any_field"));
        Ok(Self((!HELD.iter().all(whole)).then_some(tree)))
    }

    pub fn apply(&self, checkpoint: Arc<sui::Checkpoint>) -> sui::Checkpoint {
        match &self.0 {
            Some(tree) => sui::Checkpoint::merge_from(&*checkpoint, tree),
            None => Arc::unwrap_or_clone(checkpoint),
        }
    }

    pub fn keep_held_fields(checkpoint: &sui::Checkpoint) -> sui::Checkpoint {
        static TREE: LazyLock<FieldMaskTree> = LazyLock::new(|| FieldMask::from_paths(HELD).into());
        sui::Checkpoint::merge_from(checkpoint, &TREE)
    }
}

pub(super) fn checked<M: MessageFields>(mask: Option<FieldMask>, default: &[&str]) -> Result<FieldMaskTree, Status> {
    let mask = mask.unwrap_or_else(|| FieldMask::from_paths(default));
    mask.validate::<M>().map_err(|path| Status::invalid_argument(format!("invalid read_mask path: {path}")))?;
    Ok(mask.into())
}
