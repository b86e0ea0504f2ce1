//! The scores of the newest round's question, for Prometheus.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::{family::Family, gauge::Gauge};
use rimba_core::{
    SECOND,
    forecast::Forecaster,
    rounds::{Chance, Horizon},
    score::Subset,
};
use rimba_runtime::observe::metrics::Metrics;

use crate::state::{Data, Fold};

type Labelled<T> = Family<Vec<(&'static str, String)>, T>;

struct Scores {
    brier: Labelled<Gauge<f64, AtomicU64>>,
    rounds: Labelled<Gauge>,
}

pub struct Gauges {
    main: Scores,
    outlook: Scores,
    last_headline_round: Gauge,
}

impl Gauges {
    pub fn new(metrics: &Metrics) -> Self {
        let scores = |prefix: &str, of: &str| Scores {
            brier: metrics.register(
                &format!("{prefix}brier"),
                &format!("The Brier score{of}; absent while no round is scored"),
                Family::default(),
            ),
            rounds: metrics.register(
                &format!("{prefix}scored_rounds"),
                &format!("The rounds behind the Brier score{of}"),
                Family::default(),
            ),
        };
        Self {
            main: scores("", ""),
            outlook: scores("outlook_", " of a chance in the outlook"),
            last_headline_round: metrics.register(
                "headline_last_round_timestamp_seconds",
                "The sighting time of the headline's newest scored round; 0 before the first",
                Gauge::default(),
            ),
        }
    }

    pub fn set(&self, fold: &Fold) {
        let names = &fold.tables.legend;
        let question = names.newest_question.as_ref().and_then(|question| names.question(question));
        for chance in Chance::ALL {
            let minutes = chance.minutes(Horizon::default()).to_string();
            let (scores, which) = match chance {
                Chance::Main => (&self.main, &[][..]),
                _ => (&self.outlook, &[("event", chance.event().into_str()), ("within_minutes", &minutes)][..]),
            };
            for (data, name) in [(Data::Headline, "headline"), (Data::Development, "development")] {
                for subset in Subset::ALL {
                    let total =
                        question.map(|question| fold.totals.get(question, chance, data, subset)).unwrap_or_default();
                    let rounds = [("subset", subset.into_str()), ("data", name)];
                    scores.rounds.get_or_create(&owned([which, &rounds].concat())).set(total.rounds);
                    for forecaster in Forecaster::ALL {
                        let labels = owned([which, &[("forecaster", forecaster.into_str())], &rounds].concat());
                        match total.brier(*forecaster) {
                            Some(brier) => _ = scores.brier.get_or_create(&labels).set(brier),
                            None => _ = scores.brier.remove(&labels),
                        }
                    }
                }
            }
        }
        self.last_headline_round.set(fold.totals.last_headline_round.unwrap_or(0) / SECOND);
    }
}

fn owned(labels: Vec<(&'static str, &str)>) -> Vec<(&'static str, String)> {
    labels.into_iter().map(|(name, value)| (name, value.into())).collect()
}
