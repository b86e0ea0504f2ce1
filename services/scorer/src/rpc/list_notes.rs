//! `ListNotes`.

use std::collections::{BTreeMap, BTreeSet};

use rimba_api::v1 as pb;
use rimba_core::{
    memory::NoteId,
    rounds::{JobState, Record},
};
use rimba_ledger::lookup;
use rimba_runtime::api::{field, view};
use tonic::Status;

use super::{
    Scorer,
    paging::{self, Token},
};
use crate::{
    replica,
    state::{Fold, NoteSlot},
};

const MAX_IDS: usize = 100;

impl Scorer {
    pub async fn notes(&self, request: pb::ListNotesRequest) -> Result<pb::ListNotesResponse, Status> {
        let ids: Vec<NoteId> = field::list("note_ids", &request.note_ids, MAX_IDS)?;
        let size = paging::size(request.page_size)?;
        let mark_of = |fold: &Fold, number| fold.tables.notes.slots.get(number).map(mark);
        let newest = Token::check(&request.page_token, &self.replica, mark_of).await?.unwrap_or(u32::MAX);
        if self.replica.read(|fold| ids.iter().any(|id| fold.note(*id).is_none())).await? {
            self.replica.feed.catch_up().await?;
        }
        let found = self.replica.read(|fold| page(fold, &ids, newest, size + 1)).await?;
        let next_page = found.get(size).map(|(number, slot)| Token { number: *number, mark: mark(slot) }.to_string());
        let slots = found.iter().take(size).map(|(_, slot)| slot);
        let indexes = Vec::from_iter(slots.clone().flat_map(entries).collect::<BTreeSet<_>>());
        let records = lookup::records(&self.replica.store, &indexes).await.map_err(field::store_status)?;
        let records = indexes.into_iter().zip(records).collect();
        Ok(pb::ListNotesResponse {
            notes: slots.map(|slot| note(slot, &records)).collect::<Option<_>>().ok_or_else(replica::rebuilding)?,
            next_page_token: next_page.unwrap_or_default(),
            chain: Some(self.chain()),
        })
    }
}

fn page(fold: &Fold, ids: &[NoteId], newest: u32, wanted: usize) -> Vec<(u32, NoteSlot)> {
    let slots = &fold.tables.notes.slots;
    let with_slot = |number| Some((number, *slots.get(number)?));
    if ids.is_empty() {
        return (0..slots.len().min(newest.saturating_add(1))).rev().take(wanted).filter_map(with_slot).collect();
    }
    let numbers: BTreeSet<u32> = ids.iter().filter_map(|id| fold.note(*id)).collect();
    numbers.range(..=newest).rev().take(wanted).copied().filter_map(with_slot).collect()
}

fn mark(slot: &NoteSlot) -> u64 {
    match slot.id {
        NoteId::Specimen(number) => number.into(),
        NoteId::Unique(id) => id,
    }
}

/// Oldest first.
fn entries(slot: &NoteSlot) -> impl Iterator<Item = u64> + use<> {
    [slot.entry, slot.failure, slot.state].into_iter().filter(|entry| *entry > 0).map(u64::from)
}

/// `None` if the store no longer has the note where the fold saw it.
fn note(slot: &NoteSlot, records: &BTreeMap<u64, Record>) -> Option<pb::Note> {
    let mut first = None;
    let (mut state, mut blob_id, mut error) = (pb::NoteState::Unspecified, "", "");
    for entry in entries(slot) {
        match records.get(&entry)? {
            Record::Written(written) if written.note.id == slot.id => {
                first = Some((&written.note, written.time));
                state = if written.for_walrus { pb::NoteState::Pending } else { pb::NoteState::Local };
            }
            Record::Recalled(recalled) => {
                let found = recalled.notes.iter().find(|found| found.note.id == slot.id)?;
                first.get_or_insert((&found.note, recalled.time));
                (state, blob_id) = (pb::NoteState::Stored, &found.blob_id);
            }
            Record::Jobs(jobs) => match &jobs.iter().rfind(|job| job.note_id == slot.id)?.state {
                JobState::Accepted { .. } => state = pb::NoteState::Pending,
                JobState::Done { blob_id: stored } => (state, blob_id) = (pb::NoteState::Stored, stored),
                JobState::Failed { error: cause } => (state, error) = (pb::NoteState::Failed, cause),
            },
            _ => return None,
        }
    }
    let (note, time) = first?;
    Some(pb::Note {
        note_id: note.id.to_text(),
        text: note.to_string(),
        species: note.species.sentence(),
        tally: Some(view::tally(note.tally)),
        checkpoint: note.checkpoint,
        supersedes: note.supersedes.iter().map(|id| id.to_text()).collect(),
        superseded_by: slot.superseded_by.map(NoteId::to_text).unwrap_or_default(),
        state: state.into(),
        blob_id: blob_id.into(),
        error: error.into(),
        recorded_at: Some(view::timestamp(time)),
    })
}
