//! Serves a handler over gRPC. The generated servers are not used, since their streams can only
//! send messages that are encoded anew for each subscriber.

use std::{convert::Infallible, marker::PhantomData, sync::Arc};

use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Response},
};
use foldhash::HashMap;
use futures::{FutureExt, Stream, TryFutureExt, future::BoxFuture};
use prost::Message;
use tonic::{
    Status,
    codec::{BufferSettings, Codec, CompressionEncoding::Gzip},
    server::Grpc,
};
use tonic_prost::{ProstDecoder, ProstEncoder};
use tower::{Service, ServiceExt, service_fn};

use crate::{
    MAX_REQUEST_BYTES,
    server::access::{Caller, Guard},
};

/// Requests and most replies are small, and a large buffer for each would miss the processor's cache.
const REQUEST_BUFFER: usize = 512;
const REPLY_BUFFER: usize = 4 << 10;
const STREAM_BUFFER: usize = 32 << 10;

/// Protobuf, with a buffer of this size for replies. It is sent before it is full, since growing would copy it.
struct Buffered<R, M>(usize, PhantomData<(R, M)>);

impl<R: Message + 'static, M: Message + Default + 'static> Codec for Buffered<R, M> {
    type Encode = R;
    type Decode = M;
    type Encoder = ProstEncoder<R>;
    type Decoder = ProstDecoder<M>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::new(self.0, self.0 * 7 / 8))
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(BufferSettings::new(REQUEST_BUFFER, REQUEST_BUFFER))
    }
}

fn server<M: Message + Default + 'static, R: Message + 'static>(buffer: usize) -> Grpc<Buffered<R, M>> {
    Grpc::new(Buffered(buffer, PhantomData)).max_decoding_message_size(MAX_REQUEST_BYTES).accept_compressed(Gzip)
}

/// Answers the requests of one method.
pub(crate) type Route = Box<dyn Fn(Caller, Request) -> BoxFuture<'static, Response> + Send + Sync>;

pub(super) fn unary<M, R, F>(handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static) -> Route
where
    M: Message + Default + 'static,
    R: Message + 'static,
    F: Future<Output = Result<R, Status>> + Send + 'static,
{
    Box::new(move |caller, request| {
        // A reply is large, and tonic moves it many times.
        let answer = service(handler.clone(), caller).map_response(|response| response.map(Box::new));
        Box::pin(async { server(REPLY_BUFFER).unary(answer, request).await.into_response() })
    })
}

pub(crate) fn streaming<M, R, S, F>(handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static) -> Route
where
    M: Message + Default + 'static,
    R: Message + 'static,
    S: Stream<Item = Result<R, Status>> + Send + 'static,
    F: Future<Output = Result<S, Status>> + Send + 'static,
{
    Box::new(move |caller, request| {
        let answer = service(handler.clone(), caller);
        Box::pin(async { server(STREAM_BUFFER).server_streaming(answer, request).await.into_response() })
    })
}

/// A handler in the form that tonic calls.
fn service<M, R, F: Future<Output = Result<R, Status>> + Send>(
    handler: impl Fn(Caller, M) -> F + Send,
    caller: Caller,
) -> impl Service<tonic::Request<M>, Response = tonic::Response<R>, Error = Status, Future: Send> + Send {
    service_fn(move |request: tonic::Request<M>| {
        handler(caller.clone(), request.into_inner()).map_ok(tonic::Response::new)
    })
}

/// The gRPC port. A method is found by its whole path, so it needs none of a router's work for each request.
pub(super) struct Routes {
    pub guard: Guard,
    pub methods: HashMap<String, Route>,
    /// Health and reflection. It also refuses an unknown method.
    pub others: Router,
}

impl Routes {
    pub async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Infallible> {
        let route = |request: Request, caller| match self.methods.get(request.uri().path()).zip(caller) {
            Some((method, caller)) => method(caller, request),
            None => self.others.clone().oneshot(request).map(IntoResponse::into_response).boxed(),
        };
        Ok(self.guard.protect(request, route).await)
    }
}
