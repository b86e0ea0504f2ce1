//! Calls and resolutions for subscribers, in the ledger's order.
//!
//! Nothing is queued for a subscriber. Each holds only its cursor and pulls from one shared ring
//! of recent events, or from the store once it has fallen behind the ring. A slow one therefore
//! costs bounded memory and delays nobody.

mod events;

mod subscription;

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock, Weak},
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use rimba_api::v1::{Heartbeat, subscribe_calls_response::Event as Message};
use rimba_core::{
    Millis,
    chain::{Coin, Coins, Gap},
    rounds::Round,
    wallets::Directory,
};
use rimba_ledger::{field, view};
use rimba_streams::{Position, Stream};
use tokio::sync::watch;
use tonic::Status;

pub use self::subscription::Subscription;
use crate::{
    Context,
    replica::{chain_watch::ChainWatch, readiness::Gate},
};

const RING: usize = 1_024;
/// A few times what it takes to wake a subscriber and write to its socket.
const WAKE_COST: Duration = Duration::from_micros(50);
/// How long a request waits for this replica to reach what the store already has.
const CATCH_UP: Duration = Duration::from_secs(5);

/// What a subscriber can be told of.
pub enum News {
    /// A call if it has no outcome, and otherwise a resolution.
    Round(Round),
    /// With the time of the last checkpoint before it.
    Gap(Gap, Option<Millis>),
}

struct Event {
    position: Position,
    arrived: Instant,
    news: News,
    /// Its cursor and message, made once for all subscribers, with the names of that time.
    shown: OnceLock<(Weak<Directory>, String, Message)>,
}

impl Event {
    fn new(position: Position, news: News) -> Arc<Self> {
        Arc::new(Self { position, arrived: Instant::now(), news, shown: OnceLock::new() })
    }

    fn payees(&self) -> usize {
        let News::Round(Round { call, outcome, .. }) = &self.news else { return 0 };
        let moved = outcome.as_ref().and_then(|outcome| outcome.moved_by.as_ref());
        call.sighting.transfer.recipients.len() + moved.map_or(0, |moved| moved.transfer.recipients.len())
    }

    fn show(&self, names: &Arc<Directory>, chain: &ChainWatch) -> (String, Message) {
        let make = || match &self.news {
            News::Round(Round { call, outcome: None, .. }) => Message::Call(view::call(call, names)),
            News::Round(round) => Message::Resolution(view::round(round, names)),
            News::Gap(gap, before) => {
                Message::Heartbeat(Heartbeat { chain: Some(chain.status()), gap: Some(view::gap(gap, *before)) })
            }
        };
        // A large message is not kept, or a ring full of them would fill the memory.
        if self.payees() > 16 {
            return (self.position.to_string(), make());
        }
        let (named_by, cursor, message) =
            self.shown.get_or_init(|| (Arc::downgrade(names), self.position.to_string(), make()));
        let is_current = named_by.as_ptr() == Arc::as_ptr(names) && matches!(self.news, News::Round(_));
        (cursor.clone(), if is_current { message.clone() } else { make() })
    }
}

#[derive(Default)]
struct Ring {
    /// Counts the resets. Subscriptions from before one must end.
    epoch: u64,
    /// Every event after this entry is in `events`.
    floor: u64,
    events: VecDeque<Arc<Event>>,
    head: Position,
}

struct Shared {
    ring: RwLock<Ring>,
    /// The head that was last announced, and when.
    changed: watch::Sender<(Position, Instant)>,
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
            ring: RwLock::default(),
            changed: watch::Sender::new((Position::START, Instant::now())),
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
        self.0.changed.send_replace((position, Instant::now()));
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

    /// Adds an event. [`Self::advance`] announces it.
    pub fn push(&self, position: Position, news: News) {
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
        if self.0.changed.borrow().0 != position {
            self.0.ring.write().head = position;
            self.0.changed.send_replace((position, Instant::now()));
        }
    }

    /// Like [`Self::advance`], for a service that has more entries on their way and will call
    /// `advance` after the last. Waking a subscriber costs the same for one event as for several, so
    /// when there are many subscribers they are woken less often.
    pub fn advance_in_passing(&self, position: Position) {
        let announced = self.0.changed.borrow().1;
        if announced.elapsed() >= WAKE_COST.saturating_mul(self.0.changed.receiver_count() as u32) {
            self.advance(position);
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
        let mut changes = self.changes();
        let reach = async { while self.head().index < head.index && changes.changed().await.is_ok() {} };
        let reached = tokio::time::timeout(CATCH_UP, reach).await.is_ok();
        reached.then_some(head).ok_or_else(|| Status::unavailable("this replica is behind the ledger; try again"))
    }
}
