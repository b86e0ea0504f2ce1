//! Takes the outbox's notes to Walrus and follows their jobs, one request at a time.

use std::time::Duration;

use rimba_core::{
    memory::{NoteId, writer::BATCH},
    naturalist::Naturalist,
    rounds::{Job, JobState, Record},
};
use rimba_runtime::backoff::Backoff;
use tokio::{task::JoinSet, time::Instant};
use walrus_memory::{Error, JobState as Remote, JobStatus, cost};

use super::{Line, parse::MAX_BLOB_ID, points::Purpose};

/// The longest wait, as a multiple of `walrus.poll_after`: 24 minutes by default.
const LONGEST_WAIT: u32 = 32;
const NO_POINTS: Duration = Duration::from_secs(5);

enum Ended {
    Sent(Vec<Job>),
    Polled(Vec<Job>),
    SendFailed,
    NoPoints,
}

/// When to try next. The waits grow while tries bring nothing.
struct Pace {
    next: Instant,
    backoff: Backoff,
}

impl Pace {
    fn slow_down(&mut self) {
        self.next = Instant::now() + self.backoff.failed();
    }
}

pub(super) struct NoteUploader {
    line: Line,
    task: JoinSet<Ended>,
    /// What the relayer said, until the ledger has it.
    news: Vec<Job>,
    sending: Pace,
    polling: Pace,
    /// Jobs are polled in turn, so that some that hang cannot hide the rest.
    polled: usize,
}

impl NoteUploader {
    pub fn new(line: Line) -> Self {
        let first = line.config.walrus.poll_after;
        let pace = || Pace { next: Instant::now(), backoff: Backoff::new(first, first * LONGEST_WAIT) };
        Self { line, task: JoinSet::new(), news: Vec::new(), sending: pace(), polling: pace(), polled: 0 }
    }

    /// What the ledger must record next. With nothing to record, it starts the request that is due.
    pub fn next_record(&mut self, naturalist: &Naturalist) -> Option<Record> {
        let (outbox, now) = (naturalist.outbox(), Instant::now());
        self.news.retain(|job| outbox.is_news(job));
        if !self.news.is_empty() {
            return Some(Record::Jobs(self.news.clone()));
        }
        let namespace = self.line.namespace.as_ref().filter(|_| self.task.is_empty() && outbox.waiting() > 0)?;
        if now >= self.polling.next && outbox.jobs().next().is_some() {
            let count = outbox.jobs().count();
            let jobs = outbox.jobs().chain(outbox.jobs()).skip(self.polled % count).take(count.min(BATCH));
            self.task
                .spawn(poll(self.line.clone(), jobs.map(|(note_id, job_id)| (note_id, job_id.to_owned())).collect()));
            self.polled = self.polled.wrapping_add(BATCH);
        } else if now >= self.sending.next {
            let Some((key, notes)) = outbox.unanswered() else {
                return outbox.next_batch(naturalist.opened()?.nonce).map(Record::Batch);
            };
            let notes = notes.into_iter().map(|note| (note.id, note.to_string())).collect();
            self.task.spawn(send(self.line.clone(), namespace.to_string(), key.to_owned(), notes));
        }
        None
    }

    /// Completes when a request has ended.
    pub async fn news(&mut self) {
        let Some(Ok(ended)) = self.task.join_next().await else { return std::future::pending().await };
        let base = self.line.config.walrus.poll_after;
        match ended {
            Ended::Sent(jobs) => {
                // Polls go before sends, so one that is overdue here had no job to ask after.
                let (now, soon) = (Instant::now(), Instant::now() + base);
                self.polling.next = if self.polling.next > now { self.polling.next.min(soon) } else { soon };
                self.polling.backoff.reset();
                self.take(jobs);
            }
            Ended::Polled(jobs) => {
                if !jobs.is_empty() {
                    self.polling.backoff.reset();
                }
                self.polling.slow_down();
                self.take(jobs);
            }
            Ended::SendFailed => self.sending.slow_down(),
            Ended::NoPoints => {
                let later = Instant::now() + NO_POINTS;
                (self.sending.next, self.polling.next) = (self.sending.next.max(later), self.polling.next.max(later));
            }
        }
    }

    /// Only the jobs' own endings tell whether writing works, so they set the pace of sending.
    fn take(&mut self, jobs: Vec<Job>) {
        if jobs.iter().any(|job| matches!(job.state, JobState::Done { .. })) {
            self.sending.backoff.reset();
        }
        if jobs.iter().any(|job| matches!(job.state, JobState::Failed { .. })) {
            self.sending.slow_down();
        }
        self.news = jobs;
    }
}

async fn send(line: Line, namespace: String, key: String, notes: Vec<(NoteId, String)>) -> Ended {
    if !line.points.spend(cost::REMEMBER_BULK, Purpose::Writing).await {
        return Ended::NoPoints;
    }
    let (ids, texts): (Vec<NoteId>, Vec<String>) = notes.into_iter().unzip();
    let states: Vec<JobState> = match line.client.remember_bulk(&namespace, &texts, Some(&key)).await {
        Ok(job_ids) => job_ids.into_iter().map(|job_id| JobState::Accepted { job_id }).collect(),
        Err(error) => {
            tracing::warn!("{} notes were not sent, and stay queued: {error}", ids.len());
            line.points.heed(&error).await;
            // Any other failure may hide an accepted batch, which must be repeated under its key.
            if !matches!(error, Error::KeyReused { .. }) {
                return Ended::SendFailed;
            }
            vec![JobState::Failed { error: error.to_string() }; ids.len()]
        }
    };
    Ended::Sent(ids.into_iter().zip(states).map(|(note_id, state)| Job { note_id, state }).collect())
}

async fn poll(line: Line, jobs: Vec<(NoteId, String)>) -> Ended {
    if !line.points.spend(cost::JOB_STATUS, Purpose::Writing).await {
        return Ended::NoPoints;
    }
    let job_ids: Vec<&str> = jobs.iter().map(|(_, job_id)| job_id.as_str()).collect();
    let statuses = match line.client.job_statuses(&job_ids).await {
        Ok(statuses) => statuses,
        Err(error) => {
            tracing::warn!("{} write jobs could not be checked, and stay pending: {error}", jobs.len());
            line.points.heed(&error).await;
            Vec::new()
        }
    };
    let ending = |(note_id, job_id): &(NoteId, String)| {
        let status = statuses.iter().find(|status| status.job_id == *job_id)?;
        Some(Job { note_id: *note_id, state: ending(*note_id, status)? })
    };
    Ended::Polled(jobs.iter().filter_map(ending).collect())
}

fn ending(note_id: NoteId, status: &JobStatus) -> Option<JobState> {
    let error = status.error.as_ref().map(ToString::to_string);
    let error = match status.state {
        Remote::Done => return Some(JobState::Done { blob_id: short(status.blob_id.as_deref().unwrap_or_default()) }),
        Remote::Failed => error.unwrap_or_else(|| "the relayer gave no cause".into()),
        Remote::NotFound => "the relayer does not know the job".into(),
        _ => {
            let error = error?;
            tracing::warn!("note {note_id} is not stored yet, and the relayer is still trying: {error}");
            return None;
        }
    };
    tracing::warn!("note {note_id} was not stored: {error}");
    Some(JobState::Failed { error })
}

fn short(id: &str) -> String {
    id.chars().take(MAX_BLOB_ID).collect()
}
