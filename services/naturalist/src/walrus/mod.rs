//! Walrus Memory, within the relayer's limits. Only the leader calls it, and what it learns
//! reaches every replica through the ledger.

mod breaker;
mod parse;
mod points;
mod recaller;
mod uploader;

use std::sync::Arc;

use anyhow::Context;
use foldhash::HashMap;
use rimba_core::{
    chain::Tip,
    memory::{Metric, NoteId, Species},
    naturalist::Naturalist,
    rounds::{ChainId, Record},
};
use rimba_runtime::{Config, Secrets};
use rimba_streams::Error;
use tokio::sync::mpsc;
use walrus_memory::{Client, Credentials};

pub use self::parse::{ParsedRecall, parse_recall, request};
use self::{points::Points, recaller::Recaller, uploader::NoteUploader};
use crate::{metrics::Metrics, recall_queue::Mailbox, state::Replica};

/// The relayer's client, if the credentials are set. Making it sends nothing.
pub fn client(config: &Config, secrets: &Secrets) -> anyhow::Result<Option<Client>> {
    let Some(account) = &secrets.walrus else { return Ok(None) };
    let credentials = Credentials::new(account.delegate_key.expose(), &account.account_id)
        .context("MEMWAL_DELEGATE_KEY or MEMWAL_ACCOUNT_ID is wrong")?;
    let url = account.server_url.as_deref().unwrap_or(walrus_memory::MAINNET_URL);
    let client = Client::builder(url, credentials).timeout(config.walrus.timeout).build();
    Ok(Some(client.context("the Walrus Memory client cannot start (MEMWAL_SERVER_URL)")?))
}

/// What a task needs to call the relayer.
#[derive(Clone)]
struct Line {
    client: Client,
    points: Points,
    config: Arc<Config>,
    metrics: Metrics,
    /// Known once the chain is.
    namespace: Option<Arc<str>>,
}

pub(crate) struct WalrusWorker {
    replica: Arc<Replica>,
    line: Line,
    pub recaller: Recaller,
    /// Walrus's distances in its latest answer for each species, when they do not decide the vote.
    /// They are no part of the fold: the leader copies them into the calls that it writes.
    pub distances: HashMap<Species, Vec<(NoteId, f32)>>,
    uploader: NoteUploader,
    recall_queue: mpsc::Receiver<Species>,
    mailbox: Mailbox,
}

impl WalrusWorker {
    pub fn new(replica: &Arc<Replica>, client: Client, recall_queue: mpsc::Receiver<Species>) -> Self {
        let (context, metrics) = (&replica.context, replica.metrics.clone());
        let points = Points::new(context.store.clone(), &context.config.walrus, metrics.points.clone());
        let line = Line { client, points, config: context.config.clone(), metrics, namespace: None };
        Self {
            replica: replica.clone(),
            recaller: Recaller::new(line.clone()),
            distances: HashMap::default(),
            uploader: NoteUploader::new(line.clone()),
            line,
            recall_queue,
            mailbox: Mailbox::new(context.store.clone()),
        }
    }

    /// Starts over with no requests under way, after the store lost the notes that they were about.
    pub fn forget(&mut self) {
        self.line.namespace = None;
        (self.recaller, self.uploader) = (Recaller::new(self.line.clone()), NoteUploader::new(self.line.clone()));
    }

    /// Names the chain, which decides the namespace, and warms up the first time.
    pub fn follow(&mut self, chain_id: &ChainId) {
        if self.line.namespace.is_none() {
            let namespace = chain_id.namespace(&self.line.config.walrus.namespace);
            tracing::info!("using Walrus Memory, in the namespace {namespace:?}");
            self.line.namespace = Some(namespace.into());
            (self.recaller, self.uploader) = (Recaller::new(self.line.clone()), NoteUploader::new(self.line.clone()));
            self.recaller.warm_up(&self.replica.rules.coins);
        }
    }

    /// Completes when a request has ended or Predict has queued a species. Cancelling it loses nothing.
    pub async fn news(&mut self, leads: bool) {
        tokio::select! {
            () = self.recaller.news() => {}
            () = self.uploader.news() => {}
            Some(species) = self.recall_queue.recv() => match leads {
                true => self.recaller.in_background(species),
                false => self.mailbox.hold(species),
            },
        }
    }

    /// The next thing for the ledger to record, with `tip` the checkpoint that it has reached.
    pub fn next_record(&mut self, naturalist: &Naturalist, tip: Tip) -> Option<Record> {
        while let Some((species, recall)) = self.recaller.peek() {
            let ParsedRecall { mut recalled, ignored } = parse_recall(naturalist, species, recall, tip);
            let decisive = naturalist.rules().vote.metric == Metric::Embedding;
            let known = naturalist
                .notebook()
                .is_some_and(|notebook| !decisive || notebook.has_embeddings(&species, &recalled.embeddings));
            if !known || !recalled.notes.is_empty() || naturalist.must_recall(&species) {
                if !decisive {
                    recalled.embeddings.clear();
                }
                // The answer stays, and is let go once the ledger has it and it adds nothing more.
                return Some(Record::Recalled(recalled));
            }
            for (cause, count) in ignored {
                self.line.metrics.notes_ignored.get_or_create(&[("cause", cause)]).inc_by(count);
            }
            if !decisive {
                self.distances.insert(species, recalled.embeddings);
            }
            self.recaller.pop();
        }
        self.uploader.next_record(naturalist)
    }

    pub async fn keep_up(&mut self, leads: bool) -> Result<(), Error> {
        self.line.metrics.breaker_open.set((leads && self.recaller.is_resting()).into());
        if !leads {
            return self.mailbox.post().await;
        }
        {
            let naturalist = &self.replica.state.read().naturalist;
            if naturalist.notebook().is_none() {
                self.recaller.warm_up(&self.replica.rules.coins);
            }
            let held = naturalist.writer().with_news().filter(|species| naturalist.must_recall(species));
            held.for_each(|species| self.recaller.in_background(*species));
        }
        self.mailbox.collect().await?.into_iter().for_each(|species| self.recaller.in_background(species));
        Ok(())
    }
}
