//! Stands in front of the S3 server, and makes it slow, silent or faulty.

use std::{sync::Arc, time::Duration};

use axum::{
    body::to_bytes,
    extract::{Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
};
use tokio::{sync::watch, task::JoinHandle};

use super::{Rimba, S3, http};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Each request takes this long.
    Slow(Duration),
    /// Nothing is answered.
    Away,
    /// The bucket looks empty, as a folder does that is not mounted.
    Hidden,
    ReadOnly,
    /// A conditional write always succeeds.
    Unconditional,
}

impl Mode {
    pub const WELL: Self = Self::Slow(Duration::ZERO);
}

struct Shared {
    upstream: String,
    client: reqwest::Client,
    mode: watch::Sender<Mode>,
    writes: watch::Sender<u64>,
    stray_writes: watch::Sender<u64>,
}

pub struct Gateway {
    endpoint: String,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

impl Gateway {
    pub async fn before(s3: &S3) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared {
            upstream: s3.endpoint.clone(),
            client: http(),
            mode: watch::Sender::new(Mode::WELL),
            writes: Default::default(),
            stray_writes: Default::default(),
        });
        let router = axum::Router::new().fallback(answer).with_state(shared.clone());
        Self { endpoint, shared, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    pub fn archive(&self, command: Rimba) -> Rimba {
        S3::archive_at(&self.endpoint, command)
    }

    pub fn set(&self, mode: Mode) {
        self.shared.mode.send_replace(mode);
    }

    /// The requests so far that would change the bucket.
    pub fn writes(&self) -> u64 {
        *self.shared.writes.borrow()
    }

    /// Those of them that came while it was hidden.
    pub fn stray_writes(&self) -> u64 {
        *self.shared.stray_writes.borrow()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (mode, is_write) = (*shared.mode.borrow(), request.method() != Method::GET);
    shared.writes.send_modify(|writes| *writes += u64::from(is_write));
    match mode {
        Mode::Slow(delay) => tokio::time::sleep(delay).await,
        Mode::Away => {
            _ = shared.mode.subscribe().wait_for(|mode| *mode != Mode::Away).await;
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        Mode::Hidden if is_write => {
            shared.stray_writes.send_modify(|writes| *writes += 1);
            return [("etag", "\"0\"")].into_response();
        }
        Mode::Hidden if request.uri().query().is_some() => return "<ListBucketResult/>".into_response(),
        Mode::Hidden => return StatusCode::NOT_FOUND.into_response(),
        Mode::ReadOnly if is_write => return StatusCode::FORBIDDEN.into_response(),
        Mode::ReadOnly | Mode::Unconditional => {}
    }
    let (parts, body) = request.into_parts();
    let forward = async {
        let request = shared.client.request(parts.method, format!("{}{}", shared.upstream, parts.uri));
        let response = request.headers(parts.headers).body(to_bytes(body, usize::MAX).await?).send().await?;
        anyhow::Ok((response.status(), response.headers().clone(), response.bytes().await?))
    };
    match forward.await {
        Ok((StatusCode::PRECONDITION_FAILED, ..)) if mode == Mode::Unconditional => [("etag", "\"0\"")].into_response(),
        Ok(response) => response.into_response(),
        Err(_) => StatusCode::BAD_GATEWAY.into_response(),
    }
}
