//! Notes on their way to Walrus. It is a fold of the ledger, so a restart loses none of them.

use serde::{Deserialize, Serialize};

use crate::{
    memory::{Note, NoteId, writer::BATCH},
    rounds::{Batch, Job, JobState},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    Queued,
    /// In a recorded batch, which may or may not have reached the relayer.
    Batched {
        key: String,
    },
    Accepted {
        job_id: String,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outbox {
    /// Oldest first. A newer note replaces a queued one, so there is about one for each species.
    notes: Vec<(Note, Stage)>,
    batches: u64,
}

impl Outbox {
    pub fn queue(&mut self, note: Note) {
        self.notes.retain(|(old, stage)| *stage != Stage::Queued || old.species != note.species);
        self.notes.push((note, Stage::Queued));
    }

    pub fn batched(&mut self, batch: &Batch) {
        self.batches += 1;
        for (_, stage) in self.notes.iter_mut().filter(|(note, _)| batch.note_ids.contains(&note.id)) {
            *stage = Stage::Batched { key: batch.key.clone() };
        }
    }

    pub fn update(&mut self, job: &Job) {
        let Some(position) = self.notes.iter().position(|(note, _)| note.id == job.note_id) else { return };
        let (note, later) = (&self.notes[position].0, &self.notes[position + 1..]);
        let superseded = later.iter().any(|(newer, _)| newer.species == note.species);
        match &job.state {
            JobState::Accepted { job_id } => self.notes[position].1 = Stage::Accepted { job_id: job_id.clone() },
            JobState::Failed { .. } if !superseded => self.notes[position].1 = Stage::Queued,
            JobState::Failed { .. } | JobState::Done { .. } => drop(self.notes.remove(position)),
        }
    }

    /// Whether [`Self::update`] has yet to take this in.
    pub fn is_news(&self, job: &Job) -> bool {
        self.notes.iter().any(|(note, stage)| match (stage, &job.state) {
            (Stage::Queued, _) | (Stage::Accepted { .. }, JobState::Accepted { .. }) => false,
            _ => note.id == job.note_id,
        })
    }

    /// How many notes are not stored yet.
    pub fn waiting(&self) -> usize {
        self.notes.len()
    }

    /// The batch to record next, unless one is still unanswered.
    pub fn next_batch(&self, nonce: u64) -> Option<Batch> {
        let queued = self.notes.iter().filter(|(_, stage)| *stage == Stage::Queued);
        let note_ids: Vec<NoteId> = queued.take(BATCH).map(|(note, _)| note.id).collect();
        // Keys are account-wide and never expire, and one reused for other notes is refused. The
        // notes are in the key because a store that lost its tail counts its batches again.
        let contents = xxhash_rust::xxh3::xxh3_64(format!("{note_ids:?}").as_bytes());
        let key = format!("rimba-{nonce:016x}-{}-{contents:016x}", self.batches);
        (!note_ids.is_empty() && self.unanswered().is_none()).then_some(Batch { key, note_ids })
    }

    /// The key and notes of the recorded batch that has no job ids yet, always in the same order.
    pub fn unanswered(&self) -> Option<(&str, Vec<&Note>)> {
        let mut batched = self.notes.iter().filter_map(|(note, stage)| match stage {
            Stage::Batched { key } => Some((key.as_str(), note)),
            _ => None,
        });
        let (key, first) = batched.next()?;
        Some((key, std::iter::once(first).chain(batched.map(|(_, note)| note)).collect()))
    }

    /// The jobs that are neither done nor failed, oldest first.
    pub fn jobs(&self) -> impl Iterator<Item = (NoteId, &str)> {
        self.notes.iter().filter_map(|(note, stage)| match stage {
            Stage::Accepted { job_id } => Some((note.id, job_id.as_str())),
            _ => None,
        })
    }
}
