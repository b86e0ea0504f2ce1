//! The endpoints in order of preference: which one is followed, which are resting, and why.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rimba_chain::{Client, Decoder, Endpoint, Error, ServiceInfo};
use rimba_core::rounds::{ChainId, Source};
use rimba_ledger::throttle::Throttle;
use rimba_runtime::backoff::Backoff;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{Ingest, pacer::Pacer, trouble::Trouble, work_clock::Pause};

/// How often it is said again that no endpoint can be reached.
const REMINDER: Duration = Duration::from_secs(600);

/// Endpoints go by their rank, where 0 is the most preferred.
pub(crate) struct EndpointPool<'a> {
    pub ingest: &'a Ingest,
    seats: Vec<Seat>,
    /// The store's, or for an empty store that of the first endpoint to answer.
    chain_id: Mutex<Option<ChainId>>,
    /// The endpoint whose stream is open, and the token that makes the follower leave it.
    followed: watch::Sender<Option<(usize, CancellationToken)>>,
    /// Held while no stream is open.
    pause: Mutex<Option<Pause>>,
    alarms: Mutex<Throttle>,
}

/// A connection to an endpoint that is known to serve our chain.
pub(crate) struct Link {
    pub client: Client,
    pub decoder: Decoder,
    pub info: ServiceInfo,
}

struct Seat {
    pacer: Pacer,
    standing: Mutex<Standing>,
}

struct Standing {
    link: Option<Arc<Link>>,
    rests_until: Instant,
    /// Counts the failures since it last streamed a new checkpoint. `trouble` is the latest of them.
    backoff: Backoff,
    trouble: Option<Trouble>,
    /// The newest checkpoint that it ever streamed, and the newest that it has now.
    newest: u64,
    height: u64,
}

impl<'a> EndpointPool<'a> {
    pub fn new(ingest: &'a Ingest, chain_id: Option<ChainId>) -> Self {
        let now = Instant::now();
        let seat = |endpoint: &rimba_chain::Endpoint| Seat {
            pacer: Pacer::new(ingest.config.backfill.pace(endpoint.kind())),
            standing: Mutex::new(Standing {
                link: None,
                rests_until: now,
                backoff: Backoff::new(ingest.config.chain.first_backoff, ingest.config.chain.longest_backoff),
                trouble: None,
                newest: 0,
                height: 0,
            }),
        };
        Self {
            ingest,
            seats: ingest.endpoints.iter().map(seat).collect(),
            chain_id: Mutex::new(chain_id),
            followed: watch::Sender::default(),
            pause: Mutex::new(Some(ingest.clock.pause())),
            alarms: Mutex::new(Throttle::new(REMINDER)),
        }
    }

    pub fn endpoint(&self, rank: usize) -> &Endpoint {
        &self.ingest.endpoints[rank]
    }

    pub fn pacer(&self, rank: usize) -> &Pacer {
        &self.seats[rank].pacer
    }

    pub fn ranks(&self) -> std::ops::Range<usize> {
        0..self.seats.len()
    }

    /// The followed endpoint, and then the others that are not resting. For a `bulk` read, of history
    /// or of a long hole, Tatum is left out unless the config lets its credits go on that.
    pub fn to_ask(&self, bulk: bool) -> Vec<usize> {
        let (followed, spares_tatum) = (self.followed(), bulk && !self.ingest.config.tatum.spend_on_history);
        let may_ask = |rank: &usize| !(spares_tatum && self.endpoint(*rank).kind() == Source::Tatum);
        let others = self.ranks().filter(|rank| Some(*rank) != followed && self.is_rested(*rank));
        let ready: Vec<usize> = followed.into_iter().chain(others).filter(may_ask).collect();
        // A rest is short, and a gap is for good.
        if ready.is_empty() && bulk { self.ranks().filter(may_ask).collect() } else { ready }
    }

    pub fn rests_until(&self, rank: usize) -> Instant {
        self.seats[rank].standing.lock().rests_until
    }

    pub fn is_rested(&self, rank: usize) -> bool {
        self.rests_until(rank) <= Instant::now()
    }

    pub fn link(&self, rank: usize) -> Option<Arc<Link>> {
        self.seats[rank].standing.lock().link.clone()
    }

    /// Keeps a link, if it leads to our chain.
    pub fn admit(&self, rank: usize, link: Link) -> Result<Arc<Link>, Trouble> {
        let theirs = link.info.chain_id.clone();
        let ours = self.chain_id.lock().get_or_insert_with(|| theirs.clone()).clone();
        if theirs != ours {
            return Err(Trouble::WrongChain { theirs, ours });
        }
        let mut standing = self.seats[rank].standing.lock();
        standing.height = link.info.height;
        Ok(standing.link.insert(Arc::new(link)).clone())
    }

