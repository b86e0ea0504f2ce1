//! What a replica knows. Only the fold changes it, and requests read it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicI64},
};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use rimba_core::{
    chain::Tip,
    forecast::{Model, Models, Recipe, Starter},
    memory::Species,
    naturalist::{CallInput, Naturalist},
    rounds::{Call, Record},
    rules::Rules,
    wallets::RecentTransfers,
};
use rimba_runtime::{
    Context,
    replica::{chain_watch::ChainWatch, feed::Feed, readiness::Gate},
};
use tokio::sync::{mpsc, oneshot, watch};

use crate::{metrics::Metrics, recall_queue::RecallQueue};

pub(crate) struct State {
    pub naturalist: Naturalist,
    pub recent: RecentTransfers,
    /// The newest checkpoint in the recent transfers.
    pub tip: Option<Tip>,
    /// The model in effect and the next one, as far as they are fitted.
    pub models: Models,
}

impl State {
    pub fn new(naturalist: Naturalist) -> Self {
        Self { naturalist, recent: RecentTransfers::default(), tip: None, models: Models::default() }
    }

    /// That of a ledger with no entry yet.
    pub fn fresh(rules: &Rules, starter: Option<Arc<Starter>>) -> Self {
        Self::new(Naturalist::new(rules.clone()).expecting(starter))
    }

    pub fn model(&self, version: u64) -> Option<&Model> {
        self.models.get(Recipe::CURRENT, version)
    }

    /// Whether the model that the ledger names is fitted. No other may answer in its place.
    pub fn can_call(&self) -> bool {
        self.naturalist.learner().model_due().is_none_or(|version| self.model(version).is_some())
    }

    /// `None` unless [`Self::can_call`].
    pub fn call(&self, input: CallInput) -> Option<Call> {
        let model = match self.naturalist.learner().model_due() {
            Some(version) => Some(self.model(version)?),
            None => None,
        };
        Some(self.naturalist.call(input, &self.recent, model))
    }
}

pub(crate) struct Replica {
    pub context: Context,
    pub rules: Rules,
    /// For a ledger that this replica opens.
    pub starter: Option<Arc<Starter>>,
    /// The time of the newest checkpoint whose records are all in `state`.
    pub finished_time: AtomicI64,
    /// The store may have lost archived entries, so nothing is written until the archive has been asked.
    pub needs_repair: AtomicBool,
    pub state: RwLock<State>,
    pub chain: ChainWatch,
    pub gate: Gate,
    pub feed: Feed,
    pub metrics: Metrics,
    /// Signals each newly fitted model.
    pub fitted: watch::Sender<()>,
    /// Bots' requests that wait for the ledger's answer, by ticket.
    pub tickets: Mutex<HashMap<u64, oneshot::Sender<Record>>>,
    pub recall_queue: RecallQueue,
}

impl Replica {
    /// Also returns the species that Predict asks to have recalled.
    pub fn new(context: &Context, rules: Rules, starter: Option<Arc<Starter>>) -> (Self, mpsc::Receiver<Species>) {
        let (chain, gate) = (ChainWatch::new(&context.config), context.readiness.gate("naturalist"));
        let (recall_queue, queued) = RecallQueue::new();
        let replica = Self {
            context: context.clone(),
            state: RwLock::new(State::new(Naturalist::new(rules.clone()))),
            starter: starter.filter(|starter| starter.question == rules.question),
            finished_time: AtomicI64::new(0),
            needs_repair: AtomicBool::new(true),
            rules,
            feed: Feed::new(context, chain.clone(), gate.clone()),
            chain,
            gate,
            metrics: Metrics::new(&context.metrics),
            fitted: watch::Sender::new(()),
            tickets: Mutex::default(),
            recall_queue,
        };
        (replica, queued)
    }
}
