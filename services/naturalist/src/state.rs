//! What a replica knows. Only the fold changes it, and requests read it.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use rimba_core::{
    blend::Model,
    input::Tip,
    naturalist::{Ask, Naturalist},
    record::Record,
    round::Call,
    rules::Rules,
    species::Species,
    trail::Trail,
};
use rimba_runtime::{Context, chain_watch::ChainWatch, feed::Feed, readiness::Gate};
use tokio::sync::{mpsc, oneshot, watch};

use crate::{metrics::Metrics, walrus::Wishes};

pub(crate) struct State {
    pub naturalist: Naturalist,
    pub trail: Trail,
    /// The newest checkpoint in the trail.
    pub tip: Option<Tip>,
    /// The model in effect and the next one, as far as they are fitted.
    pub models: Vec<Model>,
}

impl State {
    pub fn new(naturalist: Naturalist) -> Self {
        Self { naturalist, trail: Trail::default(), tip: None, models: Vec::new() }
    }

    pub fn model(&self, version: u64) -> Option<&Model> {
        self.models.iter().find(|model| model.version() == version)
    }

    /// Whether the model that the ledger names is fitted. No other may answer in its place.
    pub fn can_call(&self) -> bool {
        self.naturalist.blend().model_due().is_none_or(|version| self.model(version).is_some())
    }

    /// `None` unless [`Self::can_call`].
    pub fn call(&self, ask: Ask) -> Option<Call> {
        let model = match self.naturalist.blend().model_due() {
            Some(version) => Some(self.model(version)?),
            None => None,
        };
        Some(self.naturalist.call(ask, &self.trail, model))
    }
}

pub(crate) struct Replica {
    pub context: Context,
    pub rules: Rules,
    pub state: RwLock<State>,
    pub chain: ChainWatch,
    pub gate: Gate,
    pub feed: Feed,
    pub metrics: Metrics,
    /// Signals each newly fitted model.
    pub fitted: watch::Sender<()>,
    /// Bots' requests that wait for the ledger's answer, by ticket.
    pub tickets: Arc<Mutex<HashMap<u64, oneshot::Sender<Record>>>>,
    pub wishes: Wishes,
}

impl Replica {
    /// Also returns the species that Predict wishes recalled.
    pub fn new(context: &Context, rules: Rules) -> (Self, mpsc::Receiver<Species>) {
        let (chain, gate) = (ChainWatch::new(&context.config), context.readiness.gate("naturalist"));
        let (wishes, wished) = Wishes::new();
        let replica = Self {
            context: context.clone(),
            state: RwLock::new(State::new(Naturalist::new(rules.clone()))),
            rules,
            feed: Feed::new(context, chain.clone(), gate.clone()),
            chain,
            gate,
            metrics: Metrics::new(&context.metrics),
            fitted: watch::Sender::new(()),
            tickets: Arc::default(),
            wishes,
        };
        (replica, wished)
    }
}
