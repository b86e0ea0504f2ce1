//! The notes that still vote. For each species those are its newest tally, and any notes of single
//! outcomes that came after it. Such a note is said to stand.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::memory::{Citation, Metric, Neighbours, Note, NoteId, Point, Species, VoteRule};

/// The single outcomes kept for one species, which is as many as a vote cites.
const MAX_STANDING: usize = 20;

/// Notes on one question.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notebook {
    /// No species is here without a note.
    standing: HashMap<Species, Vec<Note>>,
    /// The same species, oldest first, to search by distance.
    points: Vec<(Point, Species)>,
    /// The original supersedes by number, and not only within a species.
    struck: BTreeSet<NoteId>,
    /// For each species recalled, Walrus's distance to each note in the latest answer. It stays empty
    /// unless those distances decide the vote.
    embeddings: HashMap<Species, Vec<(NoteId, f32)>>,
    /// A cache of searches. Notes change every few minutes, and Predict asks thousands of times a second.
    #[serde(skip)]
    nearest: RwLock<HashMap<Species, Found>>,
}

/// The result of a search, which only a note within its reach can change.
#[derive(Debug)]
struct Found {
    from: Point,
    /// In steps.
    reach: usize,
    neighbours: Arc<Neighbours>,
}

impl Notebook {
    pub fn standing(&self, species: &Species) -> &[Note] {
        self.standing.get(species).map_or(&[], Vec::as_slice)
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        self.points.iter().flat_map(|(_, species)| self.standing(species))
    }

    /// Whether the note would stand: it is not here yet, and nothing here hides it.
    pub fn would_keep(&self, note: &Note) -> bool {
        let standing = self.standing(&note.species);
        let crowded_out = note.single
            && standing.len() >= MAX_STANDING
            && standing.iter().all(|old| !old.single || old.checkpoint >= note.checkpoint);
        !self.struck.contains(&note.id)
            && !crowded_out
            && !standing.iter().any(|old| old.id == note.id || (hides(old, note) && !note.supersedes.contains(&old.id)))
    }

    /// Adds the note unless it is known or hidden, and says whether it did.
    pub fn insert(&mut self, note: Note) -> bool {
        if !self.would_keep(&note) {
            return false;
        }
        let numbered = note.supersedes.iter().filter(|id| matches!(id, NoteId::Specimen(_)));
        if numbered.filter(|id| self.struck.insert(**id)).count() > 0 {
            self.standing.retain(|_, notes| {
                notes.retain(|old| !self.struck.contains(&old.id));
                !notes.is_empty()
            });
            self.points.retain(|(_, species)| self.standing.contains_key(species));
            self.nearest.get_mut().clear();
        }
        let point = note.species.point();
        let notes = self.standing.entry(note.species).or_default();
        if notes.is_empty() {
            self.points.push((point, note.species));
        }
        notes.retain(|old| !hides(&note, old) && (note.single || old.single));
        notes.push(note);
        notes.sort_by_key(|note| (note.single, std::cmp::Reverse(note.checkpoint)));
        notes.truncate(MAX_STANDING);
        self.nearest.get_mut().retain(|_, found| usize::from(found.from.steps_to(&point)) > found.reach);
        true
    }

    pub fn set_embeddings(&mut self, species: Species, distances: Vec<(NoteId, f32)>) {
        self.embeddings.insert(species, distances);
        self.nearest.get_mut().remove(&species);
    }

    pub fn has_embeddings(&self, species: &Species, distances: &[(NoteId, f32)]) -> bool {
        distances.is_empty() || self.embeddings.get(species).is_some_and(|known| known == distances)
    }

