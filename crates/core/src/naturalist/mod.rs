//! What the naturalist knows, as a fold over the ledger, and the records that it would add next.
//!
//! [`Naturalist::step`] decides what a checkpoint adds to the ledger, and changes nothing. Only
//! [`Naturalist::apply`] changes the state. The caller alternates the two until the step is done.
//! A step never asks again for a record that was applied, so after a crash the same checkpoint can
//! be processed again, and only the missing records are written.

mod step;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

pub use self::step::{CallInput, Happenings, Step};
use crate::{
    Millis, SECOND,
    chain::{Address, Coin, CoinType, Gap, Quote, Sighting, Tip},
    forecast::{Answering, Clues, Learner, Learners, Model, Starter, Teacher},
    memory::{Note, Notebook, Outbox, Past, Species, Topic, Vote, Writer},
    rounds::{
        Call, Entrant, Freshness, Grades, Labels, Memory, Opened, Origin, Outcome, Question, Recalled, Record, Refusal,
        Resolver, RoundId, Thresholds, Written,
    },
    rules::Rules,
    wallets::{RecentTransfers, RecentView},
};

/// How long after a sighting a bot may still give its forecast.
pub const FORECAST_WINDOW: Millis = 10 * SECOND;
/// Each of a bot's models counts as one.
pub const MAX_BOTS_PER_ROUND: usize = 200;
pub const MAX_MODELS_PER_BOT: usize = 10;

/// The numbers of a round's ledger entries, and its grades so far. 32 bits outlast any store, and halve the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    call: u32,
    outcome: u32,
    pub grades: Grades,
}

impl Place {
    pub fn call(self) -> u64 {
        self.call.into()
    }

