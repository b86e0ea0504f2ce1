//! The HTTP side: what a gateway in front of a node counts and refuses.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::{StatusCode, header::RETRY_AFTER},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use sui_rpc::proto::sui::rpc::v2::{
    ledger_service_server::LedgerServiceServer, subscription_service_server::SubscriptionServiceServer,
};
use tokio::net::TcpListener;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};

use super::{Method, Refusal, rpc::Rpc, state::Shared};

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let router = Routes::new(LedgerServiceServer::new(Rpc(shared.clone())))
        .add_service(SubscriptionServiceServer::new(Rpc(shared.clone())))
        .add_service(sui_rpc::proto::sui::rpc::v2::state_service_server::StateServiceServer::new(Rpc(shared.clone())))
        .into_axum_router()
        .layer(middleware::from_fn_with_state(shared.clone(), gate));
    let incoming = TcpIncoming::from(listener)
        .with_nodelay(Some(true))
        .inspect(|_| shared.counts.send_modify(|counts| counts.connections += 1));
    let server =
        Server::builder().add_routes(router.into()).serve_with_incoming_shutdown(incoming, shared.stop.cancelled());
    // The server tells its connections to close, but nobody waits for a client that does not read.
    tokio::select! {
        biased;
        _ = server => {}
        () = shared.stop.cancelled() => {}
    }
}

async fn gate(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let method = match request.uri().path().rsplit('/').next() {
        Some("GetCheckpoint") => Method::GetCheckpoint,
        Some("ListCheckpoints") => Method::ListCheckpoints,
        Some("SubscribeCheckpoints") => Method::SubscribeCheckpoints,
        _ => Method::Other,
    };
    let key = ["x-api-key", "x-token", "authorization"]
        .into_iter()
        .find_map(|name| request.headers().get(name)?.to_str().ok());
    let refusal = refusal(&shared, method, key);
    shared.counts.send_modify(|counts| {
        *counts.by_method.entry(method).or_default() += 1;
        counts.refused += u64::from(refusal.is_some());
        counts.keys.extend(key.map(str::to_owned));
    });
    let Some(refusal) = refusal else { return next.run(request).await };
    let status = StatusCode::from_u16(refusal.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let body = Json(serde_json::json!({"statusCode": refusal.status, "message": status.canonical_reason()}));
    let mut response = if refusal.json_body { (status, body).into_response() } else { status.into_response() };
    response.headers_mut().extend(refusal.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    response
}

fn refusal(shared: &Shared, method: Method, key: Option<&str>) -> Option<Refusal> {
    let faults = &mut shared.lock().faults;
    if shared.stop.is_cancelled() {
        return Some(Refusal::bare(503));
    }
    if faults.required_key.is_some() && faults.required_key.as_deref() != key {
        return Some(Refusal::bare(401));
    }
    let refusal = faults.refusal.as_mut().filter(|refusal| refusal.only.is_none_or(|only| only == method))?;
    refusal.times = refusal.times.checked_sub(1)?;
    Some(refusal.clone())
}
