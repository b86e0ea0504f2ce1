//! The ledger's records.

use std::sync::Arc;

use super::pb::{self, note_job, rounds_entry::Record as Stored};
use rimba_core::{
    chain::{Quote, Tip},
    forecast::Probability,
    rounds::{
        Answer, Batch, BotForecast, ChainId, Entrant, Job, JobState, Opened, Outcome, Recalled, RecalledNote, Record,
        Refusal, RoundId, Thresholds, Written,
    },
};

use super::shared;
use super::{
    call,
    parts::{self, Decoded, decode_note_id, each, encode_note_id, need},
    starter,
};

const REFUSALS: [(Refusal, pb::RefusalCause); 6] = [
    (Refusal::UnknownRound, pb::RefusalCause::UnknownRound),
    (Refusal::Late, pb::RefusalCause::Late),
    (Refusal::Repeated, pb::RefusalCause::Repeated),
    (Refusal::TooManyBots, pb::RefusalCause::TooManyBots),
    (Refusal::NoCheckpoint, pb::RefusalCause::NoCheckpoint),
    (Refusal::NotASighting, pb::RefusalCause::NotASighting),
];

pub(super) fn encode(record: &Record) -> Stored {
    match record {
        Record::Opened(opened) => Stored::Opened(pb::LedgerOpened {
            chain_id: opened.chain_id.0.clone(),
            nonce: opened.nonce,
            thresholds: opened.thresholds,
            starter: opened.starter.as_deref().map(starter::encode),
        }),
        Record::Call(call) => Stored::Call(call::encode(call)),
        Record::Outcome(outcome) => Stored::Outcome(pb::StoredOutcome {
            round_id: outcome.round_id.as_str().into(),
            call_entry: outcome.call_entry,
            state: shared::state(Some(outcome.answer)).into(),
            decided_at: Some(parts::encode_tip(Tip {
                checkpoint: outcome.checkpoint,
                time: outcome.time,
                source: outcome.source,
            })),
            digest: outcome.digest.clone(),
            reading: outcome.reading as u32,
            r#move: outcome.moved_by.as_deref().map(parts::encode_move),
        }),
        Record::Gap(gap) => Stored::Gap(parts::encode_gap(gap)),
        Record::Written(Written { note, time, for_walrus }) => {
            Stored::Written(pb::NoteWritten { text: note.to_string(), time: *time, for_walrus: *for_walrus })
        }
        Record::Recalled(recalled) => Stored::Recalled(pb::NotesRecalled {
            species: recalled.species.sentence(),
            time: recalled.time,
            notes: (recalled.notes.iter())
                .map(|found| pb::RecalledNote {
                    text: found.note.to_string(),
                    blob_id: found.blob_id.clone(),
                    created_at: found.created_at,
                })
                .collect(),
            embeddings: recalled
                .embeddings
                .iter()
                .map(|&(id, distance)| pb::NoteDistance { note_id: encode_note_id(id), distance })
                .collect(),
        }),
        Record::Batch(batch) => Stored::Batch(pb::NoteBatch {
            key: batch.key.clone(),
            note_ids: batch.note_ids.iter().copied().map(encode_note_id).collect(),
        }),
        Record::Jobs(jobs) => Stored::Jobs(pb::NoteJobs { jobs: jobs.iter().map(encode_job).collect() }),
        Record::Forecast(forecast) => Stored::Forecast(pb::StoredForecast {
            round_id: forecast.round_id.as_str().into(),
            bot: forecast.entrant.bot.clone(),
            model: forecast.entrant.model.clone(),
            probability: forecast.probability.get(),
        }),
        Record::Refused(refusal) => {
            Stored::Refused(REFUSALS.iter().find(|(known, _)| known == refusal).map_or(0, |(_, cause)| (*cause).into()))
        }
        &Record::Thresholds(Thresholds { fingerprint, changed }) => {
            Stored::Thresholds(pb::StoredThresholds { fingerprint, changed })
        }
        Record::Quotes(quotes) => {
            let stored = |&(coin, Quote { price, time }): &(u64, Quote)| pb::StoredQuote { coin, price, time };
            Stored::Quotes(pb::StoredQuotes { quotes: quotes.iter().map(stored).collect() })
        }
        Record::Mark => Stored::Mark(pb::Mark {}),
    }
}

