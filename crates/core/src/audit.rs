//! Checks a ledger against the invariants, and recomputes every forecast from what came before it.
//!
//! - I1: a call is written before its outcome, and each exactly once.
//! - I2: an outcome depends only on later checkpoints.
//! - I3: every cited note was written before the call, and counts no checkpoint after the sighting's.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    blend::{self, Blend, Model},
    input::Tip,
    labels::{ChainId, Source},
    naturalist::FORECAST_WINDOW,
    note::{Note, NoteId, Tally, Topic},
    probability::Probability,
    question::Question,
    record::{BotForecast, Record},
    round::{Answer, Call, Origin, Outcome, Round, RoundId},
};

/// Far below any change that could matter to a score, and above any rounding.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub round_id: RoundId,
    pub problem: String,
}

#[derive(Default)]
struct Learner {
    resolved: Tally,
    blend: Blend,
    model: Option<Model>,
}

#[derive(Default)]
pub struct Audit {
    chain_id: Option<ChainId>,
    /// The bots with a forecast on each open round.
    bots: HashMap<RoundId, Vec<String>>,
    called: HashSet<[u8; 16]>,
    open: BTreeMap<u64, Arc<Call>>,
    /// The original's numbers are not unique, so an id may name several.
    notes: HashMap<NoteId, Vec<Note>>,
    learners: HashMap<Question, Learner>,
    /// The first checkpoint of the gap whose rounds are being voided.
    gap: Option<u64>,
}

impl Audit {
    /// Takes the ledger's next entry, with the newest checkpoint that its writer had finished.
    /// Returns the round that it opened or resolved, and what is wrong up to here.
    pub fn take(&mut self, entry: u64, record: &Record, finished: Option<Tip>) -> (Option<Round>, Vec<Breach>) {
        let mut breaches = self.unresolved(record, finished);
        let (round_id, round, problems) = match record {
            Record::Call(call) => {
                (&call.round_id, Some(Round { call: call.clone(), outcome: None }), self.call(entry, call, finished))
            }
            Record::Outcome(outcome) => match self.open.remove(&outcome.call_entry) {
                Some(call) if call.round_id == outcome.round_id => {
                    let problems = self.outcome(&call, outcome).into_iter().collect();
                    (&outcome.round_id, Some(Round { call, outcome: Some(outcome.clone()) }), problems)
                }
                other => {
                    self.open.extend(other.map(|call| (outcome.call_entry, call)));
                    (&outcome.round_id, None, vec!["I1: its outcome has no open call before it".to_owned()])
                }
            },
            Record::Forecast(forecast) => {
                (&forecast.round_id, None, self.forecast(forecast, finished).into_iter().collect())
            }
            other => {
                self.remember(other);
                return (None, breaches);
            }
        };
        breaches.extend(problems.into_iter().map(|problem| Breach { round_id: round_id.clone(), problem }));
        (round, breaches)
    }

    fn remember(&mut self, record: &Record) {
        let mut keep = |note: &Note| {
            let named = self.notes.entry(note.id).or_default();
            named.extend((!named.contains(note)).then(|| note.clone()));
        };
        match record {
            Record::Written(written) => keep(&written.note),
            Record::Recalled(recalled) => recalled.notes.iter().for_each(|found| keep(&found.note)),
            Record::Opened(opened) => self.chain_id = Some(opened.chain_id.clone()),
            Record::Gap(gap) => self.gap = Some(gap.first),
            _ => {}
        }
    }

    /// The open rounds that a finished checkpoint or gap should have closed.
    fn unresolved(&mut self, record: &Record, finished: Option<Tip>) -> Vec<Breach> {
        let voiding = matches!(record, Record::Outcome(outcome) if outcome.answer == Answer::Void);
        let gap_ended = self.gap.take_if(|_| !voiding).is_some();
        let overdue =
            self.open.extract_if(.., |_, call| gap_ended || finished.is_some_and(|tip| tip.time > call.deadline()));
        overdue
            .map(|(_, call)| Breach { round_id: call.round_id.clone(), problem: "I1: its outcome is missing".into() })
            .collect()
    }

