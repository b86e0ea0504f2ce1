//! Where each note's story is in the ledger. Its text stays in the store.

use foldhash::HashMap;
use rimba_core::{
    memory::{Note, NoteId},
    rounds::{Job, JobState},
};
use serde::{Deserialize, Serialize};

use super::Chunked;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NoteSlot {
    pub id: NoteId,
    pub superseded_by: Option<NoteId>,
    /// The entry that first held the note.
    pub entry: u32,
    /// The entry with its last failed job, or 0.
    pub failure: u32,
    /// The entry that gave it its present state.
    pub state: u32,
    stored: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    pub slots: Chunked<NoteSlot>,
    /// Recall can return a note after the one that supersedes it, or never.
    unseen: HashMap<NoteId, NoteId>,
}

/// Each note's place in [`Notes::slots`].
pub type NoteNumbers = HashMap<NoteId, u32>;

impl Notes {
    /// `stored` is for a note that Walrus returned, which may be one that the ledger has already.
    pub fn add(&mut self, numbers: &mut NoteNumbers, entry: u32, note: &Note, stored: bool) {
        if let Some(known) = self.slot(numbers, note.id) {
            if stored && !known.stored {
                (known.state, known.stored) = (entry, true);
            }
            return;
        }
        let superseded_by = self.unseen.remove(&note.id);
        let slot = NoteSlot { id: note.id, superseded_by, entry, failure: 0, state: entry, stored };
        numbers.insert(note.id, self.slots.push(slot));
        for older in note.supersedes.iter().filter(|older| **older != note.id) {
            match self.slot(numbers, *older) {
                Some(older) => older.superseded_by = Some(note.id),
                None => _ = self.unseen.insert(*older, note.id),
            }
        }
    }

    pub fn update(&mut self, numbers: &NoteNumbers, entry: u32, job: &Job) {
        let Some(slot) = self.slot(numbers, job.note_id).filter(|slot| !slot.stored) else { return };
        slot.state = entry;
        match job.state {
            JobState::Accepted { .. } => {}
            JobState::Done { .. } => slot.stored = true,
            JobState::Failed { .. } => slot.failure = entry,
        }
    }

    fn slot(&mut self, numbers: &NoteNumbers, id: NoteId) -> Option<&mut NoteSlot> {
        self.slots.get_mut(*numbers.get(&id)?)
    }
}
