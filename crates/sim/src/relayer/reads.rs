//! Recall, stats and restore.

use std::time::Duration;

use axum::http::StatusCode;
use chrono::{DateTime, SecondsFormat, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Route,
    answer::{Answer, Handled, check_namespace, default_namespace, parse, require},
    auth::OWNER,
    index::Note,
    seal,
    state::State,
};

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 100;
/// The importance of every plain write.
const IMPORTANCE: f64 = 0.5;
/// How many of an owner's blobs a restore can see.
const RESTORE_SIGHT: usize = 100;

#[derive(Deserialize)]
struct Recall {
    query: String,
    #[serde(default = "default_namespace")]
    namespace: String,
    limit: Option<usize>,
    scoring_weights: Option<Weights>,
    deadline_ms: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
struct Weights {
    semantic: f64,
    recency: f64,
    recency_half_life_days: f64,
    importance: f64,
}

impl Default for Weights {
    fn default() -> Self {
        Self { semantic: 1.0, recency: 0.0, recency_half_life_days: 30.0, importance: 0.0 }
    }
}

impl Weights {
    fn check(self) -> Handled<()> {
        let weights = [self.semantic, self.recency, self.importance];
        let in_range = weights.iter().all(|weight| (0.0..=100.0).contains(weight));
        require(in_range, "scoring weights must be 0 to 100")?;
        require(self.recency_half_life_days > 0.0, "the half-life must be positive")
    }

    /// `None` when the order is by distance alone.
    fn score(self, note: &Note, distance: f64, now: DateTime<Utc>) -> Option<f64> {
        (self.recency > 0.0 || self.importance > 0.0).then(|| {
            let days = (now - note.stored_at).as_seconds_f64().max(0.0) / 86_400.0;
            self.semantic * (1.0 - distance)
                + self.recency * (-days / self.recency_half_life_days).exp2()
                + self.importance * IMPORTANCE
        })
    }
}

#[derive(Deserialize)]
struct WholeNamespace {
    #[serde(default = "default_namespace")]
    namespace: String,
}

pub(super) fn recall(state: &mut State, session: Option<&str>, body: &[u8]) -> Handled {
    let request: Recall = parse(body)?;
    require(!request.query.trim().is_empty(), "query must not be blank")?;
    check_namespace(&request.namespace)?;
    request.scoring_weights.unwrap_or_default().check()?;
    let can_decrypt = check_session(state, session)?;

    let knobs = &state.knobs;
    if let Some(ms) = request.deadline_ms
        && knobs.recall_delay > Duration::from_millis(ms)
    {
        let body = json!({
            "error": "Recall timed out",
            "code": "RECALL_TIMEOUT",
            "stage": "decrypt",
            "elapsed_ms": ms,
        });
        return Err(Answer::json(StatusCode::GATEWAY_TIMEOUT, body).after(Duration::from_millis(ms)));
    }

    let mut results = Vec::new();
    let mut dropped = 0;
    if !knobs.false_empty.strikes(state.counts.requests(Route::Recall)) {
        for (ordinal, hit) in (1..).zip(rank(state, &request)) {
            if !can_decrypt || knobs.drop_hits.strikes(ordinal) {
                dropped += 1;
                continue;
            }
            if knobs.repeat_hits.strikes(ordinal) {
                results.push(hit.clone());
            }
            results.push(hit);
        }
    }
    results.truncate(request.limit());

    let mut body = json!({ "total": results.len() });
    body["results"] = Value::Array(results);
    if dropped > 0 {
        body["dropped_count"] = dropped.into();
    }
    Ok(Answer::json(StatusCode::OK, body).after(knobs.recall_delay))
}

impl Recall {
    fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS)
    }
}

fn rank(state: &State, request: &Recall) -> Vec<Value> {
    let hits = state.index.nearest(&request.namespace, &request.query, request.limit());
    let weights = request.scoring_weights.unwrap_or_default();
    let mut scored: Vec<_> =
        hits.into_iter().map(|(note, distance)| (note, distance, weights.score(note, distance, state.now))).collect();
    scored.sort_by(|a, b| b.2.unwrap_or(0.0).total_cmp(&a.2.unwrap_or(0.0)));
    scored
        .into_iter()
        .map(|(note, distance, score)| {
            let mut hit = json!({
                "blob_id": note.blob_id,
                "text": note.text,
                "distance": distance,
                "created_at": note.stored_at.to_rfc3339_opts(SecondsFormat::Micros, true),
            });
            if let Some(score) = score {
                hit["score"] = score.into();
            }
            hit
        })
        .collect()
}

pub(super) fn stats(state: &State, body: &[u8]) -> Handled {
    let WholeNamespace { namespace } = parse(body)?;
    check_namespace(&namespace)?;
    let notes = state.index.notes(&namespace);
    let body = json!({
        "memory_count": notes.len(),
        "storage_bytes": notes.iter().map(|note| note.text.len()).sum::<usize>(),
        "namespace": namespace,
        "owner": OWNER,
    });
    Ok(Answer::json(StatusCode::OK, body))
}

/// The stand-in's index never loses a note, so a restore skips all that it sees.
pub(super) fn restore(state: &mut State, session: Option<&str>, body: &[u8]) -> Handled {
    let WholeNamespace { namespace } = parse(body)?;
    check_namespace(&namespace)?;
    check_session(state, session)?;
    let stored = state.index.notes(&namespace).len();
    let seen = stored.min(RESTORE_SIGHT);
    let body = json!({
        "restored": 0,
        "skipped": seen,
        "failed": 0,
        "total": seen,
        "truncated": stored > seen,
        "namespace": namespace,
        "owner": OWNER,
    });
    Ok(Answer::json(StatusCode::OK, body))
}

/// Whether the session lets the relayer decrypt.
fn check_session(state: &mut State, header: Option<&str>) -> Handled<bool> {
    if let Some(key) = header.and_then(|header| seal::verify(header, &state.gate.delegate, state.now)) {
        state.counts.sessions += u64::from(state.sessions.insert(key));
        return Ok(true);
    }
    state.counts.bad_sessions += 1;
    if state.knobs.refuse_bad_sessions {
        let body = json!({ "error": "The session has expired", "code": "SESSION_EXPIRED" });
        return Err(Answer::json(StatusCode::UNAUTHORIZED, body));
    }
    Ok(false)
}
