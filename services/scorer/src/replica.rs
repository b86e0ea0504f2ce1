//! This process's copy of the fold, and how requests wait for it.

use parking_lot::RwLock;
use rimba_api::{prost::Message, v1 as pb};
use rimba_core::{
    rounds::Round,
    wallets::{Directory, Pages},
};
use rimba_ledger::lookup;
use rimba_runtime::api::{field::store_status, filter::RoundFilter, view};
use rimba_runtime::{
    Context,
    names::Names,
    replica::{chain_watch::ChainWatch, feed::Feed, readiness::Gate},
};
use rimba_streams::Store;
use tonic::Status;

use crate::state::{Fold, Slot};

/// With the rest of a reply, it stays under the 4 MiB that gRPC clients take by default.
const REPLY_BYTES: usize = 3 << 20;

pub struct Replica {
    pub store: Store,
    pub names: Names,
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
        Self { store: context.store.clone(), names: context.names.clone(), fold: RwLock::new(None), gate, chain, feed }
    }

    /// Waits a while for a fold that is being built. The fold waits for `look`, so keep it short.
    pub async fn read<T>(&self, look: impl FnOnce(&Fold) -> T) -> Result<T, Status> {
        self.gate.pass().await?;
        self.fold.read().as_ref().map(look).ok_or_else(rebuilding)
    }

    /// The roles of at least the rounds that the fold had before.
    pub fn pages(&self) -> Pages {
        self.feed.book().pages.clone()
    }

    /// If `look` finds nothing, it looks again once everything that the store holds now is applied.
    pub async fn find<T>(&self, look: impl Fn(&Fold) -> Option<T>) -> Result<Option<T>, Status> {
        if let Some(found) = self.read(&look).await? {
            return Ok(Some(found));
        }
        self.feed.catch_up().await?;
        self.read(look).await
    }

    /// As many of these rounds as fit one reply, and at least the first. The filter's payees are shown, however small.
    pub async fn show(
        &self,
        slots: &[Slot],
        names: &Directory,
        filter: Option<&RoundFilter>,
    ) -> Result<Vec<pb::Round>, Status> {
        let (mut shown, mut bytes) = (Vec::new(), 0);
        let wanted = |round: &Round| filter?.match_call(&round.call, &round.roles, names);
        for piece in pieces(slots) {
            for round in self
                .fetch(piece)
                .await?
                .iter()
                .map(|round| view::round(round, names, &wanted(round).unwrap_or_default()))
            {
                bytes += round.encoded_len();
                if bytes > REPLY_BYTES && !shown.is_empty() {
                    return Ok(shown);
                }
                shown.push(round);
            }
        }
        Ok(shown)
    }

    /// The whole rounds, from the store.
    pub async fn fetch(&self, slots: &[Slot]) -> Result<Vec<Round>, Status> {
        let places: Vec<_> = slots.iter().map(Slot::place).collect();
        let rounds = lookup::rounds(&self.store, &places).await.map_err(store_status)?;
        // A store that lost its tail and was refilled has other rounds under the same numbers.
        let same = rounds.iter().zip(slots).all(|(round, slot)| round.call.round_id.fingerprint() == slot.id);
        let book = self.feed.book();
        let graded = rounds.into_iter().zip(slots).map(|(round, slot)| Round {
            grades: slot.round.grades,
            roles: book.pages.roles(slot.number),
            led_to_flood: slot.round.flood && !round.call.flood,
            ..round
        });
        same.then(|| graded.collect()).ok_or_else(rebuilding)
    }
}

/// Runs of rounds to fetch at once: up to 256, and fewer when they have many payees.
pub fn pieces(mut slots: &[Slot]) -> impl Iterator<Item = &[Slot]> {
    std::iter::from_fn(move || {
        let mut weight = 0;
        let fits = |slot: &&Slot| {
            let before = weight;
            weight += 15 + slot.payees.count();
            before < 4_096
        };
        slots.split_off(..slots.iter().take_while(fits).count()).filter(|piece| !piece.is_empty())
    })
}

pub fn rebuilding() -> Status {
    Status::unavailable("the store lost its newest entries, and the scorer is reading it again; try again")
}