    pub fn height(&self, rank: usize) -> u64 {
        self.seats[rank].standing.lock().height
    }

    pub fn follow(&self, rank: usize, leave: CancellationToken) {
        *self.pause.lock() = None;
        self.followed.send_replace(Some((rank, leave)));
    }

    pub fn followed(&self) -> Option<usize> {
        self.followed.borrow().as_ref().map(|(rank, _)| *rank)
    }

    pub async fn until_following(&self) {
        _ = self.followed.subscribe().wait_for(Option::is_some).await;
    }

    /// Notes a streamed checkpoint, and says whether it is new for that endpoint.
    pub fn streamed(&self, rank: usize, number: u64) -> bool {
        let mut standing = self.seats[rank].standing.lock();
        standing.height = standing.height.max(number);
        if number <= standing.newest {
            return false;
        }
        standing.newest = number;
        standing.backoff.reset();
        if standing.trouble.take().is_some() {
            drop(standing);
            self.alarms.lock().reset();
        }
        true
    }

    /// Counts a failure, and gives the count and the wait that it has earned.
    pub fn strike(&self, rank: usize) -> (u32, Duration) {
        let backoff = &mut self.seats[rank].standing.lock().backoff;
        let wait = backoff.failed();
        (backoff.failures(), wait)
    }

    /// Leaves an endpoint alone for a while, and drops its connection so that the next one is new.
    pub fn rest(&self, rank: usize, trouble: Trouble) {
        let chain = &self.ingest.config.chain;
        let rest = match &trouble {
            refusal if refusal.is_refusal() => chain.retry_preferred,
            Trouble::Call(Error::RateLimited { retry_after: Some(wait) }) => {
                self.strike(rank).1.max(chain.retry_preferred.min(*wait))
            }
            // Waiting for it has taken long enough, and a halted chain should be met when it resumes.
            Trouble::Quiet(_) => chain.first_backoff,
            Trouble::Outdone => chain.max_lag,
            _ => self.strike(rank).1,
        };
        if let Some((_, leave)) = self.followed.borrow().as_ref().filter(|(followed, _)| *followed == rank) {
            leave.cancel();
            *self.pause.lock() = Some(self.ingest.clock.pause());
        }
        self.followed.send_if_modified(|followed| followed.take_if(|(followed, _)| *followed == rank).is_some());
        let before = {
            let mut standing = self.seats[rank].standing.lock();
            (standing.link, standing.rests_until) = (None, Instant::now() + rest);
            standing.trouble.replace(trouble.clone())
        };
        let kind = |trouble: &Trouble| (trouble.is_refusal(), trouble.is_reachable());
        let is_news = before.as_ref().is_none_or(|before| kind(before) != kind(&trouble));
        // The others' troubles may be long over, unless they have been tried since or are still resting.
        let all_tried = before.is_some() || !self.ranks().any(|rank| self.is_rested(rank));
        if !(all_tried && self.sound_alarm()) && is_news {
            tracing::warn!("{}: {trouble}. It will be tried again in {rest:?}", self.endpoint(rank));
        }
    }

    /// The error that ends the service, once every endpoint has turned out to serve another chain.
    pub fn check_chain(&self) -> anyhow::Result<()> {
        match self.all_troubles(|trouble| matches!(trouble, Trouble::WrongChain { .. })) {
            Some(troubles) => anyhow::bail!(
                "no endpoint serves this store's chain. {troubles}. Two chains never share a store: \
                 use another data folder (--data-dir) or another Redis (--redis-url)"
            ),
            None => Ok(()),
        }
    }

    /// Says whether no endpoint can be used, and logs that now and then.
    fn sound_alarm(&self) -> bool {
        let Some(troubles) = self.all_troubles(|trouble| !trouble.is_reachable()) else { return false };
        if self.check_chain().is_ok() && self.alarms.lock().take_turn() {
            tracing::error!(
                "no Sui endpoint can be reached. {troubles}. RIMBA will keep trying; \
                 to see it work with no network, run `rimba up --demo`"
            );
        }
        true
    }

    /// Every endpoint's trouble in words, if each has one of this kind.
    fn all_troubles(&self, kind: impl Fn(&Trouble) -> bool) -> Option<String> {
        let describe = |rank: usize| {
            let trouble = self.seats[rank].standing.lock().trouble.clone().filter(&kind)?;
            Some(format!("{}: {trouble}", self.endpoint(rank)))
        };
        Some(self.ranks().map(describe).collect::<Option<Vec<_>>>()?.join("; "))
    }
}