pub(super) fn decode(stored: Stored) -> Decoded<Record> {
    Ok(match stored {
        Stored::Opened(opened) => Record::Opened(Opened {
            chain_id: ChainId(opened.chain_id),
            nonce: opened.nonce,
            thresholds: opened.thresholds,
            starter: opened.starter.map(starter::decode).transpose()?.map(Arc::new),
        }),
        Stored::Call(stored) => Record::Call(Arc::new(call::decode(stored)?)),
        Stored::Outcome(stored) => {
            let answer = [Answer::Yes, Answer::No, Answer::Void]
                .into_iter()
                .find(|answer| shared::state(Some(*answer)) == stored.state());
            let Tip { checkpoint, time, source } = parts::decode_tip(need(stored.decided_at, "deciding checkpoint")?)?;
            let (round_id, answer) = (RoundId::new(&stored.round_id), need(answer, "state")?);
            let moved_by = stored.r#move.map(parts::decode_move).transpose()?.map(Arc::new);
            Record::Outcome(Outcome {
                reading: parts::decode_reading(stored.reading, moved_by.as_ref().map(|moved| &moved.transfer))?,
                round_id,
                call_entry: stored.call_entry,
                answer,
                checkpoint,
                time,
                digest: stored.digest,
                moved_by,
                source,
            })
        }
        Stored::Gap(gap) => Record::Gap(parts::decode_gap(gap)),
        Stored::Written(stored) => {
            Record::Written(Written { note: stored.text.parse()?, time: stored.time, for_walrus: stored.for_walrus })
        }
        Stored::Recalled(stored) => Record::Recalled(Recalled {
            species: stored.species.parse()?,
            time: stored.time,
            notes: each(stored.notes, |found| {
                Ok(RecalledNote { note: found.text.parse()?, blob_id: found.blob_id, created_at: found.created_at })
            })?,
            embeddings: each(stored.embeddings, |hit| Ok((decode_note_id(hit.note_id)?, hit.distance)))?,
        }),
        Stored::Batch(stored) => {
            Record::Batch(Batch { key: stored.key, note_ids: each(stored.note_ids, decode_note_id)? })
        }
        Stored::Jobs(stored) => Record::Jobs(each(stored.jobs, decode_job)?),
        Stored::Forecast(stored) => Record::Forecast(BotForecast {
            round_id: RoundId::new(&stored.round_id),
            entrant: Entrant { bot: stored.bot, model: stored.model },
            probability: Probability::new(stored.probability)?,
        }),
        Stored::Refused(cause) => {
            Record::Refused(need(REFUSALS.iter().find(|(_, known)| i32::from(*known) == cause), "refusal")?.0)
        }
        Stored::Thresholds(pb::StoredThresholds { fingerprint, changed }) => {
            Record::Thresholds(Thresholds { fingerprint, changed })
        }
        Stored::Quotes(stored) => {
            let quote = |pb::StoredQuote { coin, price, time }| (coin, Quote { price, time });
            Record::Quotes(stored.quotes.into_iter().map(quote).collect())
        }
        Stored::Mark(_) => Record::Mark,
    })
}

fn encode_job(job: &Job) -> pb::NoteJob {
    let state = match job.state.clone() {
        JobState::Accepted { job_id } => note_job::State::Accepted(job_id),
        JobState::Done { blob_id } => note_job::State::Done(blob_id),
        JobState::Failed { error } => note_job::State::Failed(error),
    };
    pb::NoteJob { note_id: encode_note_id(job.note_id), state: Some(state) }
}

fn decode_job(stored: pb::NoteJob) -> Decoded<Job> {
    let state = match need(stored.state, "job state")? {
        note_job::State::Accepted(job_id) => JobState::Accepted { job_id },
        note_job::State::Done(blob_id) => JobState::Done { blob_id },
        note_job::State::Failed(error) => JobState::Failed { error },
    };
    Ok(Job { note_id: decode_note_id(stored.note_id)?, state })
}
