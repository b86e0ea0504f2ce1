//! Checks a ledger against the invariants, and recomputes every forecast from what came before it.
//!
//! - I1: a call is written before its outcome, and each exactly once.
//! - I2: an outcome depends only on later checkpoints.
//! - I3: every cited note was written before the call, and counts no checkpoint after the sighting's.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    chain::Tip,
    forecast::{Answering, Forecast, Forecaster, Learner, Learners, Models, Recipe, Starter, Teacher},
    memory::{Note, NoteId, Topic},
    naturalist::FORECAST_WINDOW,
    rounds::{Answer, BotForecast, Call, ChainId, Chance, Entrant, Outcome, Question, Record, Round, RoundId, Source},
};

/// Far below any change that could matter to a score, and above any rounding.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub round_id: RoundId,
    pub problem: String,
}

#[derive(Default)]
pub struct Audit {
    chain_id: Option<ChainId>,
    /// The bots with a forecast on each open round.
    bots: HashMap<RoundId, Vec<Entrant>>,
    called: HashSet<[u8; 16]>,
    open: BTreeMap<u64, Arc<Call>>,
    /// The original's numbers are not unique, so an id may name several.
    notes: HashMap<NoteId, Vec<Note>>,
    starter: Option<Arc<Starter>>,
    teacher: Teacher,
    learners: HashMap<Question, (Learner, Models)>,
    /// The first checkpoint of the gap whose rounds are being voided.
    gap: Option<u64>,
    /// The finished checkpoint that the open rounds were last compared with.
    compared: Option<Tip>,
}

/// The audit learns every question that the ledger has asked.
impl Learners for HashMap<Question, (Learner, Models)> {
    fn of(&mut self, question: &Question) -> Option<&mut Learner> {
        self.get_mut(question).map(|(learner, _)| learner)
    }

    fn take_back(&mut self, entry: u64) {
        self.values_mut().for_each(|(learner, _)| learner.take_back(entry));
    }
}

impl Audit {
    /// Takes the ledger's next entry, with the newest checkpoint that its writer had finished.
    /// Returns the round that it opened or resolved, and what is wrong up to here.
    pub fn take(&mut self, entry: u64, record: &Record, finished: Option<Tip>) -> (Option<Round>, Vec<Breach>) {
        let (round, breaches) = self.check(entry, record, finished);
        let resolved = round.as_ref().filter(|round| round.outcome.is_some()).map(|round| &*round.call);
        self.teacher.apply(entry, record, finished, resolved, &mut self.learners, |_, _| {});
        (round, breaches)
    }