    /// The notes nearest to a species. A notebook is always asked under the same rule.
    pub fn neighbours(&self, species: &Species, rule: &VoteRule) -> Arc<Neighbours> {
        if let Some(known) = self.nearest.read().get(species) {
            return known.neighbours.clone();
        }
        let embeddings: HashMap<NoteId, f32> = self.embeddings.get(species).into_iter().flatten().copied().collect();
        let (kinds, reach) = self
            .nearest_species(species, if rule.metric == Metric::Traits { rule.nearest as usize } else { usize::MAX });
        let candidates = kinds.iter().flat_map(|kind| self.standing(kind)).filter_map(|note| {
            let embedding_distance = embeddings.get(&note.id).copied();
            let citation = || Citation {
                note_id: note.id,
                tally: note.tally,
                trait_distance: species.distance(&note.species),
                embedding_distance,
            };
            (rule.metric == Metric::Traits || embedding_distance.is_some()).then(|| (citation(), note.checkpoint))
        });
        let neighbours = Arc::new(Neighbours::choose(candidates, rule));
        self.nearest.write().insert(*species, Found { from: species.point(), reach, neighbours: neighbours.clone() });
        neighbours
    }

    /// The `count` nearest species and any as near as the last of them, in their own order, and how
    /// many steps away that one is.
    fn nearest_species(&self, to: &Species, count: usize) -> (Vec<Species>, usize) {
        let here = to.point();
        let steps: Vec<u8> = self.points.iter().map(|(point, _)| here.steps_to(point)).collect();
        let last = Some(count.saturating_sub(1)).filter(|last| *last < steps.len());
        let reach = last.map_or(usize::MAX, |last| usize::from(*steps.clone().select_nth_unstable(last).1));
        let near = self.points.iter().zip(steps).filter(|(_, steps)| usize::from(*steps) <= reach);
        let mut kinds: Vec<Species> = near.map(|((_, species), _)| *species).collect();
        kinds.sort_unstable();
        (kinds, reach)
    }
}

fn hides(newer: &Note, older: &Note) -> bool {
    newer.supersedes.contains(&older.id) || (!newer.single && newer.checkpoint >= older.checkpoint)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPECIES: &str =
        "large odd SUI transfer, single recipient, night UTC, new counterparty, moved within 2 min, regular";

    fn note(number: u32, finding: &str, checkpoint: u64) -> Note {
        format!("Specimen No.{number} · {SPECIES} · moved again within 15 min: {finding} (checkpoint {checkpoint})")
            .parse()
            .unwrap()
    }

    #[test]
    fn no_outcome_votes_twice_whatever_order_the_notes_arrive_in() {
        let notes = [
            note(1, "YES", 10),
            note(2, "NO", 20),
            note(3, "1 of 2 YES [supersedes No.2]", 20),
            note(4, "2 of 3 YES", 30),
            note(5, "YES", 40),
            note(5, "YES", 40),
        ];
        for first in 0..notes.len() {
            for reversed in [false, true] {
                let mut order = notes.to_vec();
                order.rotate_left(first);
                if reversed {
                    order.reverse();
                }
                let mut notebook = Notebook::default();
                order.into_iter().for_each(|note| _ = notebook.insert(note));
                assert_eq!(notebook.notes().map(|note| note.id).collect::<Vec<_>>(), [4, 5].map(NoteId::Specimen));
            }
        }
    }

    #[test]
    fn a_remembered_search_gives_what_a_new_one_would() {
        let kinds: Vec<Species> = (0..0x10_0000)
            .filter_map(|packed| Species::unpack("SUI".parse().unwrap(), packed).ok())
            .step_by(5)
            .collect();
        let (mut notebook, rule) = (Notebook::default(), VoteRule { nearest: 3, ..VoteRule::default() });
        for number in 0..120 {
            notebook.insert(Note {
                species: kinds[number as usize * 7 % kinds.len()],
                ..note(number, "1 of 2 YES", number.into())
            });
            let remembered: Vec<_> = kinds.iter().map(|kind| notebook.neighbours(kind, &rule)).collect();
            notebook.nearest.get_mut().clear();
            assert!(kinds.iter().map(|kind| notebook.neighbours(kind, &rule)).eq(remembered));
        }
        assert!(kinds.len() > 30 && notebook.points.len() == kinds.len());
    }

    #[test]
    fn a_renewal_replaces_the_note_that_it_repeats() {
        let mut notebook = Notebook::default();
        assert!(notebook.insert(note(1, "1 of 2 YES", 10)));
        assert!(notebook.insert(note(2, "1 of 2 YES [supersedes No.1]", 10)));
        assert!(!notebook.insert(note(1, "1 of 2 YES", 10)));
        assert_eq!(notebook.notes().count(), 1);
    }
}
