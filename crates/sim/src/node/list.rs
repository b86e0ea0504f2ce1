//! A finite chain, held whole. Its numbers need not be consecutive.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::{Context, ensure};
use rimba_core::Millis;
use sui_rpc::proto::{proto_to_timestamp_ms, sui::rpc::v2 as sui};

#[derive(Clone, Default)]
pub(super) struct List {
    /// Ascending.
    checkpoints: Vec<(u64, Arc<sui::Checkpoint>)>,
    by_transaction: HashMap<String, u64>,
    /// Numbers that are known never to come, so that nobody waits for them.
    pub holes: BTreeSet<u64>,
}

impl List {
    pub fn push(&mut self, checkpoint: sui::Checkpoint) -> anyhow::Result<()> {
        let number = checkpoint.sequence_number.context("a checkpoint has no sequence number")?;
        let last = self.last().unwrap_or(0);
        ensure!(number > last, "checkpoint {number} cannot follow {last}: numbers start above 0, and each comes once");
        let digests = checkpoint.transactions.iter().filter_map(|transaction| transaction.digest.clone());
        self.by_transaction.extend(digests.map(|digest| (digest, number)));
        self.checkpoints.push((number, Arc::new(checkpoint)));
        Ok(())
    }

    pub fn last(&self) -> Option<u64> {
        self.checkpoints.last().map(|(number, _)| *number)
    }

    pub fn count_through(&self, number: u64) -> usize {
        self.checkpoints.partition_point(|(held, _)| *held <= number)
    }

    /// The first checkpoint after this number, with its time.
    pub fn after(&self, number: u64) -> Option<(u64, Millis)> {
        let (number, checkpoint) = self.checkpoints.get(self.count_through(number))?;
        let time = checkpoint.summary.as_ref().and_then(|summary| proto_to_timestamp_ms(summary.timestamp?).ok());
        Some((*number, time.unwrap_or(0) as Millis))
    }

    pub fn get(&self, number: u64) -> Option<Arc<sui::Checkpoint>> {
        let position = self.checkpoints.binary_search_by_key(&number, |(held, _)| *held).ok()?;
        Some(self.checkpoints[position].1.clone())
    }

    pub fn checkpoint_of(&self, digest: &str) -> Option<u64> {
        self.by_transaction.get(digest).copied()
    }
}
