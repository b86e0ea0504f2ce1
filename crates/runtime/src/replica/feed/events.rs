//! SubscribeCalls as server-sent events.

use std::convert::Infallible;

use axum::{
    Extension,
    response::sse::{Event, Sse},
    routing::{MethodRouter, get},
};
use futures::StreamExt;
use http::HeaderMap;
use rimba_api::v1::{SubscribeCallsRequest, SubscribeCallsResponse, subscribe_calls_response::Event as Kind};
use tonic::Status;

use super::Feed;
use crate::server::{
    access::Caller,
    json::{Failure, Message},
};

impl Feed {
    /// The HTTP handler of a subscription.
    pub fn route(&self) -> MethodRouter {
        let feed = self.clone();

        get(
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
        )
    }
}

fn event(message: Result<SubscribeCallsResponse, Status>) -> Event {
    let sent = message.and_then(|message| {
        let kind = match message.event {
            Some(Kind::Call(_)) => "call",
            Some(Kind::Resolution(_)) => "resolution",
            Some(Kind::Heartbeat(_)) | None => "heartbeat",
        };
        Event::default()
            .event(kind)
            .id(&message.cursor)
            .json_data(&message)
            .map_err(|cause| Status::internal(cause.to_string()))
    });
    sent.unwrap_or_else(|status| Event::default().event("end").data(Failure(status).body().to_string()))
}
