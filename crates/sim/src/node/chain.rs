//! The chains that the node can serve.

use std::{path::Path, sync::Arc};

use anyhow::{Context, bail, ensure};
use rimba_core::{Millis, rounds::ChainId};
use sui_rpc::proto::sui::rpc::v2 as sui;
use sui_sdk_types::Digest;

use super::{
    block,
    list::List,
    mask::Mask,
    simulation::{Simulated, Simulation},
};

#[derive(Clone, derive_more::Debug)]
#[debug("Chain({id})")]
pub struct Chain {
    pub(super) id: ChainId,
    pub(super) body: Body,
}

#[derive(Clone)]
pub(super) enum Body {
    List(List),
    Simulated(Box<Simulated>),
}

impl Chain {
    /// An endless chain. Its id is [`ChainId::SIMULATED_PREFIX`] and the seed.
    pub fn simulated(simulation: Simulation) -> Self {
        let id = ChainId(format!("{}{}", ChainId::SIMULATED_PREFIX, simulation.seed));
        Self { id, body: Body::Simulated(Box::new(Simulated::new(simulation))) }
    }

    /// [`super::Block`]s or whole checkpoints, in ascending order; there may be none yet.
    /// It counts as simulated unless [`Self::with_id`] says otherwise.
    pub fn list(checkpoints: impl IntoIterator<Item: Into<sui::Checkpoint>>) -> anyhow::Result<Self> {
        let mut list = List::default();
        checkpoints.into_iter().try_for_each(|checkpoint| list.push(checkpoint.into()))?;
        Ok(Self { id: ChainId(format!("{}list", ChainId::SIMULATED_PREFIX)), body: Body::List(list) })
    }

    /// A list from a file with one `sui.rpc.v2.Checkpoint` a line, in proto JSON and in any order.
    pub fn from_file(path: impl AsRef<Path>) -> anyhow::Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut checkpoints = Vec::new();
        for (line, json) in (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty()) {
            let checkpoint = serde_json::from_str(json)
                .with_context(|| format!("line {line} of {} is not a checkpoint in proto JSON", path.display()))?;
            checkpoints.push(Mask::keep_held_fields(&checkpoint));
        }
        ensure!(!checkpoints.is_empty(), "{} has no checkpoints", path.display());
        checkpoints.sort_by_key(|checkpoint| checkpoint.sequence_number);
        Self::list(checkpoints).with_context(|| format!("{} is not a chain", path.display()))
    }

    pub fn with_id(mut self, id: &str) -> Self {
        self.id = ChainId(id.to_owned());
        self
    }

    pub(super) fn push(&mut self, checkpoint: sui::Checkpoint) -> anyhow::Result<()> {
        match &mut self.body {
            Body::List(list) => list.push(checkpoint),
            Body::Simulated(_) => bail!("a simulation makes its own checkpoints: push to a list"),
        }
    }

    /// The lowest checkpoint still held.
    pub(super) fn floor(&self) -> u64 {
        match &self.body {
            Body::List(list) => list.after(0).map_or(1, |(first, _)| first),
            Body::Simulated(simulated) => simulated.floor(),
        }
    }

    /// `None` for an endless chain.
    pub(super) fn last(&self) -> Option<u64> {
        match &self.body {
            Body::List(list) => Some(list.last().unwrap_or(0)),
            Body::Simulated(_) => None,
        }
    }

    /// The first checkpoint after this number, with its time.
    pub(super) fn after(&self, number: u64) -> Option<(u64, Millis)> {
        match &self.body {
            Body::List(list) => list.after(number),
            Body::Simulated(simulated) => {
                let next = number.checked_add(1)?.max(simulated.floor());
                Some((next, simulated.time(next)))
            }
        }
    }

    pub(super) fn get(&self, number: u64) -> Option<Arc<sui::Checkpoint>> {
        match &self.body {
            Body::List(list) => list.get(number),
            Body::Simulated(simulated) => simulated.get(number).map(Arc::new),
        }
    }

    pub(super) fn has_hole(&self, number: u64) -> bool {
        matches!(&self.body, Body::List(list) if list.holes.contains(&number))
    }

    /// The only checkpoint that may hold this transaction.
    pub(super) fn checkpoint_of(&self, digest: &Digest) -> Option<u64> {
        match &self.body {
            Body::List(list) => list.checkpoint_of(&digest.to_base58()),
            Body::Simulated(_) => Some(block::checkpoint_of(digest)),
        }
    }
}
