//! Serves a handler as proto JSON over HTTP.

use crate::api::field;
use axum::{
    Extension, Json,
    extract::{FromRequest, Query, Request},
    response::{IntoResponse, Response},
    routing::{MethodFilter, MethodRouter, on},
};
use http::{Method, StatusCode, header};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tonic::{Code, Status};

use crate::{
    MAX_REQUEST_BYTES,
    server::{access::Caller, failure::Failure},
};

/// A route for GET with a query, and for POST with a JSON body.
pub(super) fn route<M, R, F>(
    writes: fn(&M) -> bool,
    handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static,
) -> MethodRouter
where
    M: Default + Serialize + DeserializeOwned + Send + 'static,
    R: Serialize,
    F: Future<Output = Result<R, Status>> + Send + 'static,
{
    on(
        MethodFilter::GET.or(MethodFilter::POST),
        async move |Extension(caller): Extension<Caller>, method: Method, Message(message): Message<M>| {
            if method != Method::POST && writes(&message) {
                return Err(invalid("a request that writes to the ledger must be a POST".into()));
            }
            handler(caller, message).await.map(Json).map_err(Failure)
        },
    )
}

/// A request message, from the query of a GET or the body of a POST.
pub struct Message<M>(pub M);

impl<M: Default + Serialize + DeserializeOwned, S: Send + Sync> FromRequest<S> for Message<M> {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<Self, Response> {
        let fields =
            if request.method() == Method::POST { body(request).await } else { query(&request, &json!(M::default())) };
        let message = fields
            .and_then(|fields| serde_path_to_error::deserialize(fields).map_err(|error| invalid(error.to_string())));
        message.map(Self).map_err(|failure| match failure.0.code() {
            Code::OutOfRange => (StatusCode::PAYLOAD_TOO_LARGE, failure).into_response(),
            _ => failure.into_response(),
        })
    }
}

async fn body(request: Request) -> Result<Value, Failure> {
    // Any web page can make a browser post a form or plain text here, but not this type. Other
    // clients send no Origin, so `curl -d` needs no header.
    let typed = request
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"application/json"));
    if !typed && request.headers().contains_key(header::ORIGIN) {
        return Err(invalid("content-type: a browser must send application/json".into()));
    }
    let too_large = |_| {
        Failure(Status::out_of_range(format!("the body is cut short or over the limit of {MAX_REQUEST_BYTES} bytes")))
    };
    let bytes = axum::body::to_bytes(request.into_body(), MAX_REQUEST_BYTES).await.map_err(too_large)?;
    let mut fields: Value = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
        .map_err(|error| invalid(format!("the body is not JSON: {error}")))?;
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| value != ""));
    Ok(fields)
}

/// A query has only text. `empty` is the message with no field set, which shows the fields that are
/// lists, and so may be repeated or given apart by commas, and those that are flags.
fn query(request: &Request, empty: &Value) -> Result<Value, Failure> {
    let kind = |name: &str| {
        let same = |field: &str| field.eq_ignore_ascii_case(&name.replace('_', ""));
        empty.as_object()?.iter().find(|(field, _)| same(field)).map(|(_, value)| value)
    };
    let Query(pairs) =
        Query::<Vec<(String, String)>>::try_from_uri(request.uri()).map_err(|error| invalid(error.body_text()))?;
    let mut fields = Map::new();
    for (name, text) in pairs {
        // A form sends every field, filled in or not.
        let text = text.trim_matches(|c: char| c == ',' || c.is_whitespace());
        if text.is_empty() {
            continue;
        }
        if kind(&name).is_some_and(Value::is_array) {
            if let Value::Array(list) = fields.entry(name).or_insert_with(|| json!([])) {
                list.extend(field::split(text).map(Value::from));
            }
        } else if let Some((outer, inner)) = name.split_once('.') {
            if let Value::Object(message) = fields.entry(outer).or_insert_with(|| json!({})) {
                message.insert(inner.into(), text.into());
            }
        } else {
            let flag = text
                .parse::<bool>()
                .ok()
                .or((text == "on").then_some(true))
                .filter(|_| kind(&name).is_some_and(Value::is_boolean));
            fields.insert(name, flag.map_or_else(|| text.into(), Value::from));
        }
    }
    Ok(fields.into())
}

fn invalid(message: String) -> Failure {
    Failure(Status::invalid_argument(message))
}