    pub fn outcome(self) -> Option<u64> {
        (self.outcome > 0).then_some(self.outcome.into())
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Naturalist {
    rules: Rules,
    opened: Option<Opened>,
    /// Those of the newest checkpoint that said.
    thresholds: u64,
    /// The starter that the ledger will be opened with, which answers until then.
    #[serde(skip)]
    expected_starter: Option<Arc<Starter>>,
    /// Those of the ledger's calls, watched or not.
    coins: Vec<Coin>,
    /// Each coin's newest price in the ledger, by its fingerprint. It outlasts the stored checkpoints, which a restart reads.
    quotes: HashMap<u64, Quote>,
    places: HashMap<[u8; 16], Place>,
    resolver: Resolver,
    teacher: Teacher,
    learner: Learner,
    /// Every note that we wrote or recalled. Local memory votes on these.
    known: Notebook,
    /// Only what Walrus returned. `None` until it has answered once.
    recalled: Option<Notebook>,
    /// The species for which Walrus has answered a recall.
    answered: HashSet<Species>,
    writer: Writer,
    outbox: Outbox,
}

impl Naturalist {
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    pub fn expecting(self, starter: Option<Arc<Starter>>) -> Self {
        Self { expected_starter: starter, ..self }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn opened(&self) -> Option<&Opened> {
        self.opened.as_ref()
    }

    pub fn coins(&self) -> &[Coin] {
        &self.coins
    }

    pub fn resolver(&self) -> &Resolver {
        &self.resolver
    }

    pub fn learner(&self) -> &Learner {
        &self.learner
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    pub fn place(&self, round_id: &RoundId) -> Option<Place> {
        self.places.get(&round_id.fingerprint()).copied()
    }

    /// The notes that vote. `None` while Walrus has never answered.
    pub fn notebook(&self) -> Option<&Notebook> {
        if self.rules.walrus { self.recalled.as_ref() } else { Some(&self.known) }
    }

    pub fn topic(&self) -> Topic {
        (&self.rules.question).into()
    }

    /// Takes in the ledger's entry number `entry`, counted from 1. `finished` is the newest checkpoint
    /// that its writer had finished.
    pub fn apply(&mut self, entry: u64, record: &Record, finished: Option<Tip>) {
        let mut resolved = None;
        match record {
            Record::Opened(opened) => (self.opened, self.thresholds) = (Some(opened.clone()), opened.thresholds),
            Record::Thresholds(thresholds) => self.thresholds = thresholds.fingerprint,
            Record::Quotes(quotes) => self.quotes.extend(quotes.iter().copied()),
            Record::Call(call) => self.apply_call(entry, call),
            Record::Outcome(outcome) => resolved = self.apply_outcome(entry, outcome),
            Record::Written(Written { note, time, for_walrus }) => {
                self.writer.spend(*time);
                self.learn(note, *time);
                if *for_walrus {
                    self.outbox.queue(note.clone());
                }
            }
            Record::Recalled(recalled) => self.apply_recall(recalled),
            Record::Batch(batch) => self.outbox.batched(batch),
            Record::Jobs(jobs) => jobs.iter().for_each(|job| self.outbox.update(job)),
            Record::Forecast(forecast) => {
                if let Some(round) =
                    self.place(&forecast.round_id).and_then(|place| self.resolver.get_mut(place.call()))
                {
                    round.bots.push(forecast.entrant.clone());
                }
            }
            Record::Gap(_) | Record::Refused(_) | Record::Mark => {}
        }
        let learners = &mut (&self.rules.question, &mut self.learner);
        self.teacher.apply(entry, record, finished, resolved.as_deref(), learners, |call, grades| {
            self.places.entry(call.round_id.fingerprint()).and_modify(|place| place.grades = grades);
        });
    }

    /// The one order in which a checkpoint becomes records: its outcomes, then the notes that are
    /// due, then its calls one at a time. So a call knows every outcome up to its own checkpoint.
    pub fn step(&self, checkpoint: &impl Happenings) -> Step {
        let uncalled = match checkpoint.uncalled(|round_id| self.place(round_id).is_some()) {
            // All the rest came before its first call. Asking again for each call would make a burst cost its square.
            Some((1.., input)) => return Step::Call(Box::new(input)),
            uncalled => uncalled,
        };
        let fingerprint = checkpoint.thresholds();
        if ![0, self.thresholds].contains(&fingerprint) {
            return Step::Write(vec![Record::Thresholds(Thresholds { fingerprint, changed: self.thresholds != 0 })]);
        }
        let outcomes = checkpoint.outcomes(&self.resolver, &self.rules.coins);
        if !outcomes.is_empty() {
            return Step::Write(outcomes.into_iter().map(Record::Outcome).collect());
        }
        let notes = self.notes_due(checkpoint.time());
        if !notes.is_empty() {
            return Step::Write(notes);
        }
        uncalled.map_or(Step::Done, |(_, input)| Step::Call(Box::new(input)))
    }

    /// The records of a gap, to be written together. `last_seen` is the checkpoint before the gap.
    pub fn gap(&self, gap: &Gap, last_seen: Option<Tip>) -> Vec<Record> {
        let voided = self.resolver.void(gap, last_seen.map_or(0, |tip| tip.time));
        [Record::Gap(gap.clone())].into_iter().chain(voided.into_iter().map(Record::Outcome)).collect()
    }

    /// Whether the species must be recalled before it gets a note. Walrus may hold a long tally for
    /// it, and a newer note that started from nothing would hide that tally for good.
    pub fn must_recall(&self, species: &Species) -> bool {
        self.rules.walrus
            && !self.answered.contains(species)
            && self.recalled.as_ref().is_none_or(|notebook| notebook.standing(species).is_empty())
    }

    pub fn notes_due(&self, time: Millis) -> Vec<Record> {
        let nonce = self.opened.as_ref().map_or(0, |opened| opened.nonce);
        let notes = self
            .writer
            .due(&self.rules.writer, &self.known, self.topic(), nonce, time, |species| self.must_recall(species));
        notes.into_iter().map(|note| Record::Written(Written { note, time, for_walrus: self.rules.walrus })).collect()
    }

    pub fn species(&self, sighting: &Sighting, origin: Origin, recent: &RecentTransfers) -> Species {
        Species::of(sighting, self.past(sighting, view(sighting, origin, recent)))
    }

    /// What the notes at hand say of a species.
    pub fn vote(&self, species: &Species) -> Vote {
        let rule = self.rules.vote;
        Vote {
            rule,
            neighbours: self.notebook().map(|notebook| notebook.neighbours(species, &rule)).unwrap_or_default(),
        }
    }

    /// `model` is the one that [`Learner::model_due`] names.
    pub fn call(&self, input: CallInput, recent: &RecentTransfers, model: Option<&Model>) -> Call {
        let CallInput { round_id, origin, sighting, .. } = input;
        let recent = view(&sighting, origin, recent);
        let past = self.past(&sighting, recent);
        let (species, seen_before) = input.recorded.unwrap_or((None, past.sightings > 0));
        let species = species.unwrap_or_else(|| Species::of(&sighting, past));
        let vote = self.vote(&species);
        let (history, baselines) = (&self.teacher.history, &self.rules.baselines);
        let to_hub = input.named_hub || history.pays_hub(&sighting.transfer, sighting.time);
        let clues = Clues {
            to_hub,
            sighting: &sighting,
            species,
            horizon: self.rules.question.horizon,
            recent,
            history,
            vote: &vote,
            baselines,
        };
        let starter = self.opened.as_ref().map_or(&self.expected_starter, |opened| &opened.starter).as_deref();
        let models = Answering::new(model, starter, &self.rules.question, &sighting);
        let (forecasts, outlook, blend) = self.learner.forecast(&clues, models);
        let (cited, freshness) = match self.notebook() {
            None => (Memory::None, Freshness::Unavailable),
            Some(_) if !self.rules.walrus => (Memory::Local, Freshness::Fresh),
            Some(_) if input.just_recalled => (Memory::Walrus, Freshness::Fresh),
            Some(_) => (Memory::Walrus, Freshness::Cached),
        };
        let coin_type = &sighting.transfer.coin_type;
        let fixed = self.rules.coins.fixed_price(coin_type);
        let quote = self.quote(coin_type, recent).filter(|quote| fixed.is_none() && quote.holds_at(sighting.time));
        Call {
            round_id,
            origin,
            usd_value: fixed.or(quote.map(|quote| quote.price)).map(|price| sighting.transfer.worth(price)),
            priced_at: quote.map(|quote| quote.time),
            reading: input.reading,
            question: self.rules.question.clone(),
            species,
            seen_before,
            routine: history.routine.is_routine(&sighting.transfer.sender, sighting.time),
            flood: self.teacher.floods.is_flood(&sighting.transfer.sender, sighting.time),
            to_hub,
            forecasts,
            outlook,
            blend,
            baselines: self.rules.baselines,
            vote,
            labels: Labels { stream: input.source, memory: cited },
            freshness,
            written_at: input.now,
            late: input.from_history
                || (origin != Origin::Hypothetical && input.now - sighting.time > self.rules.late_after),
            from_history: input.from_history,
            history_complete: recent.is_complete(),
            sighting,
        }
    }

    /// The newest price that swaps gave, however old.
    pub fn quote(&self, coin_type: &CoinType, recent: RecentView<'_>) -> Option<Quote> {
        Quote::newest([recent.quote(coin_type, &self.rules.coins), self.quotes.get(&coin_type.fingerprint()).copied()])
    }

    /// The prices that are newer than the ledger's, as a record. `None` if there is none.
    pub fn quotes_due(&self, recent: RecentView<'_>) -> Option<Record> {
        let newer = |coin: &Coin| {
            let (coin, quote) = (coin.coin_type.fingerprint(), recent.quote(&coin.coin_type, &self.rules.coins)?);
            self.quotes.get(&coin).is_none_or(|known| known.time < quote.time).then_some((coin, quote))
        };
        let floating = self.rules.coins.iter().filter(|coin| self.rules.coins.fixed_price(&coin.coin_type).is_none());
        Some(floating.filter_map(newer).collect::<Vec<_>>()).filter(|quotes| !quotes.is_empty()).map(Record::Quotes)
    }

    /// Whether a bot may still put its forecast on a round, at the time `now`.
    pub fn admit_forecast(&self, round_id: &RoundId, entrant: &Entrant, now: Millis) -> Result<(), Refusal> {
        let place = self.place(round_id).ok_or(Refusal::UnknownRound)?;
        let round = self.resolver.get(place.call()).ok_or(Refusal::Late)?;
        if round.call.origin != Origin::Sighting {
            Err(Refusal::NotASighting)
        } else if round.bots.contains(entrant) {
            Err(Refusal::Repeated)
        } else if now - round.call.sighting.time > FORECAST_WINDOW {
            Err(Refusal::Late)
        } else if round.bots.len() >= MAX_BOTS_PER_ROUND
            || round.bots.iter().filter(|earlier| earlier.bot == entrant.bot).count() >= MAX_MODELS_PER_BOT
        {
            Err(Refusal::TooManyBots)
        } else {
            Ok(())
        }
    }

    fn past(&self, sighting: &Sighting, recent: RecentView<'_>) -> Past {
        let transfer = &sighting.transfer;
        let has_paid = |recipient: &Address| self.teacher.history.has_paid(&transfer.sender, recipient);
        Past {
            sightings: self.teacher.history.sightings(&transfer.sender),
            repeat_counterparty: transfer.recipients.first().is_some_and(has_paid),
            since_last_move: recent.sent(transfer.sender.fingerprint()).next().map(|sent| sighting.time - sent.time),
        }
    }

    fn apply_call(&mut self, entry: u64, call: &Arc<Call>) {
        self.places
            .insert(call.round_id.fingerprint(), Place { call: entry as u32, outcome: 0, grades: Grades::default() });
        self.resolver.open(entry, call.clone());
        let transfer = &call.sighting.transfer;
        // A bot's transfer may be so small that its value to the cent says little.
        if let Some((dollars, time)) = call.usd_value.zip(call.priced_at).filter(|_| call.origin == Origin::Sighting) {
            self.quotes
                .insert(transfer.coin_type.fingerprint(), Quote { price: dollars / transfer.amount as f64, time });
        }
        if self.coins.iter().all(|coin| coin.coin_type != call.sighting.coin.coin_type) {
            self.coins.push(call.sighting.coin.clone());
        }
    }

    /// Returns the call that it resolved.
    fn apply_outcome(&mut self, entry: u64, outcome: &Outcome) -> Option<Arc<Call>> {
        let call = self.resolver.close(outcome.call_entry)?;
        self.places.entry(call.round_id.fingerprint()).and_modify(|place| place.outcome = entry as u32);
        let is_noted = self.teacher.teaches(outcome.call_entry, &call) && call.question == self.rules.question;
        if let Some(moved) = outcome.answer.moved().filter(|_| is_noted) {
            self.writer.observe(call.species, outcome.checkpoint, moved, &self.known);
        }
        Some(call)
    }

    fn apply_recall(&mut self, recalled: &Recalled) {
        let topic = self.topic();
        self.recalled.get_or_insert_default();
        self.answered.insert(recalled.species);
        for found in recalled.notes.iter().filter(|found| found.note.topic == topic) {
            self.learn(&found.note, found.created_at.map_or(recalled.time, |created| created.min(recalled.time)));
            self.recalled.get_or_insert_default().insert(found.note.clone());
        }
        if !recalled.embeddings.is_empty() {
            self.recalled.get_or_insert_default().set_embeddings(recalled.species, recalled.embeddings.clone());
        }
    }

    fn learn(&mut self, note: &Note, time: Millis) {
        if note.topic == self.topic() && self.known.insert(note.clone()) {
            self.writer.noted(note, time, &self.known);
        }
    }
}

/// The naturalist learns only the question that it asks.
impl Learners for (&Question, &mut Learner) {
    fn of(&mut self, question: &Question) -> Option<&mut Learner> {
        (question == self.0).then_some(self.1)
    }

    fn take_back(&mut self, entry: u64) {
        self.1.take_back(entry);
    }
}

/// A sighting knows only earlier checkpoints. A bot's transfer comes after the newest one.
fn view<'a>(sighting: &Sighting, origin: Origin, recent: &'a RecentTransfers) -> RecentView<'a> {
    recent.before(sighting.checkpoint + u64::from(origin != Origin::Sighting), sighting.time)
}
