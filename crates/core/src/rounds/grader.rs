//! Grades every chance of every round, as a fold over the ledger.
//!
//! The outlook needs no records of its own. The time of a move is in the round's outcome, a later
//! large transfer is a later call, and any later record shows that the time has passed.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    MINUTE, Millis,
    chain::{Address, Sighting, Tip, Transfer},
    rounds::{Answer, Call, Chance, Event, Grades, Horizon, Origin, Outcome, Record},
};

/// A round whose longest window is not over yet. `T` is whatever the caller keeps with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watched<T> {
    pub grades: Grades,
    pub kept: T,
    /// The number of its call's entry.
    pub entry: u64,
    checkpoint: u64,
    time: Millis,
    horizon: Horizon,
    is_sighting: bool,
    /// Each event that a sighting answers, with the wallet that must make it. `None` if it is not asked.
    awaited: [(Option<u64>, Event); 3],
}

/// What grading needs of a call, or of a file's row.
pub(crate) struct Opening<'a> {
    pub transfer: &'a Transfer,
    pub checkpoint: u64,
    pub time: Millis,
    pub horizon: Horizon,
    pub is_sighting: bool,
    pub to_hub: bool,
    /// False also for a call from before that chance, since its time's calls do not say what went to a hub.
    pub asks_hub: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grader<T> {
    watched: BTreeMap<u64, Watched<T>>,
    /// The rounds that the next sighting of some kind from a wallet would answer, oldest first.
    waiting: HashMap<(u64, Event), VecDeque<u64>>,
    /// The end of each window, with its round.
    deadlines: BTreeSet<(Millis, u64, Chance)>,
}

impl<T> Default for Grader<T> {
    fn default() -> Self {
        Self { watched: BTreeMap::new(), waiting: HashMap::default(), deadlines: BTreeSet::new() }
    }
}

/// Hears of each change to a round's grades: the chance that was answered, or `None` for a gap.
pub trait OnChange<T>: FnMut(&Watched<T>, Option<Chance>) {}
impl<T, F: FnMut(&Watched<T>, Option<Chance>)> OnChange<T> for F {}

impl<T> Grader<T> {
    /// Takes in a ledger entry, with the newest checkpoint that its writer had finished.
    ///
    /// Only sightings and their outcomes move the clock on, since the forecasters learn from the
    /// changes and must not depend on when a bot wrote. [`Self::advance`] moves it sooner.
    pub fn apply(
        &mut self,
        entry: u64,
        record: &Record,
        finished: Option<Tip>,
        keep: impl FnOnce(&Arc<Call>) -> T,
        changed: &mut impl OnChange<T>,
    ) {
        match record {
            Record::Call(call) => {
                let Sighting { transfer, checkpoint, time, .. } = &call.sighting;
                let opening = Opening {
                    transfer,
                    checkpoint: *checkpoint,
                    time: *time,
                    horizon: call.question.horizon,
                    is_sighting: call.origin == Origin::Sighting,
                    to_hub: call.to_hub,
                    asks_hub: call.outlook.has(Chance::Hub60),
                };
                self.watch(entry, opening, keep(call), changed);
            }
            Record::Outcome(outcome) => self.resolve(outcome, changed),
            Record::Gap(_) => finished.into_iter().for_each(|last_seen| self.gap(last_seen.time, changed)),
            Record::Thresholds(thresholds) if thresholds.changed => self.void_large(finished, changed),
            _ => {}
        }
    }

    pub fn get(&self, entry: u64) -> Option<&Watched<T>> {
        self.watched.get(&entry)
    }

    /// Answers NO for every window that ended before `time`. All earlier checkpoints must be applied.
    pub fn advance(&mut self, time: Millis, changed: &mut impl OnChange<T>) {
        while let Some((_, entry, chance)) = self.deadlines.first().copied().filter(|due| due.0 < time) {
            self.deadlines.pop_first();
            self.answer(entry, chance, Answer::No, changed);
            if self.watched.get(&entry).is_some_and(|round| chance == Chance::longest(round.horizon)) {
                self.forget(entry);
            }
        }
    }

