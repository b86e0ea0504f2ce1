//! Serves a handler over gRPC. The generated servers are not used, since their streams can only
//! send messages that are encoded anew for each subscriber.

use std::marker::PhantomData;

use axum::{
    Extension,
    extract::Request,
    routing::{MethodRouter, any},
};
use futures::{Stream, TryFutureExt};
use prost::Message;
use tonic::{
    Response, Status,
    codec::{BufferSettings, Codec, CompressionEncoding::Gzip},
    server::Grpc,
};
use tonic_prost::{ProstDecoder, ProstEncoder};
use tower::service_fn;

use crate::{MAX_REQUEST_BYTES, server::access::Caller};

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

pub(super) fn unary<M, R, F>(handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static) -> MethodRouter
where
    M: Message + Default + 'static,
    R: Message + 'static,
    F: Future<Output = Result<R, Status>> + Send + 'static,
{
    any(async move |Extension(caller): Extension<Caller>, request: Request| {
        let answer = |request: tonic::Request<M>| handler(caller.clone(), request.into_inner()).map_ok(Response::new);
        server(REPLY_BUFFER).unary(service_fn(answer), request).await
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
        server(STREAM_BUFFER).server_streaming(service_fn(answer), request).await
    })
}
