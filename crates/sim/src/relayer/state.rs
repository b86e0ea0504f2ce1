//! Everything that the stand-in holds, under one lock, and what it counts for tests.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use parking_lot::{Mutex, MutexGuard};

use super::{Knobs, Refusal, auth::Gate, clock::Clock, index::Index, jobs::Jobs, points::Meter};

/// The routes that the stand-in serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Version,
    Config,
    Health,
    /// The one Sui JSON-RPC call that the official SDK makes.
    SuiObject,
    Recall,
    Remember,
    RememberBulk,
    JobStatus,
    BulkStatus,
    Stats,
    Restore,
}

/// What the stand-in has seen since it started.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub(super) by_route: BTreeMap<Route, u64>,
    /// Points of the calls that were let through.
    pub points: u64,
    /// 429s caused by the limits. Forced ones are not counted.
    pub rate_limited: u64,
    /// Calls with a bad signature, timestamp, nonce or account. Forced 401s are not counted.
    pub unauthorized: u64,
    /// Different valid SEAL sessions.
    pub sessions: u64,
    /// Calls whose SEAL session was missing, expired or forged.
    pub bad_sessions: u64,
}

impl Counts {
    /// Requests that arrived, whatever the answer. A slow one counts before it is answered.
    pub fn requests(&self, route: Route) -> u64 {
        self.by_route.get(&route).copied().unwrap_or(0)
    }
}

pub(super) struct Shared {
    pub url: String,
    pub clock: Arc<Clock>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// When the lock was taken.
    pub now: DateTime<Utc>,
    pub knobs: Knobs,
    /// A forced answer, and how many more calls get it.
    pub outage: Option<(Refusal, u64)>,
    pub gate: Gate,
    pub sessions: HashSet<[u8; 32]>,
    pub meter: Meter,
    pub jobs: Jobs,
    pub index: Index,
    pub counts: Counts,
}

impl Shared {
    pub fn new(url: String, knobs: Knobs) -> Self {
        Self { url, clock: Arc::default(), state: Mutex::new(State { knobs, ..State::default() }) }
    }

    /// Brings the jobs up to date first, so that they end under the knobs of their time.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        state.now = self.clock.now();
        state.jobs.settle(&mut state.index, &state.knobs, state.now);
        guard
    }
}
