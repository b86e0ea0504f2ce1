//! The species that Predict was asked about, on their way to the leader to be recalled.
//!
//! A wish may be dropped at any point: the next Predict about that species repeats it.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use rimba_core::species::Species;
use rimba_streams::{Error, Store};
use tokio::sync::mpsc;

const KEY: &str = "recall-wishes";
const AT_A_TIME: usize = 16;
const REPEAT_AFTER: Duration = Duration::from_secs(30);

pub(crate) struct Wishes {
    sender: mpsc::Sender<Species>,
    made: Mutex<HashMap<Species, Instant>>,
}

impl Wishes {
    pub fn new() -> (Self, mpsc::Receiver<Species>) {
        let (sender, receiver) = mpsc::channel(AT_A_TIME);
        (Self { sender, made: Mutex::default() }, receiver)
    }

    pub fn make(&self, species: Species) {
        let (mut made, now) = (self.made.lock(), Instant::now());
        if made.get(&species).is_none_or(|last| now > *last + REPEAT_AFTER) && self.sender.try_send(species).is_ok() {
            made.insert(species, now);
        }
    }
}

/// A key in the store, through which followers pass their wishes on. It is no part of the ledger.
pub(super) struct Mailbox {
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
