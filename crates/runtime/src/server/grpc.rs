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

/// Decodes `M` and encodes `R`, with these buffers.
struct Protobuf<M, R>(BufferSettings, PhantomData<fn(M) -> R>);

impl<M: Message + Default + 'static, R: Message + 'static> Codec for Protobuf<M, R> {
    type Encode = R;
    type Decode = M;
    type Encoder = ProstEncoder<R>;
    type Decoder = ProstDecoder<M>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(self.0)
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(BufferSettings::new(512, 0))
    }
}

/// `buffer` is in bytes. A stream is handed on before that is full, so that it never has to grow.
fn server<M: Message + Default + 'static, R: Message + 'static>(buffer: usize) -> Grpc<Protobuf<M, R>> {
    let codec = Protobuf(BufferSettings::new(buffer, buffer / 8 * 7), PhantomData);
    Grpc::new(codec).max_decoding_message_size(MAX_REQUEST_BYTES).accept_compressed(Gzip)
}

pub(super) fn unary<M, R, F>(handler: impl Fn(Caller, M) -> F + Clone + Send + Sync + 'static) -> MethodRouter
where
    M: Message + Default + 'static,
    R: Message + 'static,
    F: Future<Output = Result<R, Status>> + Send + 'static,
{
    any(async move |Extension(caller): Extension<Caller>, request: Request| {
        let answer = |request: tonic::Request<M>| handler(caller.clone(), request.into_inner()).map_ok(Response::new);
        server(4 << 10).unary(service_fn(answer), request).await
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
        server(32 << 10).server_streaming(service_fn(answer), request).await
    })
}