    /// Starts to watch a round.
    pub(crate) fn watch(&mut self, entry: u64, opening: Opening<'_>, kept: T, changed: &mut impl OnChange<T>) {
        let Opening { transfer, checkpoint, time, horizon, is_sighting, to_hub, asks_hub } = opening;
        let (sender, recipient) =
            (transfer.sender.fingerprint(), transfer.recipients.first().map(Address::fingerprint));
        if is_sighting {
            self.advance(time, changed);
            for event in [Event::LargeMove, Event::Forward].into_iter().chain(to_hub.then_some(Event::ReachHub)) {
                self.sighted(sender, event, checkpoint, changed);
            }
        }
        let awaited = [
            (Some(sender), Event::LargeMove),
            (recipient, Event::Forward),
            (recipient.filter(|_| asks_hub), Event::ReachHub),
        ];
        let asked = Chance::ALL.into_iter().filter(|chance| chance.is_asked(horizon));
        self.deadlines.extend(asked.map(|chance| (time.saturating_add(chance.millis(horizon)), entry, chance)));
        let grades = Grades::default();
        self.watched.insert(entry, Watched { grades, kept, entry, checkpoint, time, horizon, is_sighting, awaited });
        for (wallet, event) in awaited {
            match wallet {
                Some(wallet) => self.waiting.entry((wallet, event)).or_default().push_back(entry),
                // A bot's transfer may name no recipient, and then there is nobody to watch.
                None => self.answer_event(entry, event, Answer::Void, changed),
            }
        }
    }

    pub(crate) fn resolve(&mut self, outcome: &Outcome, changed: &mut impl OnChange<T>) {
        let Some(round) = self.watched.get(&outcome.call_entry) else { return };
        if outcome.answer == Answer::Void {
            // In a ledger the gap's own entry came first. A file has only its void rounds to show it.
            return self.gap(outcome.time, changed);
        }
        let (moves, is_sighting) = (Grades::of_outcome(round.time, round.horizon, outcome), round.is_sighting);
        for (chance, answer) in Chance::ALL.into_iter().filter_map(|chance| Some((chance, moves.get(chance)?))) {
            self.answer(outcome.call_entry, chance, answer, changed);
        }
        if is_sighting {
            self.advance(outcome.time, changed);
        }
    }

    /// A sighting by `wallet` is this event for the rounds of earlier checkpoints that wait for it.
    fn sighted(&mut self, wallet: u64, event: Event, checkpoint: u64, changed: &mut impl OnChange<T>) {
        let Some(mut waiting) = self.waiting.remove(&(wallet, event)) else { return };
        while let Some(entry) =
            waiting.pop_front_if(|entry| self.watched.get(entry).is_none_or(|round| checkpoint > round.checkpoint))
        {
            // Windows that are over were answered before this, and an answer never changes.
            self.answer_event(entry, event, Answer::Yes, changed);
        }
        self.waiting.extend((!waiting.is_empty()).then_some(((wallet, event), waiting)));
    }

    fn answer_event(&mut self, entry: u64, event: Event, answer: Answer, changed: &mut impl OnChange<T>) {
        for chance in Chance::OUTLOOK.into_iter().filter(|chance| chance.event() == event) {
            self.answer(entry, chance, answer, changed);
        }
    }

    /// Checkpoints are missing after the time `last_seen`, so no window that is still open can be graded.
    fn gap(&mut self, last_seen: Millis, changed: &mut impl OnChange<T>) {
        self.advance(last_seen, changed);
        for mut round in std::mem::take(self).watched.into_values() {
            round.grades.gap_within = ((last_seen - round.time).max(1).cast_unsigned().div_ceil(MINUTE as u64)) as u16;
            Chance::ALL.into_iter().for_each(|chance| _ = round.grades.set(chance, Answer::Void));
            changed(&round, None);
        }
    }

    /// The thresholds changed after the checkpoint `last_seen`, so what would have been a sighting may be none.
    fn void_large(&mut self, last_seen: Option<Tip>, changed: &mut impl OnChange<T>) {
        last_seen.into_iter().for_each(|tip| self.advance(tip.time, changed));
        for (_, entry, chance) in self.deadlines.clone().into_iter().filter(|(.., chance)| chance.event().is_large()) {
            self.answer(entry, chance, Answer::Void, changed);
        }
    }

    fn answer(&mut self, entry: u64, chance: Chance, answer: Answer, changed: &mut impl OnChange<T>) {
        if let Some(round) = self.watched.get_mut(&entry)
            && round.grades.set(chance, answer)
        {
            changed(round, Some(chance));
        }
    }

    fn forget(&mut self, entry: u64) {
        for (wallet, event) in self.watched.remove(&entry).into_iter().flat_map(|round| round.awaited) {
            if let Some(Entry::Occupied(mut waiting)) = wallet.map(|wallet| self.waiting.entry((wallet, event))) {
                while waiting.get_mut().pop_front_if(|entry| !self.watched.contains_key(entry)).is_some() {}
                if waiting.get().is_empty() {
                    waiting.remove();
                }
            }
        }
    }
}
