//! Runs recalls side by side, one for each species however many ask.

use std::{collections::VecDeque, time::Duration};

use foldhash::{HashMap, HashSet};
use rimba_core::{chain::Coins, memory::Species};
use rimba_runtime::observe::trace;
use tokio::{task::JoinSet, time::Instant};
use tracing::{Instrument, field::Empty};
use walrus_memory::{Recall, cost};

use super::{Line, breaker::Breaker, parse, points::Purpose};

const MAX_IN_FLIGHT: usize = 32;
/// After the budget refuses a recall, the store is not asked again for this long.
const BACK_OFF: Duration = Duration::from_secs(1);
/// An empty answer may be false, and costs little to repeat sooner.
const EMPTY_LASTS: Duration = Duration::from_secs(60);

/// With each coin, these reach every pace and familiarity, which weigh most in the distance.
const WARM_UP: [&str; 4] = [
    "new counterparty, no earlier move seen, first sighting",
    "repeat counterparty, moved within 2 min, regular",
    "new counterparty, moved within 15 min, seen a few times",
    "repeat counterparty, quiet for an hour+, regular",
];

enum Ended {
    Answered(Recall),
    Failed,
    NoPoints(Purpose),
}

pub(crate) struct Recaller {
    line: Line,
    breaker: Breaker,
    tasks: JoinSet<(Species, Ended)>,
    in_flight: HashSet<Species>,
    /// When each species was last answered, and when it may be recalled again.
    answered: HashMap<Species, (Instant, Instant)>,
    /// Answers that the ledger has not taken in yet.
    answers: VecDeque<(Species, Recall)>,
    sightings_after: Instant,
    background_after: Instant,
}

impl Recaller {
    pub(super) fn new(line: Line) -> Self {
        let (config, now) = (&line.config.walrus, Instant::now());
        Self {
            breaker: Breaker::new(config.breaker_failures, config.breaker_pause),
            line,
            tasks: JoinSet::new(),
            in_flight: HashSet::default(),
            answered: HashMap::default(),
            answers: VecDeque::new(),
            sightings_after: now,
            background_after: now,
        }
    }

    /// Recalls the species unless it was recalled lately, and says whether an answer is on its way.
    pub fn for_sighting(&mut self, species: Species, traceparent: &str) -> bool {
        if Instant::now() >= self.sightings_after {
            self.start(species, Purpose::Sighting, traceparent);
        }
        self.in_flight.contains(&species)
    }

    pub fn in_background(&mut self, species: Species) {
        if Instant::now() >= self.background_after && self.in_flight.len() < MAX_IN_FLIGHT / 2 {
            self.start(species, Purpose::Background, "");
        }
    }

    /// These are also the signed calls that show at once whether the credentials work.
    pub(super) fn warm_up(&mut self, coins: &Coins) {
        for past in WARM_UP {
            let sentences = coins.iter().map(|coin| {
                format!("very large odd {} transfer, single recipient, afternoon UTC, {past}", coin.symbol)
            });
            sentences.filter_map(|sentence| sentence.parse().ok()).for_each(|species| self.in_background(species));
        }
    }

    pub fn answered_since(&self, species: &Species, time: Instant) -> bool {
        self.answered.get(species).is_some_and(|(answered, _)| *answered >= time)
    }

    pub(super) fn is_resting(&self) -> bool {
        self.breaker.is_open(Instant::now())
    }

    pub(super) fn peek(&self) -> Option<(Species, &Recall)> {
        self.answers.front().map(|(species, recall)| (*species, recall))
    }

    pub(super) fn pop(&mut self) {
        self.answers.pop_front();
    }

    /// Completes when a recall has ended.
    pub(super) async fn news(&mut self) {
        let Some(Ok((species, ended))) = self.tasks.join_next().await else { return std::future::pending().await };
        self.in_flight.remove(&species);
        let (now, config) = (Instant::now(), &self.line.config.walrus);
        let result = match ended {
            Ended::Answered(recall) => {
                self.breaker.succeeded();
                let lasts =
                    if recall.hits.is_empty() { EMPTY_LASTS.min(config.refresh_after) } else { config.refresh_after };
                self.answered.insert(species, (now, now + lasts));
                self.answers.push_back((species, recall));
                "answered"
            }
            Ended::Failed => {
                // The sighting that waited must not start the same recall again at once.
                (self.sightings_after, self.background_after) = (now + BACK_OFF, now + BACK_OFF);
                if self.breaker.failed(now) {
                    tracing::warn!("recall rests for {:?}, and calls go on without it", config.breaker_pause);
                }
                "failed"
            }
            Ended::NoPoints(purpose) => {
                self.background_after = now + BACK_OFF;
                if purpose == Purpose::Sighting {
                    self.sightings_after = now + BACK_OFF;
                }
                "no_points"
            }
        };
        self.line.metrics.recalls.get_or_create(&[("result", result)]).inc();
    }

    fn start(&mut self, species: Species, purpose: Purpose, traceparent: &str) {
        let now = Instant::now();
        let room = if self.breaker.is_on_trial() { 1 } else { MAX_IN_FLIGHT };
        let recent = self.answered.get(&species).is_some_and(|(_, again)| now < *again);
        let Some(namespace) = self.line.namespace.clone() else { return };
        if recent || self.breaker.is_open(now) || self.in_flight.len() >= room || !self.in_flight.insert(species) {
            return;
        }
        let span = tracing::info_span!(parent: None, "recall", %species, otel.kind = "client", trace_id = Empty);
        let span = trace::adopt(span, traceparent);
        let line = self.line.clone();
        self.tasks.spawn(async move { (species, recall(&line, &namespace, species, purpose).await) }.instrument(span));
    }
}

async fn recall(line: &Line, namespace: &str, species: Species, purpose: Purpose) -> Ended {
    if !line.points.spend(cost::RECALL, purpose).await {
        return Ended::NoPoints(purpose);
    }
    let started = Instant::now();
    let answer = line.client.recall(&parse::request(&line.config.walrus, namespace, species)).await;
    line.metrics.recall_seconds.observe(started.elapsed().as_secs_f64());
    let cause = match answer {
        Ok(recall) if recall.all_dropped() => {
            format!("the relayer could not fetch or decrypt any of its {} hits", recall.dropped)
        }
        Ok(recall) => return Ended::Answered(recall),
        Err(error) => {
            line.points.heed(&error).await;
            error.to_string()
        }
    };
    tracing::warn!("a recall failed: {cause}");
    Ended::Failed
}
