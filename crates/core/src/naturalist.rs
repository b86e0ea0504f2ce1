//! What the naturalist knows, as a fold over the ledger, and the records that it would add next.
//!
//! Deciding never changes the state; only [`Naturalist::apply`] does. For each checkpoint the
//! order is outcomes, notes, then one call at a time, each applied before the next is decided.
//! Every step decides nothing once it is applied, so a checkpoint can safely be taken up again.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    Millis, SECOND,
    address::Address,
    blend::{Blend, Clues, Model},
    labels::{Freshness, Labels, Memory, Source},
    note::{Note, Tally, Topic},
    notebook::Notebook,
    outbox::Outbox,
    record::{Opened, Recalled, Record, Refusal, Written},
    resolver::Resolver,
    round::{Call, Origin, Outcome, RoundId},
    rules::Rules,
    species::{Past, Species},
    trail::{Trail, TrailView},
    transfer::Sighting,
    vote::Vote,
    writer::Writer,
};

/// How long after a sighting a bot may still give its forecast.
pub const FORECAST_WINDOW: Millis = 10 * SECOND;
pub const MAX_BOTS_PER_ROUND: usize = 200;

/// The numbers of a round's ledger entries. 32 bits outlast any store, and halve the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    call: u32,
    outcome: u32,
}

impl Place {
    pub fn call(self) -> u64 {
        self.call.into()
    }

    pub fn outcome(self) -> Option<u64> {
        (self.outcome > 0).then_some(self.outcome.into())
    }
}

/// A transfer to call, and the circumstances that the call must own up to.
#[derive(Clone, Debug)]
pub struct Ask {
    pub round_id: RoundId,
    pub origin: Origin,
    pub sighting: Sighting,
    pub source: Source,
    /// Whether Walrus answered a recall made for this very call.
    pub just_recalled: bool,
    /// By the wall clock, or by a simulated or replayed chain's own.
    pub now: Millis,
    /// A recorded species and "seen before", which a backtest takes instead of deriving them.
    pub recorded: Option<(Option<Species>, bool)>,
}

