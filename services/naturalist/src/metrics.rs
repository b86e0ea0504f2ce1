//! The naturalist's metrics. Counters count what this replica wrote, so sum them over replicas.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram};
use rimba_core::rounds::{Answer, Freshness, JobState, Record};
use rimba_runtime::observe::metrics::{self, Fixed, seconds_histogram};

type Counters = Family<Fixed<1>, Counter>;

#[derive(Clone)]
pub(crate) struct Metrics {
    pub open_rounds: Gauge,
    pub notes_used_today: Gauge,
    pub notes_waiting: Gauge,
    pub call_lag: Gauge,
    pub breaker_open: Gauge,
    pub price_age: Family<[(&'static str, String); 1], Gauge<f64, AtomicU64>>,
    pub model_fits: Counter,
    pub points: Counter,
    pub recall_seconds: Histogram,
    pub recalls: Counters,
    pub notes_ignored: Counters,
    calls: Counters,
    late_calls: Counter,
    flood_calls: Counter,
    outcomes: Counters,
    notes_written: Counter,
    note_jobs: Counters,
}

impl Metrics {
    pub fn new(registry: &metrics::Metrics) -> Self {
        let gauge = |name: &str, help: &str| registry.register(name, help, Gauge::default());
        let counter = |name: &str, help: &str| registry.register(name, help, Counter::default());
        // Each series starts at zero, so that a rate sees its first event.
        let counters = |name: &str, help: &str, label: &'static str, values: &[&'static str]| {
            let family = registry.register(name, help, Counters::default());
            values.iter().for_each(|value| drop(family.get_or_create(&[(label, *value)])));
            family
        };
        let states = [Freshness::Fresh, Freshness::Cached, Freshness::Unavailable].map(<&str>::from);
        Self {
            open_rounds: gauge("open_rounds", "Rounds that the chain has not decided yet"),
            notes_used_today: gauge("notes_used_today", "Notes written on the newest checkpoint's UTC day"),
            notes_waiting: gauge("notes_waiting", "Notes that Walrus has not stored yet"),
            breaker_open: gauge("recall_breaker_open", "Whether recall is resting after failures"),
            price_age: registry.register(
                "price_age_seconds",
                "Checkpoint time since swaps last priced a coin; infinite if they never have",
                Family::default(),
            ),
            model_fits: counter("model_fits", "Fits of the blend's model that this replica started"),
            points: counter("walrus_points", "Points spent at the relayer"),
            recall_seconds: registry.register(
                "recall_duration_seconds",
                "Time that the relayer took over a recall",
                seconds_histogram(),
            ),
            recalls: counters("recalls", "Recalls, by how they ended", "result", &["answered", "failed", "no_points"]),
            notes_ignored: counters(
                "notes_ignored",
                "Recalled texts that did not vote",
                "cause",
                &["dropped", "invalid", "other_question", "other_coin", "future"],
            ),
            calls: counters("calls", "Calls written, by the state of their memory", "memory", &states),
            late_calls: counter(
                "late_calls",
                "Calls written too late for the headline, apart from those made from history",
            ),
            flood_calls: counter("flood_calls", "Calls on senders with over 60 sightings in the hour before"),
            call_lag: gauge("call_lag_seconds", "How long the oldest sighting with no call has waited"),
            outcomes: counters(
                "outcomes",
                "Outcomes written",
                "state",
                &[Answer::Yes, Answer::No, Answer::Void].map(<&str>::from),
            ),
            notes_written: counter("notes_written", "Notes written to the ledger"),
            note_jobs: counters(
                "note_jobs",
                "News of the relayer's write jobs",
                "state",
                &["accepted", "done", "failed"],
            ),
        }
    }

    pub fn wrote(&self, record: &Record) {
        match record {
            Record::Call(call) => {
                self.calls.get_or_create(&[("memory", call.freshness.into_str())]).inc();
                self.flood_calls.inc_by(call.flood.into());
                self.late_calls.inc_by((call.late && !call.from_history).into());
            }
            Record::Outcome(outcome) => _ = self.outcomes.get_or_create(&[("state", outcome.answer.into_str())]).inc(),
            Record::Written(_) => _ = self.notes_written.inc(),
            Record::Jobs(jobs) => {
                for job in jobs {
                    let state = match job.state {
                        JobState::Accepted { .. } => "accepted",
                        JobState::Done { .. } => "done",
                        JobState::Failed { .. } => "failed",
                    };
                    self.note_jobs.get_or_create(&[("state", state)]).inc();
                }
            }
            _ => {}
        }
    }
}
