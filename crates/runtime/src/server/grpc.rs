//! Serves a handler over gRPC. The generated servers are not used, since their streams can only
//! send messages that are encoded anew for each subscriber.

use axum::{
    Extension,
    extract::Request,
    routing::{MethodRouter, any},
};
use futures::{Stream, TryFutureExt};
use prost::Message;
use tonic::{Response, Status, codec::CompressionEncoding::Gzip, server::Grpc};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::{MAX_REQUEST_BYTES, server::access::Caller};

fn server<M: Message + Default + 'static, R: Message + 'static>() -> Grpc<ProstCodec<R, M>> {
    Grpc::new(ProstCodec::default()).max_decoding_message_size(MAX_REQUEST_BYTES).accept_compressed(Gzip)
}

pub(super) fn unary<M, R, F>(handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static) -> MethodRouter
where
    M: Message + Default + 'static,
    R: Message + 'static,
    F: Future<Output = Result<R, Status>> + Send + 'static,
{
    any(async move |Extension(caller): Extension<Caller>, request: Request| {
        let answer = |request: tonic::Request<M>| handler(caller.clone(), request.into_inner()).map_ok(Response::new);
        server().unary(service_fn(answer), request).await
    })
}

pub(crate) fn streaming<M, R, S, F>(handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static) -> MethodRouter
where
    M: Message + Default + 'static,
    R: Message + 'static,
    S: Stream<Item = Result<R, Status>> + Send + 'static,
    F: Future<Output = Result<S, Status>> + Send + 'static,
{
    any(async move |Extension(caller): Extension<Caller>, request: Request| {
        let answer = |request: tonic::Request<M>| handler(caller.clone(), request.into_inner()).map_ok(Response::new);
        server().server_streaming(service_fn(answer), request).await
    })
}
