//! A stand-in Walrus Memory relayer that keeps its notes in memory.
//!
//! It enforces the real protocol (signatures, nonces, SEAL sessions, points, idempotency), and
//! shares no code with `walrus-memory`, so that it is an independent check on that client.

mod answer;
mod auth;
mod clock;
mod index;
mod jobs;
mod knobs;
mod points;
mod reads;
mod seal;
mod server;
mod state;
#[cfg(test)]
mod tests;
mod writes;

use std::{
    io,
    net::Ipv4Addr,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use knobs::{Knobs, Refusal, Share};
pub use points::Limits;
pub use state::{Counts, Route};

use state::Shared;

/// How a stand-in starts. The default has the real limits, no delays and no faults.
#[derive(Clone, Debug, Default)]
pub struct Options {
    unlimited: bool,
}

impl Options {
    /// Points are counted, but never run out.
    pub fn unlimited() -> Self {
        Self { unlimited: true }
    }
}

/// A running stand-in. Dropping it stops the server.
pub struct Relayer {
    shared: Arc<Shared>,
    _stop: DropGuard,
}

impl Relayer {
    pub async fn start(options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let stop = CancellationToken::new();
        let url = format!("http://{}", listener.local_addr()?);
        let knobs = Knobs { limits: (!options.unlimited).then(Limits::default), ..Knobs::default() };
        let shared = Arc::new(Shared::new(url, knobs));
        tokio::spawn(server::serve(listener, Arc::clone(&shared), stop.clone()));
        Ok(Self { shared, _stop: stop.drop_guard() })
    }

    pub fn url(&self) -> &str {
        &self.shared.url
    }

    /// The one key that it accepts, as `suiprivkey1…`. It is public, and the same for every stand-in.
    pub fn delegate_key(&self) -> String {
        auth::delegate_key().to_suiprivkey().expect("33 bytes fit in Bech32")
    }

    pub fn account_id(&self) -> String {
        auth::ACCOUNT_ID.to_owned()
    }

    /// Changes knobs, as in `relayer.set(|knobs| knobs.drop_hits = Share::All)`.
    pub fn set(&self, change: impl FnOnce(&mut Knobs)) {
        change(&mut self.shared.lock().knobs);
    }

    /// Refuses the next `calls` signed calls, without charging for them.
    pub fn refuse_next(&self, calls: u64, refusal: Refusal) {
        self.shared.lock().outage = Some((refusal, calls));
    }

    /// Refuses every signed call until [`Self::stop_refusing`].
    pub fn refuse_all(&self, refusal: Refusal) {
        self.refuse_next(u64::MAX, refusal);
    }

    pub fn stop_refusing(&self) {
        self.shared.lock().outage = None;
    }

    /// Its clock, which rules timestamps, sessions, the windows of points and the jobs.
    /// Give it to a client to keep the two in step.
    pub fn clock(&self) -> impl Fn() -> SystemTime + Clone + Send + Sync + use<> {
        let clock = Arc::clone(&self.shared.clock);
        move || clock.now().into()
    }

    pub fn advance_clock(&self, by: Duration) {
        self.shared.clock.advance(by);
    }

    /// Stops the clock at `time`. From then on only this and [`Self::advance_clock`] move it.
    pub fn freeze_clock(&self, time: SystemTime) {
        self.shared.clock.freeze(time.into());
    }

    /// Stores a note at once, with no job and no charge.
    pub fn insert(&self, namespace: &str, text: &str) {
        let mut state = self.shared.lock();
        let now = state.now;
        state.index.insert(namespace, text, now);
    }

    /// A namespace's stored notes, oldest first, copies included.
    pub fn texts(&self, namespace: &str) -> Vec<String> {
        let state = self.shared.lock();
        state.index.notes(namespace).iter().map(|note| note.text.clone()).collect()
    }

    pub fn counts(&self) -> Counts {
        self.shared.lock().counts.clone()
    }
}
