//! The HTTP side: routing, and the steps that every signed call passes through.

use std::sync::Arc;

use axum::{
    Router,
    body::to_bytes,
    extract::Request,
    http::{StatusCode, request::Parts},
};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{
    Route,
    answer::{Answer, Handled},
    auth::{self, PACKAGE_ID},
    reads,
    state::{Shared, State},
    writes,
};

const MAX_BODY_BYTES: usize = 2 << 20;
const JOB_PATH: &str = "/api/remember/";

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>, stop: CancellationToken) -> std::io::Result<()> {
    let stopped = stop.clone().cancelled_owned();
    let app = Router::new().fallback(move |request: Request| async move {
        let answer = stop.run_until_cancelled(respond(&shared, request)).await;
        answer.unwrap_or_else(|| Answer::bare(StatusCode::SERVICE_UNAVAILABLE))
    });
    axum::serve(listener, app).with_graceful_shutdown(stopped).await
}

async fn respond(shared: &Shared, request: Request) -> Answer {
    let (request, body) = request.into_parts();
    let Ok(body) = to_bytes(body, MAX_BODY_BYTES).await else {
        return Answer::bare(StatusCode::BAD_REQUEST);
    };
    let (Ok(answer) | Err(answer)) = handle(shared, &request, &body);
    if !answer.delay.is_zero() {
        tokio::time::sleep(answer.delay).await;
    }
    answer
}

/// The route, and its price in points if it is a signed one.
fn route(request: &Parts) -> Option<(Route, Option<u32>)> {
    Some(match (request.method.as_str(), request.uri.path()) {
        ("GET", "/version") => (Route::Version, None),
        ("GET", "/config") => (Route::Config, None),
        ("GET", "/health") => (Route::Health, None),
        ("POST", "/sui") => (Route::SuiObject, None),
        ("POST", "/api/recall") => (Route::Recall, Some(1)),
        ("POST", "/api/remember") => (Route::Remember, Some(5)),
        ("POST", "/api/remember/bulk") => (Route::RememberBulk, Some(10)),
        ("POST", "/api/remember/bulk/status") => (Route::BulkStatus, Some(1)),
        ("POST", "/api/stats") => (Route::Stats, Some(1)),
        ("POST", "/api/restore") => (Route::Restore, Some(3)),
        ("GET", path) if path.starts_with(JOB_PATH) => (Route::JobStatus, Some(1)),
        _ => return None,
    })
}

fn handle(shared: &Shared, request: &Parts, body: &[u8]) -> Handled {
    let (route, price) = route(request).ok_or(Answer::bare(StatusCode::NOT_FOUND))?;
    let state = &mut *shared.lock();
    *state.counts.by_route.entry(route).or_default() += 1;
    if let Some(points) = price {
        admit(state, request, body)?;
        charge(state, route, points)?;
    }

    let ok = |body| Ok(Answer::json(StatusCode::OK, body));
    let session = auth::header(request, "x-seal-session");
    match route {
        // Health stays good whatever happens to jobs, as the real one has.
        Route::Version | Route::Health => ok(json!({
            "status": "ok",
            "version": "0.1.0",
            "writes": "ok",
            "write_ready": true,
            "apiVersion": "1.0.0",
            "relayerVersion": "0.1.0",
            "minSupportedSdk": { "python": "0.1.0" },
        })),
        // On any other network the official SDK would ask a public Sui node about the package.
        Route::Config => ok(json!({
            "packageId": PACKAGE_ID,
            "network": "localnet",
            "suiRpcUrl": format!("{}/sui", shared.url),
        })),
        Route::SuiObject => ok(json!({ "result": { "data": { "version": "1" } } })),
        Route::Recall => reads::recall(state, session, body),
        Route::Stats => reads::stats(state, body),
        Route::Restore => reads::restore(state, session, body),
        Route::Remember => writes::remember(state, body),
        Route::RememberBulk => writes::remember_bulk(state, body),
        Route::JobStatus => writes::job_status(state, &request.uri.path()[JOB_PATH.len()..]),
        Route::BulkStatus => writes::bulk_status(state, body),
    }
}

fn admit(state: &mut State, request: &Parts, body: &[u8]) -> Handled<()> {
    if let Some((refusal, calls @ 1..)) = &mut state.outage {
        *calls -= 1;
        return Err((*refusal).into());
    }
    let admitted = state.gate.admit(request, body, state.now.timestamp());
    admitted.inspect_err(|_| state.counts.unauthorized += 1)
}

fn charge(state: &mut State, route: Route, points: u32) -> Handled<()> {
    if let Some(limits) = state.knobs.limits {
        let mut charged = state.meter.charge(points, limits, state.now);
        if route == Route::Restore {
            charged = charged.and_then(|()| state.meter.count_restore(state.now));
        }
        charged.inspect_err(|_| state.counts.rate_limited += 1)?;
    }
    state.counts.points += u64::from(points);
    Ok(())
}
