//! The scores of the newest round's question, for Prometheus.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::{family::Family, gauge::Gauge};
use rimba_core::{SECOND, forecast::Forecaster, score::Subset};
use rimba_runtime::observe::metrics::{Fixed, Metrics};

use crate::state::{Data, Fold};

pub struct Gauges {
    brier: Family<Fixed<3>, Gauge<f64, AtomicU64>>,
    rounds: Family<Fixed<2>, Gauge>,
    last_headline_round: Gauge,
}

impl Gauges {
    pub fn new(metrics: &Metrics) -> Self {
        Self {
            brier: metrics.register("brier", "The Brier score; absent while no round is scored", Family::default()),
            rounds: metrics.register("scored_rounds", "The rounds behind the Brier score", Family::default()),
            last_headline_round: metrics.register(
                "headline_last_round_timestamp_seconds",
                "The sighting time of the headline's newest scored round; 0 before the first",
                Gauge::default(),
            ),
        }
    }

    pub fn set(&self, fold: &Fold) {
        let names = &fold.tables.names;
        let question = names.newest_question.as_ref().and_then(|question| names.question(question));
        for (data, name) in [(Data::Headline, "headline"), (Data::Development, "development")] {
            for subset in Subset::ALL {
                let total = question.map(|question| fold.totals.get(question, data, subset)).unwrap_or_default();
                let (subset, data) = (("subset", subset.as_str()), ("data", name));
                self.rounds.get_or_create(&[subset, data]).set(total.rounds.cast_signed());
                for forecaster in Forecaster::ALL {
                    let labels = [("forecaster", forecaster.as_str()), subset, data];
                    match total.brier(*forecaster) {
                        Some(brier) => _ = self.brier.get_or_create(&labels).set(brier),
                        None => _ = self.brier.remove(&labels),
                    }
                }
            }
        }
        self.last_headline_round.set(fold.totals.last_headline_round.unwrap_or(0) / SECOND);
    }
}
