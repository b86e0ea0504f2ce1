//! This process's copy of the fold, and how requests wait for it.

use parking_lot::RwLock;
use rimba_core::rounds::Round;
use rimba_ledger::{field::store_status, lookup};
use rimba_runtime::{
    Context,
    replica::{chain_watch::ChainWatch, feed::Feed, readiness::Gate},
};
use rimba_streams::Store;
use tonic::Status;

use crate::state::{Fold, Slot};

pub struct Replica {
    pub store: Store,
    /// `None` while it is being built, so that nobody sees the scores of half a ledger.
    pub fold: RwLock<Option<Fold>>,
    pub gate: Gate,
    pub chain: ChainWatch,
    /// It hears of an entry only once the fold has it.
    pub feed: Feed,
}

impl Replica {
    pub fn new(context: &Context) -> Self {
        let (gate, chain) = (context.readiness.gate("scorer"), ChainWatch::new(&context.config));
        let feed = Feed::new(context, chain.clone(), gate.clone());
        Self { store: context.store.clone(), fold: RwLock::new(None), gate, chain, feed }
    }

    /// Waits a while for a fold that is being built. The fold waits for `look`, so keep it short.
    pub async fn read<T>(&self, look: impl FnOnce(&Fold) -> T) -> Result<T, Status> {
        self.gate.pass().await?;
        self.fold.read().as_ref().map(look).ok_or_else(rebuilding)
    }

    /// Waits until everything that the store holds now is applied.
    pub async fn catch_up(&self) -> Result<(), Status> {
        self.feed.catch_up().await.map(drop)
    }

    /// The whole rounds, from the store.
    pub async fn fetch(&self, slots: &[Slot]) -> Result<Vec<Round>, Status> {
        let places: Vec<_> = slots.iter().map(Slot::place).collect();
        let rounds = lookup::rounds(&self.store, &places).await.map_err(store_status)?;
        // A store that lost its tail and was refilled has other rounds under the same numbers.
        let same = rounds.iter().zip(slots).all(|(round, slot)| round.call.round_id.fingerprint() == slot.id);
        let graded = rounds.into_iter().zip(slots).map(|(round, slot)| Round { grades: slot.round.grades, ..round });
        same.then(|| graded.collect()).ok_or_else(rebuilding)
    }
}

pub fn rebuilding() -> Status {
    Status::unavailable("the store lost its newest entries, and the scorer is reading it again; try again")
}
