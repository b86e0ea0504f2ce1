//! Chooses which notes the day's budget is spent on. It runs on checkpoint time.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, VecDeque},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    DAY, MINUTE, Millis,
    memory::{Note, NoteId, Notebook, Species, Tally, Topic},
};

/// The outcomes that stand for a species' present habit.
const RECENT: usize = 16;
/// A tally is scaled down to this, so that old outcomes fade even without a clear change.
const MAX_COUNTED: u32 = 200;
/// Standard errors between the recent outcomes and the older ones that make a changed habit.
const CHANGE: f64 = 3.0;
/// As many as the relayer takes in one batch.
pub const BATCH: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriterRule {
    /// For each UTC day.
    pub daily_notes: u32,
    /// The least time between two rounds of writing, since a batch costs the same at any size.
    pub every: Millis,
    /// A note this old is written again. Walrus keeps a note for 28 to 42 days.
    pub renew_after: Millis,
}

impl Default for WriterRule {
    fn default() -> Self {
        Self { daily_notes: 400, every: 5 * MINUTE, renew_after: 25 * DAY }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Habit {
    /// Outcomes that no note counts yet, with the checkpoints that decided them.
    unwritten: VecDeque<(u64, bool)>,
    recent: VecDeque<bool>,
    noted_at: Option<Millis>,
    rank: Rank,
}

/// The bits of a need, which sort as it does, greatest first.
type Rank = Reverse<u64>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Writer {
    habits: HashMap<Species, Habit>,
    /// The species with unwritten outcomes. They are kept in order, since a call may be waiting for the choice.
    with_news: BTreeSet<(Rank, Species)>,
    by_age: BTreeSet<(Millis, Species)>,
    last_written: Option<Millis>,
    spent_that_day: u32,
}

impl Writer {
    pub fn observe(&mut self, species: Species, checkpoint: u64, moved: bool, known: &Notebook) {
        let habit = self.habits.entry(species).or_default();
        habit.unwritten.push_back((checkpoint, moved));
        habit.recent.push_back(moved);
        habit.unwritten.drain(..habit.unwritten.len().saturating_sub(MAX_COUNTED as usize));
        habit.recent.drain(..habit.recent.len().saturating_sub(RECENT));
        self.rank(species, known);
    }

    /// Takes in a note that now stands, ours or another deployment's. A tally from the same chain
    /// has counted the outcomes up to its checkpoint, so we must not add them to it again.
    pub fn noted(&mut self, note: &Note, time: Millis, known: &Notebook) {
        let habit = self.habits.entry(note.species).or_default();
        if let Some(before) = habit.noted_at.replace(time) {
            self.by_age.remove(&(before, note.species));
        }
        self.by_age.insert((time, note.species));
        habit.unwritten.retain(|(checkpoint, _)| note.single || *checkpoint > note.checkpoint);
        self.rank(note.species, known);
        // A note of the original's may have struck out those of any other species.
        if note.supersedes.iter().any(|id| matches!(id, NoteId::Specimen(_))) {
            self.with_news.clone().into_iter().for_each(|(_, species)| self.rank(species, known));
        }
    }

    fn rank(&mut self, species: Species, known: &Notebook) {
        let habit = self.habits.entry(species).or_default();
        self.with_news.remove(&(habit.rank, species));
        if !habit.unwritten.is_empty() {
            habit.rank = Reverse(revise(habit, known.standing(&species)).0.to_bits());
            self.with_news.insert((habit.rank, species));
        }
    }

    pub fn spend(&mut self, time: Millis) {
        self.spent_that_day = self.spent_on(time) + 1;
        self.last_written = Some(time);
    }

    /// The notes written on the UTC day of `time`.
    pub fn spent_on(&self, time: Millis) -> u32 {
        let same_day = self.last_written.is_some_and(|last| last.div_euclid(DAY) == time.div_euclid(DAY));
        if same_day { self.spent_that_day } else { 0 }
    }

    /// The species with outcomes that no note counts yet, those that need a note most first.
    pub fn with_news(&self) -> impl Iterator<Item = &Species> {
        self.with_news.iter().map(|(_, species)| species)
    }

    /// The notes to write now, most needed first. A species that is `held` gets none. The ledger's
    /// `nonce` keeps the notes' ids apart from those of other deployments.
    pub fn due(
        &self,
        rule: &WriterRule,
        known: &Notebook,
        topic: Topic,
        nonce: u64,
        time: Millis,
        held: impl Fn(&Species) -> bool,
    ) -> Vec<Note> {
        let room = allowance(rule.daily_notes, time).saturating_sub(self.spent_on(time)) as usize;
        let room = room.min(BATCH);
        if room == 0 || self.last_written.is_some_and(|last| time < last + rule.every) {
            return Vec::new();
        }
        let ageing: BTreeSet<Species> = self
            .by_age
            .iter()
            .take_while(|(noted, _)| noted + rule.renew_after <= time)
            .map(|(_, species)| *species)
            .collect();
        let need = |species: &Species| {
            let (need, tally) = revise(&self.habits[species], known.standing(species));
            // A renewal ranks with a new species that has two outcomes.
            (tally.n > 0).then_some((need + if ageing.contains(species) { 2.0 } else { 0.0 }, *species, tally))
        };
        let neediest: BTreeSet<Species> =
            self.with_news().filter(|species| !held(species)).take(room).copied().collect();
        let mut needs: Vec<(f64, Species, Tally)> =
            neediest.union(&ageing).filter(|species| !held(species)).filter_map(need).collect();
        needs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        needs.truncate(room);
        let note = |(_, species, tally): (f64, Species, Tally)| {
            let (unwritten, standing) = (&self.habits[&species].unwritten, known.standing(&species));
            let counted =
                standing.iter().map(|note| note.checkpoint).chain(unwritten.iter().map(|(checkpoint, _)| *checkpoint));
            Note {
                id: NoteId::Unique(xxhash_rust::xxh3::xxh3_64_with_seed(
                    format!("{species} {topic:?} {time}").as_bytes(),
                    nonce,
                )),
                species,
                topic,
                tally,
                single: false,
                checkpoint: counted.max().unwrap_or_default(),
                supersedes: standing.iter().map(|note| note.id).collect(),
            }
        };
        needs.into_iter().map(note).collect()
    }
}

/// How much of the day's budget may be spent by `time`: a tenth at once and the rest evenly, so
/// that a busy morning leaves notes for the evening. The last hour has it all.
fn allowance(daily: u32, time: Millis) -> u32 {
    let share = 0.1 + 0.9 * time.rem_euclid(DAY) as f64 / (DAY - 60 * MINUTE) as f64;
    ((f64::from(daily) * share).ceil() as u32).min(daily)
}

/// A species' next tally, and how much it needs a note. Notes are rationed, so species are ranked by
/// their new outcomes divided by the square root of those already noted: a little-known species gets
/// its note sooner. A species whose habit has changed starts again from its recent outcomes.
fn revise(habit: &Habit, standing: &[Note]) -> (f64, Tally) {
    let written = standing.iter().fold(Tally::default(), |sum, note| sum + note.tally);
    let unwritten: Tally = habit.unwritten.iter().map(|(_, moved)| *moved).collect();
    let recent: Tally = habit.recent.iter().copied().collect();
    let total = written + unwritten;
    if unwritten.n > 0 && has_changed(total, recent) {
        return (f64::from(recent.n), recent);
    }
    let need = f64::from(unwritten.n) / f64::from(written.n + 1).sqrt();
    let n = total.n.min(MAX_COUNTED);
    let yes = (f64::from(total.yes) * f64::from(n) / f64::from(total.n.max(1))).round() as u32;
    (need, Tally { yes, n })
}

fn has_changed(total: Tally, recent: Tally) -> bool {
    let Some(n @ 8..) = total.n.checked_sub(recent.n) else { return false };
    let (older, pooled) = (Tally { yes: total.yes.saturating_sub(recent.yes).min(n), n }, total.shrunk(0.5, 2.0));
    let variance = pooled * (1.0 - pooled) * (1.0 / f64::from(older.n) + 1.0 / f64::from(recent.n));
    recent.n >= 8 && (older.shrunk(0.0, 0.0) - recent.shrunk(0.0, 0.0)).abs() > CHANGE * variance.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rounds::Question;

    #[derive(Default)]
    struct Desk {
        writer: Writer,
        known: Notebook,
        rule: WriterRule,
        checkpoint: u64,
    }

    impl Desk {
        fn observe(&mut self, kind: u32, moved: bool, times: usize) {
            let species = Species::unpack(format!("C{kind}").parse().unwrap(), 0).unwrap();
            for _ in 0..times {
                self.checkpoint += 1;
                self.writer.observe(species, self.checkpoint, moved, &self.known);
            }
        }

        fn write(&mut self, time: Millis) -> Vec<Note> {
            let notes = self.writer.due(&self.rule, &self.known, (&Question::default()).into(), 1, time, |_| false);
            for note in &notes {
                assert!(self.known.insert(note.clone()));
                self.writer.noted(note, time, &self.known);
                self.writer.spend(time);
            }
            notes
        }
    }

    #[test]
    fn a_tally_runs_on_and_supersedes_the_last() {
        let mut desk = Desk::default();
        desk.observe(0, true, 3);
        let first = desk.write(0).remove(0);
        desk.observe(0, false, 1);
        assert_eq!(desk.write(MINUTE), []);
        let second = desk.write(5 * MINUTE).remove(0);
        assert_eq!((second.tally, second.checkpoint, second.supersedes), (Tally { yes: 3, n: 4 }, 4, vec![first.id]));
    }

    #[test]
    fn a_changed_habit_forgets_the_old_outcomes() {
        let mut desk = Desk::default();
        desk.observe(0, true, 60);
        desk.write(0);
        desk.observe(0, false, 16);
        assert_eq!(desk.write(5 * MINUTE)[0].tally, Tally { yes: 0, n: 16 });
    }

    #[test]
    fn a_new_species_goes_before_a_well_known_one() {
        let mut desk = Desk::default();
        desk.observe(0, true, 60);
        desk.write(0);
        desk.observe(0, true, 3);
        desk.observe(1, true, 1);
        assert_eq!(desk.write(5 * MINUTE)[0].species.coin().as_str(), "C1");
    }

    #[test]
    fn a_day_spends_its_budget_and_no_more() {
        let mut desk = Desk::default();
        let mut written = [0; 2];
        for minute in 0..2 * 24 * 60 {
            desk.observe(minute % 500, true, 1);
            written[minute as usize / (24 * 60)] += desk.write(Millis::from(minute) * MINUTE).len();
        }
        assert_eq!(written, [400, 400]);
    }

    #[test]
    fn a_note_is_renewed_before_its_retention_ends() {
        let mut desk = Desk::default();
        desk.observe(0, true, 3);
        let first = desk.write(0).remove(0);
        assert_eq!(desk.write(24 * DAY), []);
        let renewed = desk.write(25 * DAY).remove(0);
        assert_eq!((renewed.tally, renewed.supersedes), (first.tally, vec![first.id]));
        assert_eq!(desk.write(26 * DAY), []);
    }
}
