//! Answers that take a pass over every round: one at a time, off the async threads, and kept
//! until the rounds change.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use parking_lot::Mutex;
use rimba_streams::Position;
use tonic::Status;

use crate::{filter::Filter, replica::Replica, state::Tables};

const KEPT: usize = 8;

struct Kept<T> {
    filter: Filter,
    rounds_changed: Position,
    head: Position,
    started: Instant,
    answer: Arc<T>,
}

pub struct Cache<T> {
    kept: Arc<Mutex<VecDeque<Kept<T>>>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl<T: Send + Sync + 'static> Cache<T> {
    /// Caches that share a `turn` never compute at once.
    pub fn new(turn: Arc<tokio::sync::Mutex<()>>) -> Self {
        Self { kept: Arc::default(), turn }
    }

    /// The answer, and the ledger's head that it holds for. It is never older than the request.
    pub async fn get(
        &self,
        replica: &Replica,
        filter: Filter,
        compute: impl FnOnce(&Tables, &Filter) -> T + Send + 'static,
    ) -> Result<(Arc<T>, Position), Status> {
        let asked = Instant::now();
        let (rounds_changed, head) = replica.read(|fold| (fold.tables.rounds_changed, fold.tables.position)).await?;
        let find = || {
            let kept = self.kept.lock();
            let kept = kept.iter().find(|kept| kept.filter == filter)?;
            // On a busy ledger, those who queued together share the first pass that starts after them.
            let head =
                (kept.rounds_changed == rounds_changed).then_some(head).or((kept.started > asked).then_some(kept.head));
            Some((kept.answer.clone(), head?))
        };
        if let Some(found) = find() {
            return Ok(found);
        }
        let turn = self.turn.clone().lock_owned().await;
        if let Some(found) = find() {
            return Ok(found);
        }
        let started = Instant::now();
        let tables = replica.read(|fold| fold.tables.clone()).await?;
        let kept = self.kept.clone();
        // The task holds the turn and keeps the answer, since it outlives a caller that hangs up.
        let pass = tokio::task::spawn_blocking(move || {
            let answer = Arc::new(compute(&tables, &filter));
            let (rounds_changed, head) = (tables.rounds_changed, tables.position);
            let mut kept = kept.lock();
            kept.retain(|kept| kept.filter != filter);
            kept.truncate(KEPT - 1);
            kept.push_front(Kept { filter, rounds_changed, head, started, answer: answer.clone() });
            drop(turn);
            (answer, head)
        });
        pass.await.map_err(|cause| Status::internal(format!("the scores could not be computed: {cause}")))
    }
}