impl Ask {
    /// A sighting from the chain, called at its checkpoint's own time with no fresh recall.
    pub fn sighted(sighting: Sighting, source: Source) -> Self {
        let (round_id, now) = (RoundId::new(&sighting.transfer.digest), sighting.time);
        Self { round_id, origin: Origin::Sighting, sighting, source, just_recalled: false, now, recorded: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Naturalist {
    rules: Rules,
    opened: Option<Opened>,
    places: HashMap<[u8; 16], Place>,
    resolver: Resolver,
    resolved: Tally,
    blend: Blend,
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
        Self {
            rules,
            opened: None,
            places: HashMap::default(),
            resolver: Resolver::default(),
            resolved: Tally::default(),
            blend: Blend::default(),
            known: Notebook::default(),
            recalled: None,
            answered: HashSet::default(),
            writer: Writer::default(),
            outbox: Outbox::default(),
        }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn opened(&self) -> Option<&Opened> {
        self.opened.as_ref()
    }

    pub fn resolver(&self) -> &Resolver {
        &self.resolver
    }

    pub fn blend(&self) -> &Blend {
        &self.blend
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

    /// Takes in the ledger's entry number `entry`, counted from 1.
    pub fn apply(&mut self, entry: u64, record: &Record) {
        match record {
            Record::Opened(opened) => self.opened = Some(opened.clone()),
            Record::Call(call) => self.apply_call(entry, call),
            Record::Outcome(outcome) => self.apply_outcome(entry, outcome),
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
                    round.bots.push(forecast.bot.clone());
                }
            }
            Record::Gap(_) | Record::Refused(_) | Record::Mark => {}
        }
    }

    /// Whether the species' notes wait for a recall. Walrus may hold a long tally for it, which a
    /// newer note from nothing would hide for good.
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

    pub fn species(&self, sighting: &Sighting, origin: Origin, trail: &Trail) -> Species {
        Species::of(sighting, self.past(sighting, view(sighting, origin, trail)))
    }

    /// `model` is the one that [`Blend::model_due`] names.
    pub fn call(&self, ask: Ask, trail: &Trail, model: Option<&Model>) -> Call {
        let Ask { round_id, origin, sighting, .. } = ask;
        let trail = view(&sighting, origin, trail);
        let past = self.past(&sighting, trail);
        let (species, seen_before) = ask.recorded.unwrap_or((None, past.sightings > 0));
        let species = species.unwrap_or_else(|| Species::of(&sighting, past));
        let rule = self.rules.vote;
        let vote = Vote {
            rule,
            neighbours: self.notebook().map(|notebook| notebook.neighbours(&species, &rule)).unwrap_or_default(),
        };
        let base_rate = self.rules.baselines.base_rate(self.resolved);
        let frequency = self.rules.baselines.frequency(self.blend.wallet_tally(&sighting.transfer.sender), base_rate);
        let memory = vote.probability(base_rate);
        let clues = Clues {
            sighting: &sighting,
            species,
            trail,
            memory,
            memory_abstains: vote.abstention().is_some(),
            base_rate,
            frequency,
        };
        let blend = self.blend.forecast(&clues, model);
        let (cited, freshness) = match self.notebook() {
            None => (Memory::None, Freshness::Unavailable),
            Some(_) if !self.rules.walrus => (Memory::Local, Freshness::Fresh),
            Some(_) if ask.just_recalled => (Memory::Walrus, Freshness::Fresh),
            Some(_) => (Memory::Walrus, Freshness::Cached),
        };
        Call {
            round_id,
            origin,
            question: self.rules.question.clone(),
            species,
            seen_before,
            blend,
            memory,
            base_rate,
            frequency,
            baselines: self.rules.baselines,
            vote,
            labels: Labels { stream: ask.source, memory: cited },
            freshness,
            written_at: ask.now,
            late: origin != Origin::Hypothetical && ask.now - sighting.time > self.rules.late_after,
            history_complete: trail.is_complete(),
            sighting,
        }
    }

    /// Whether a bot may still put its forecast on a round, at the time `now`.
    pub fn admit_forecast(&self, round_id: &RoundId, bot: &str, now: Millis) -> Result<(), Refusal> {
        let place = self.place(round_id).ok_or(Refusal::UnknownRound)?;
        let round = self.resolver.get(place.call()).ok_or(Refusal::Late)?;
        if round.call.origin != Origin::Sighting {
            Err(Refusal::NotASighting)
        } else if round.bots.iter().any(|earlier| earlier == bot) {
            Err(Refusal::Repeated)
        } else if now - round.call.sighting.time > FORECAST_WINDOW {
            Err(Refusal::Late)
        } else if round.bots.len() >= MAX_BOTS_PER_ROUND {
            Err(Refusal::TooManyBots)
        } else {
            Ok(())
        }
    }

    fn past(&self, sighting: &Sighting, trail: TrailView<'_>) -> Past {
        let transfer = &sighting.transfer;
        let has_paid = |recipient: &Address| self.blend.has_paid(&transfer.sender, recipient);
        Past {
            sightings: self.blend.sightings(&transfer.sender),
            repeat_counterparty: transfer.recipients.first().is_some_and(has_paid),
            since_last_move: trail.sent(transfer.sender.fingerprint()).next().map(|step| sighting.time - step.time),
        }
    }

    fn teaches(&self, call: &Call) -> bool {
        call.origin == Origin::Sighting && call.question == self.rules.question
    }

    fn apply_call(&mut self, entry: u64, call: &Arc<Call>) {
        self.places.insert(call.round_id.fingerprint(), Place { call: entry as u32, outcome: 0 });
        self.resolver.open(entry, call.clone());
        if self.teaches(call) {
            self.blend.called(call);
        }
    }

    fn apply_outcome(&mut self, entry: u64, outcome: &Outcome) {
        let Some(call) = self.resolver.close(outcome.call_entry) else { return };
        self.places
            .insert(call.round_id.fingerprint(), Place { call: outcome.call_entry as u32, outcome: entry as u32 });
        if let Some(moved) = outcome.answer.moved().filter(|_| self.teaches(&call)) {
            self.resolved.count(moved);
            self.blend.resolved(&call, moved, outcome.time);
            self.writer.observe(call.species, outcome.checkpoint, moved);
        }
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
            self.writer.noted(note, time);
        }
    }
}

/// A sighting knows only earlier checkpoints. A bot's transfer comes after the newest one.
fn view<'a>(sighting: &Sighting, origin: Origin, trail: &'a Trail) -> TrailView<'a> {
    trail.before(sighting.checkpoint + u64::from(origin != Origin::Sighting), sighting.time)
}
