//! A subscription as server-sent events, and over gRPC.

use std::convert::Infallible;

use axum::{
    Extension,
    response::sse::{Event, Sse},
    routing::get,
};
use futures::StreamExt;
use http::HeaderMap;
use rimba_api::v1::{SubscribeCallsRequest, subscribe_calls_response::Event as Kind};
use tonic::Status;

use super::{Delivery, Feed};
use crate::server::{Method, access::Caller, failure::Failure, grpc, json::Message};

impl Feed {
    pub fn over_both(&self, name: &'static str, path: &'static str) -> Method {
        let feed = self.clone();
        self.over_http(name, path).with_grpc(grpc::streaming(move |caller, request| {
            let feed = feed.clone();
            async move { feed.subscribe(&caller, &request).await }
        }))
    }

    pub fn over_http(&self, name: &'static str, path: &'static str) -> Method {
        let feed = self.clone();
        let route = get(
            async move |Extension(caller): Extension<Caller>,
                        headers: HeaderMap,
                        Message(mut request): Message<SubscribeCallsRequest>| {
                // A browser that reconnects repeats its first URL, so the header is the newer cursor.
                if let Some(cursor) = headers.get("last-event-id").filter(|cursor| !cursor.is_empty()) {
                    request.after_cursor = String::from_utf8_lossy(cursor.as_bytes()).into_owned();
                }
                let events =
                    feed.subscribe(&caller, &request).await?.map(|message| Ok::<_, Infallible>(event(message)));
                Ok::<_, Failure>(([("x-accel-buffering", "no")], Sse::new(events)))
            },
        );
        Method::http(name, path, route)
    }
}

fn event(delivery: Result<Delivery, Status>) -> Event {
    let sent = delivery.and_then(Delivery::decoded).and_then(|message| {
        let kind = match message.event {
            Some(Kind::Call(_)) => "call",
            Some(Kind::Resolution(_)) => "resolution",
            Some(Kind::Heartbeat(_)) | None => "heartbeat",
        };
        let event = Event::default().event(kind).id(&message.cursor);
        event.json_data(&message).map_err(|cause| Status::internal(cause.to_string()))
    });
    sent.unwrap_or_else(|status| Event::default().event("end").data(Failure(status).body().to_string()))
}