    fn call(&mut self, entry: u64, call: &Arc<Call>, finished: Option<Tip>) -> Vec<String> {
        let mut problems: Vec<String> = self.citations(call).collect();
        if !self.called.insert(call.round_id.fingerprint()) {
            problems.push("I1: it is called twice".into());
        }
        if finished.is_some_and(|tip| tip.checkpoint > call.sighting.checkpoint) {
            problems.push("I2: it was called after later checkpoints were taken in".into());
        }
        let stream = call.labels.stream;
        if self
            .chain_id
            .as_ref()
            .is_some_and(|chain_id| chain_id.source(if stream.is_real() { stream } else { Source::Custom }) != stream)
        {
            problems.push(format!("it is labelled {}, which this ledger's chain cannot be", stream.as_str()));
        }
        let learner = self.learners.entry(call.question.clone()).or_default();
        let base_rate = call.baselines.base_rate(learner.resolved);
        let frequency = call.baselines.frequency(learner.blend.wallet_tally(&call.sighting.transfer.sender), base_rate);
        let mut compare = |name: &str, recorded: Probability, derived: Probability, from: &str| {
            if (recorded.get() - derived.get()).abs() > TOLERANCE {
                problems.push(format!(
                    "its {name} probability is {}, and {from} give {}",
                    recorded.get(),
                    derived.get()
                ));
            }
        };
        compare("memory", call.memory, call.vote.probability(call.base_rate), "its citations");
        compare("base_rate", call.base_rate, base_rate, "the earlier outcomes");
        compare("frequency", call.frequency, frequency, "the earlier outcomes");
        let due = learner.blend.model_due();
        if learner.model.as_ref().map(Model::version) != due {
            learner.model = due.map(|version| Model::fit(&learner.blend.training_set(version)));
        }
        compare(
            "blend",
            call.blend.probability,
            learner.blend.recompute(call, learner.model.as_ref()),
            "its features and the earlier rounds",
        );
        if (call.blend.version, call.blend.model) != (blend::VERSION, due.unwrap_or(0)) {
            problems.push(format!(
                "it names the model {}.{}, which was not the one in effect",
                call.blend.version, call.blend.model
            ));
        }
        if call.origin == Origin::Sighting {
            learner.blend.called(call);
        }
        self.open.insert(entry, call.clone());
        problems
    }

    fn citations(&self, call: &Call) -> impl Iterator<Item = String> {
        let (cited, topic) = (&call.vote.neighbours.citations, Topic::from(&call.question));
        cited.iter().enumerate().filter_map(move |(position, citation)| {
            let id = citation.note_id;
            let Some(notes) = self.notes.get(&id) else {
                return Some(format!("I3: it cites the note {id}, which was not written before it"));
            };
            let same: Vec<&Note> = notes
                .iter()
                .filter(|note| {
                    note.tally == citation.tally
                        && note.topic == topic
                        && call.species.distance(&note.species) == citation.trait_distance
                })
                .collect();
            if same.len() <= cited[..position].iter().filter(|earlier| *earlier == citation).count() {
                return Some(format!(
                    "it cites the note {id} twice, or with a tally, distance or question that is not the note's"
                ));
            }
            same.iter()
                .all(|note| note.checkpoint > call.sighting.checkpoint)
                .then(|| format!("I3: it cites the note {id}, which counts a checkpoint after the sighting's"))
        })
    }

    fn forecast(&mut self, forecast: &BotForecast, finished: Option<Tip>) -> Option<String> {
        let call = self.open.values().find(|call| call.round_id == forecast.round_id);
        let in_time =
            call.is_some_and(|call| finished.is_some_and(|tip| tip.time - call.sighting.time <= FORECAST_WINDOW));
        let bots = self.bots.entry(forecast.round_id.clone()).or_default();
        let first = !bots.contains(&forecast.bot);
        bots.push(forecast.bot.clone());
        (!(in_time && first)).then(|| format!("the forecast of the bot {:?} is late, or its second", forecast.bot))
    }

    fn outcome(&mut self, call: &Call, outcome: &Outcome) -> Option<String> {
        self.bots.remove(&call.round_id);
        if let Some(moved) = outcome.answer.moved().filter(|_| call.origin == Origin::Sighting) {
            let learner = self.learners.entry(call.question.clone()).or_default();
            learner.resolved.count(moved);
            learner.blend.resolved(call, moved, outcome.time);
        }
        let in_time = outcome.time <= call.deadline();
        let problem = match outcome.answer {
            _ if outcome.checkpoint <= call.sighting.checkpoint => "it is not decided by a later checkpoint",
            Answer::Yes if !in_time || outcome.digest.is_empty() => "it is YES with no move by the deadline",
            Answer::No if in_time || !outcome.digest.is_empty() => {
                "it is NO, but was decided before the deadline or by a move"
            }
            Answer::Void if self.gap != Some(outcome.checkpoint) => "it is void with no gap",
            _ => return None,
        };
        Some(format!("I2: {problem}"))
    }
}
