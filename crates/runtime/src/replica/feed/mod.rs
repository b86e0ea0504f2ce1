//! Calls and resolutions for subscribers, in the ledger's order.
//!
//! Nothing is queued for a subscriber. Each holds only its cursor and pulls from one shared ring
//! of recent events, or from the store once it has fallen behind the ring. A slow one therefore
//! costs bounded memory and delays nobody.

mod event;
mod owners;
mod routes;
mod subscription;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use crate::api::field;
use parking_lot::RwLock;
use rimba_core::{
    chain::{Coin, Coins},
    rounds::Call,
};
use rimba_ledger::LedgerEntry;
use rimba_streams::{Position, Stream};
use tokio::sync::watch;
use tonic::Status;

use self::event::{Delivery, Event, News};
pub use self::owners::SNAPSHOT_LAYOUT;
use crate::{
    Context,
    replica::{chain_watch::ChainWatch, readiness::Gate},
};

const RING: usize = 1_024;
/// How long a request waits for this replica to reach what the store already has.
const CATCH_UP: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Ring {
    /// Counts the resets. Subscriptions from before one must end.
    epoch: u64,
    /// Every event after this entry is in `events`.
    floor: u64,
    events: VecDeque<Arc<Event>>,
    head: Position,
}

impl Ring {
    /// The events after the entry with this number.
    fn after(&self, index: u64) -> impl Iterator<Item = &Arc<Event>> {
        self.events.range(self.events.partition_point(|event| event.position.index <= index)..)
    }
}

struct Shared {
    /// Whoever locks both takes this first.
    kept: RwLock<owners::Kept>,
    ring: RwLock<Ring>,
    /// The head that was last announced.
    changed: watch::Sender<Position>,
    /// The watched coins, and then the others that the ledger holds.
    coins: RwLock<Coins>,
    context: Context,
    chain: ChainWatch,
    gate: Gate,
}

#[derive(Clone)]
pub struct Feed(Arc<Shared>);

impl Feed {
    /// Subscribing waits for `gate`.
    pub fn new(context: &Context, chain: ChainWatch, gate: Gate) -> Self {
        Self(Arc::new(Shared {
            kept: RwLock::default(),
            ring: RwLock::default(),
            changed: watch::Sender::new(Position::START),
            coins: RwLock::new(context.config.rules.coins.clone()),
            context: context.clone(),
            chain,
            gate,
        }))
    }

    /// Starts over from a position, as after a snapshot or a lost tail. It ends every subscription.
    pub fn reset(&self, position: Position) {
        let mut ring = self.0.ring.write();
        *ring = Ring { epoch: ring.epoch + 1, floor: position.index, events: VecDeque::new(), head: position };
        drop(ring);
        self.0.changed.send_replace(position);
    }

    /// Tells it of coins in the ledger, so that callers can ask for them even if they are not watched.
    pub fn remember<'a>(&self, coins: impl IntoIterator<Item = &'a Coin>) {
        for coin in coins.into_iter().filter(|coin| self.0.coins.write().add(coin)) {
            tracing::warn!(
                "the ledger has rounds in {}, but the config does not watch that coin. A file's [[coins]] replace the \
 built-in ones, and [[extra_coins]] add to them",
                coin.symbol
            );
        }
    }

    /// The coins that a caller can ask for, once the ledger has been read.
    pub async fn coins(&self) -> Result<Coins, Status> {
        self.0.gate.pass().await?;
        Ok(self.0.coins.read().clone())
    }

    /// Adds an entry's event, if it has one. [`Self::advance`] announces it. `call` finds an open call by its entry's number.
    pub fn push(&self, position: Position, entry: &LedgerEntry, call: impl FnOnce(u64) -> Option<Arc<Call>>) {
        self.note(position, entry);
        // Held until the event is in the ring, so that no change of names comes between.
        let book = self.book();
        let Some(news) = News::of(position, entry, &book.pages, call) else { return };
        if let News::Round(round) = &news {
            self.remember([&round.call.sighting.coin]);
        }
        let mut ring = self.0.ring.write();
        ring.events.push_back(Event::new(position, news));
        ring.head = position;
        if ring.events.len() > RING {
            ring.floor = ring.events.pop_front().map_or(ring.floor, |oldest| oldest.position.index);
        }
    }

    /// Says that the service has applied the ledger up to here.
    pub fn advance(&self, position: Position) {
        if *self.0.changed.borrow() != position {
            self.0.ring.write().head = position;
            self.0.changed.send_replace(position);
        }
    }

    pub fn head(&self) -> Position {
        self.0.ring.read().head
    }

    /// Wakes at each [`Self::advance`].
    pub fn changes(&self) -> watch::Receiver<impl Sized + Send + Sync + use<>> {
        self.0.changed.subscribe()
    }

    /// Waits until the service has applied all that the store holds now, and returns that end.
    pub async fn catch_up(&self) -> Result<Position, Status> {
        let head = self.0.context.store.head(Stream::Rounds).await.map_err(field::store_status)?;
        self.reach(head.index).await.map(|()| head)
    }

    /// Waits until the store has the entry with this number, and the service has applied it.
    pub async fn reach(&self, index: u64) -> Result<(), Status> {
        let mut changes = self.changes();
        let reach = async { while self.head().index < index && changes.changed().await.is_ok() {} };
        let reached = tokio::time::timeout(CATCH_UP, reach).await;
        reached.map_err(|_| Status::unavailable("this replica is behind the ledger; try again"))
    }
}
