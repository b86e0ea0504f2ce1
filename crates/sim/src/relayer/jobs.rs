//! Write jobs and their idempotency keys. Jobs end by the clock, whenever someone next looks.

use std::collections::{HashMap, VecDeque};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Knobs, answer::default_namespace, index::Index};

/// Like real ones, these errors speak of the relayer's own machine.
const FAILURE: &str = "upload failed: error sending request to http://localhost:9000/walrus/upload";
const HANG: &str = "retrying: the relayer's wallet has too little WAL";

#[derive(Clone, PartialEq, Eq, Deserialize)]
pub(super) struct Item {
    pub text: String,
    #[serde(default = "default_namespace")]
    pub namespace: String,
}

/// An idempotency key, with the item's position if the write is a bulk one.
pub(super) type Key = (String, Option<usize>);

struct Job {
    item: Item,
    started: DateTime<Utc>,
    stage: Stage,
}

enum Stage {
    Open,
    Done { blob_id: String },
    Failed,
}

#[derive(Default)]
pub(super) struct Jobs {
    by_id: HashMap<String, Job>,
    by_key: HashMap<Key, String>,
    /// Oldest first.
    open: VecDeque<String>,
    ended: u64,
}

impl Jobs {
    /// Whether `key` already stands for other content.
    pub fn conflicts(&self, key: &Key, item: &Item) -> bool {
        self.by_key.get(key).is_some_and(|id| self.by_id[id].item != *item)
    }

    /// Returns the job's id. A known key gives its job, restarted if it had failed.
    pub fn submit(&mut self, item: Item, key: Option<Key>, now: DateTime<Utc>) -> String {
        let id = match key.as_ref().and_then(|key| self.by_key.get(key)) {
            Some(id) if matches!(self.by_id[id].stage, Stage::Failed) => id.clone(),
            Some(id) => return id.clone(),
            None => Uuid::new_v4().to_string(),
        };
        self.by_key.extend(key.map(|key| (key, id.clone())));
        self.by_id.insert(id.clone(), Job { item, started: now, stage: Stage::Open });
        self.open.push_back(id.clone());
        id
    }

    /// Ends the jobs that are due.
    pub fn settle(&mut self, index: &mut Index, knobs: &Knobs, now: DateTime<Utc>) {
        while !knobs.hang_jobs
            && let Some(job) = self.open.front().and_then(|id| self.by_id.get_mut(id))
            && progress(job, knobs, now) >= 1.0
        {
            self.open.pop_front();
            self.ended += 1;
            job.stage = if knobs.fail_jobs.strikes(self.ended) {
                Stage::Failed
            } else {
                Stage::Done { blob_id: index.insert(&job.item.namespace, &job.item.text, now) }
            };
        }
    }

    pub fn status(&self, id: &str, knobs: &Knobs, now: DateTime<Utc>) -> Option<Value> {
        let job = self.by_id.get(id)?;
        let mut status = match &job.stage {
            Stage::Done { blob_id } => json!({ "status": "done", "blob_id": blob_id }),
            Stage::Failed => json!({ "status": "failed", "error": FAILURE }),
            Stage::Open if knobs.hang_jobs => json!({ "status": "running", "error": HANG }),
            Stage::Open => match progress(job, knobs, now) {
                ..0.1 => json!({ "status": "pending" }),
                0.1..0.9 => json!({ "status": "running" }),
                _ => json!({ "status": "uploaded" }),
            },
        };
        status["job_id"] = id.into();
        status["namespace"] = job.item.namespace.as_str().into();
        Some(status)
    }
}

/// The part of the job delay that has passed.
fn progress(job: &Job, knobs: &Knobs, now: DateTime<Utc>) -> f64 {
    if knobs.job_delay.is_zero() {
        return 1.0;
    }
    (now - job.started).as_seconds_f64() / knobs.job_delay.as_secs_f64()
}
