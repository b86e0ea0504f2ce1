//! The species that Predict was asked about, on their way to the leader to be recalled.
//!
//! A species may be dropped at any point, since the next Predict about it queues it again.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use rimba_core::memory::Species;
use rimba_streams::{Error, Store};
use tokio::sync::mpsc;

const KEY: &str = "recall-wishes";
const AT_A_TIME: usize = 16;
const REPEAT_AFTER: Duration = Duration::from_secs(30);

pub(crate) struct RecallQueue {
    sender: mpsc::Sender<Species>,
    queued_at: Mutex<HashMap<Species, Instant>>,
}

impl RecallQueue {
    pub fn new() -> (Self, mpsc::Receiver<Species>) {
        let (sender, receiver) = mpsc::channel(AT_A_TIME);
        (Self { sender, queued_at: Mutex::default() }, receiver)
    }

    pub fn push(&self, species: Species) {
        let (mut queued_at, now) = (self.queued_at.lock(), Instant::now());
        if queued_at.get(&species).is_none_or(|last| now > *last + REPEAT_AFTER)
            && self.sender.try_send(species).is_ok()
        {
            queued_at.insert(species, now);
        }
    }
}

/// A key in the store, through which followers pass their queued species to the leader. It is no part of the ledger.
pub(crate) struct Mailbox {
    store: Store,
    held: Vec<Species>,
}

impl Mailbox {
    pub fn new(store: Store) -> Self {
        Self { store, held: Vec::new() }
    }

    pub fn hold(&mut self, species: Species) {
        if self.held.len() < AT_A_TIME {
            self.held.push(species);
        }
    }

    pub async fn post(&mut self) -> Result<(), Error> {
        let sentences: Vec<String> = self.held.drain(..).map(|species| species.sentence()).collect();
        if sentences.is_empty() { Ok(()) } else { self.store.put(KEY, sentences.join("\n").into()).await }
    }

    pub async fn collect(&self) -> Result<Vec<Species>, Error> {
        let Some(posted) = self.store.get(KEY).await?.filter(|posted| !posted.is_empty()) else {
            return Ok(Vec::new());
        };
        self.store.swap(KEY, Some(&posted), b"").await?;
        Ok(String::from_utf8_lossy(&posted).lines().filter_map(|sentence| sentence.parse().ok()).collect())
    }
}