    fn check(&mut self, entry: u64, record: &Record, finished: Option<Tip>) -> (Option<Round>, Vec<Breach>) {
        let mut breaches = self.unresolved(record, finished);
        let (round_id, round, problems) = match record {
            Record::Call(call) => {
                (&call.round_id, Some(Round::new(call.clone(), None)), self.call(entry, call, finished))
            }
            Record::Outcome(outcome) => match self.open.remove(&outcome.call_entry) {
                Some(call) if call.round_id == outcome.round_id => {
                    let problems = self.outcome(&call, outcome).into_iter().collect();
                    (&outcome.round_id, Some(Round::new(call, Some(outcome.clone()))), problems)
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
            Record::Opened(opened) => {
                (self.chain_id, self.starter) = (Some(opened.chain_id.clone()), opened.starter.clone())
            }
            Record::Gap(gap) => self.gap = Some(gap.first),
            _ => {}
        }
    }

    /// The open rounds that a finished checkpoint or gap should have closed.
    fn unresolved(&mut self, record: &Record, finished: Option<Tip>) -> Vec<Breach> {
        let voiding = matches!(record, Record::Outcome(outcome) if outcome.answer == Answer::Void);
        let gap_ended = self.gap.take_if(|_| !voiding).is_some();
        if std::mem::replace(&mut self.compared, finished) == finished && !gap_ended {
            return Vec::new();
        }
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
            problems.push(format!("it is labelled {}, which this ledger's chain cannot be", stream.into_str()));
        }
        let (learner, models) = self.learners.entry(call.question.clone()).or_default();
        problems.extend(forecasts(call, learner, models, self.starter.as_deref()));
        let is_routine = self.teacher.history.routine.is_routine(&call.sighting.transfer.sender, call.sighting.time);
        if call.routine != is_routine && !call.outlook.is_empty() {
            problems
                .push(format!("it says that routine is {}, and the sender's earlier sightings do not", call.routine));
        }
        // Floods have been marked since there is a `wallet_rate`.
        let is_marked = call.forecasts.get(Forecaster::WalletRate).is_some();
        let is_flood = self.teacher.floods.is_flood(&call.sighting.transfer.sender, call.sighting.time);
        if call.flood != (is_marked && is_flood) {
            problems.push(format!("it says that flood is {}, and the sender's earlier sightings do not", call.flood));
        }
        // The list of names may make a hub of anyone, but cannot unmake one.
        if call.outlook.has(Chance::Hub60) && self.teacher.history.pays_hub(&call.sighting.transfer, call.sighting.time)
        {
            problems.push("it says that its recipient is no hub, and the earlier sightings make it one".into());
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
        let first = !bots.contains(&forecast.entrant);
        bots.push(forecast.entrant.clone());
        (!(in_time && first))
            .then(|| format!("the forecast of the bot {:?} is late, or its second", forecast.entrant.bot))
    }

    fn outcome(&mut self, call: &Call, outcome: &Outcome) -> Option<String> {
        self.bots.remove(&call.round_id);

        let in_time = outcome.time <= call.deadline();
        let problem = match outcome.answer {
            _ if outcome.checkpoint <= call.sighting.checkpoint => "it is not decided by a later checkpoint",
            Answer::Yes if !in_time || outcome.digest.is_empty() => "it is YES with no move by the deadline",
            Answer::No if in_time || !outcome.digest.is_empty() => {
                "it is NO, but was decided before the deadline or by a move"
            }
            _ if outcome.moved_by.as_ref().is_some_and(|moved| {
                moved.transfer.sender != call.sighting.transfer.sender || !call.question.rule.counts(&moved.transfer)
            }) =>
            {
                "the transfer that it names is no move by the sender"
            }
            Answer::Void if self.gap != Some(outcome.checkpoint) => "it is void with no gap",
            _ => return None,
        };
        Some(format!("I2: {problem}"))
    }
}

/// Recomputes the call's forecasts by the version of the blend that made it.
fn forecasts(call: &Call, learner: &Learner, models: &mut Models, starter: Option<&Starter>) -> Vec<String> {
    let (version, window) = (call.blend.version, call.blend.model);
    let Some(recipe) = Recipe::of(version) else {
        return vec![format!(
            "this release knows no version {version} of the blend. If a later one made it, upgrade RIMBA"
        )];
    };
    let starter = starter.filter(|_| recipe.has_outlook());
    let models = Answering::new(models.fit_due(recipe, learner), starter, &call.question, &call.sighting);
    let (derived, outlook) = learner.recompute(call, recipe, models);
    let differs = |forecast: Forecast| {
        let (recorded, derived) = (forecast.probability.get(), derived.probability(forecast.forecaster)?.get());
        let from = match forecast.forecaster {
            Forecaster::Blend => "its features and the earlier rounds",
            Forecaster::Memory => "its citations",
            _ => "the earlier outcomes",
        };
        let name = forecast.forecaster.into_str();
        ((recorded - derived).abs() > TOLERANCE)
            .then(|| format!("its {name} probability is {recorded}, and {from} give {derived}"))
    };
    let wrong_model = ((window, call.blend.starter) != (learner.model_due().unwrap_or(0), models.has_starter()))
        .then(|| format!("it names the model {version}.{window}, which was not the one in effect"));
    // A call that is older than a forecaster has nothing from it.
    let differs_in = |forecaster: Forecaster| {
        Chance::OUTLOOK
            .into_iter()
            .any(|chance| call.outlook.get(chance, forecaster) != outlook.get(chance, forecaster))
    };
    let wrong_outlook = call
        .forecasts
        .iter()
        .any(|forecast| differs_in(forecast.forecaster))
        .then(|| "its outlook is not what its features and the earlier rounds give".into());
    call.forecasts.iter().filter_map(differs).chain(wrong_model).chain(wrong_outlook).collect()
}
