//! The layer that sheds load and gives each request a deadline. Tower's own would answer with
//! errors that name no limit.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use tokio::sync::Semaphore;
use tonic::Status;

use super::{MAX_WAIT, Port};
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
}

pub(super) async fn protect(
    State((overload, port)): State<(Arc<Overload>, Port)>,
    request: Request,
    next: Next,
) -> Response {
    if port.is_open(&request) {
        return next.run(request).await;
    }
    let Ok(_permit) = overload.in_flight.try_acquire() else {
        return port.refuse(Status::unavailable(format!(
            "this replica has {} requests in flight (access.in_flight); try again",
            overload.limit
        )));
    };
    let waits = matches!(request.uri().path(), "/rimba.v1.NaturalistService/Resolve" | "/v1/resolve");
    let deadline = if waits { overload.deadline.saturating_add(MAX_WAIT) } else { overload.deadline };
    tokio::time::timeout(deadline, next.run(request)).await.unwrap_or_else(|_| {
        port.refuse(Status::deadline_exceeded(format!("no answer within {deadline:?} (access.deadline)")))
    })
}
