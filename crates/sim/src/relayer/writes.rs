//! Accepting writes, and reporting on their jobs.

use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    answer::{Answer, Handled, check_namespace, parse, require},
    auth::OWNER,
    jobs::{Item, Key},
    state::State,
};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_BULK: usize = 20;

#[derive(Deserialize)]
struct Single {
    #[serde(flatten)]
    item: Item,
    idempotency_key: Option<String>,
}

#[derive(Deserialize)]
struct Bulk {
    items: Vec<Item>,
    idempotency_key: Option<String>,
}

#[derive(Deserialize)]
struct JobIds {
    job_ids: Vec<String>,
}

pub(super) fn remember(state: &mut State, body: &[u8]) -> Handled {
    let Single { item, idempotency_key } = parse(body)?;
    let ids = accept(state, vec![(item, idempotency_key.map(|key| (key, None)))])?;
    Ok(Answer::json(StatusCode::ACCEPTED, json!({ "job_id": ids[0], "status": "running" })))
}

pub(super) fn remember_bulk(state: &mut State, body: &[u8]) -> Handled {
    let Bulk { items, idempotency_key } = parse(body)?;
    require((1..=MAX_BULK).contains(&items.len()), "items must hold 1 to 20 entries")?;
    let key = idempotency_key.filter(|_| !state.knobs.ignore_bulk_keys);
    let keys = (0..).map(|position| key.clone().map(|key| (key, Some(position))));
    let ids = accept(state, items.into_iter().zip(keys).collect())?;
    let body = json!({ "job_ids": ids, "total": ids.len(), "status": "running" });
    Ok(Answer::json(StatusCode::ACCEPTED, body).after(state.knobs.bulk_answer_delay))
}

/// Starts a job for every item, or for none.
fn accept(state: &mut State, writes: Vec<(Item, Option<Key>)>) -> Handled<Vec<String>> {
    for (item, key) in &writes {
        require(!item.text.trim().is_empty(), "text must not be blank")?;
        require(item.text.len() <= MAX_TEXT_BYTES, "text must be at most 1 MiB")?;
        check_namespace(&item.namespace)?;
        if let Some(key) = key {
            require((1..=255).contains(&key.0.len()), "idempotency_key must be 1 to 255 bytes")?;
            if state.jobs.conflicts(key, item) {
                let message = "idempotency_key was used with other content";
                return Err(Answer::error(StatusCode::CONFLICT, message));
            }
        }
    }
    let submit = |(item, key)| state.jobs.submit(item, key, state.now);
    Ok(writes.into_iter().map(submit).collect())
}

pub(super) fn job_status(state: &State, id: &str) -> Handled {
    let status = state.jobs.status(id, &state.knobs, state.now);
    let mut status = status.ok_or_else(|| Answer::error(StatusCode::NOT_FOUND, "No such job"))?;
    status["owner"] = OWNER.into();
    Ok(Answer::json(StatusCode::OK, status))
}

pub(super) fn bulk_status(state: &State, body: &[u8]) -> Handled {
    let JobIds { mut job_ids } = parse(body)?;
    require((1..=MAX_BULK).contains(&job_ids.len()), "job_ids must hold 1 to 20 entries")?;
    // The API promises no order, so a client that matches by position should be caught.
    job_ids.reverse();
    let status = |id: &String| {
        let status = state.jobs.status(id, &state.knobs, state.now);
        status.unwrap_or_else(|| json!({ "job_id": id, "status": "not_found" }))
    };
    let results: Vec<Value> = job_ids.iter().map(status).collect();
    Ok(Answer::json(StatusCode::OK, json!({ "results": results })))
}
