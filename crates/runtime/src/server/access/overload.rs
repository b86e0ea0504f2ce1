//! Sheds load and gives each request a deadline. Tower's own layers would answer with
//! errors that name no limit.

use std::time::Duration;

use tokio::sync::Semaphore;
use tonic::Status;

use crate::config::AccessConfig;

pub(super) struct Overload {
    limit: u32,
    in_flight: Semaphore,
    deadline: Duration,
}

impl Overload {
    pub(super) fn new(config: &AccessConfig) -> Self {
        let limit = config.in_flight.get();
        Self { limit, in_flight: Semaphore::new(limit as usize), deadline: config.deadline }
    }

    pub(super) async fn protect<F: Future>(&self, answer: F, wait: Duration) -> Result<F::Output, Status> {
        let shed = |_| {
            Status::unavailable(format!(
                "this replica has {} requests in flight (access.in_flight); try again",
                self.limit
            ))
        };
        let _permit = self.in_flight.try_acquire().map_err(shed)?;
        let deadline = self.deadline.saturating_add(wait);
        let answer = tokio::time::timeout(deadline, answer).await;
        answer.map_err(|_| Status::deadline_exceeded(format!("no answer within {deadline:?} (access.deadline)")))
    }
}
