//! A gRPC client that does not decode its replies, so that the load's cost hides little of the server's.

use std::marker::PhantomData;

use axum::http::{HeaderMap, HeaderName, HeaderValue, uri::PathAndQuery};
use bytes::{Buf, Bytes};
use rimba_api::v1::SubscribeCallsRequest;
use tonic::{
    Status, Streaming,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder},
    transport::Channel,
};
use tonic_prost::ProstEncoder;

use crate::deployment::signed;

pub const PREDICT: &str = "/rimba.v1.NaturalistService/Predict";
pub const SUBSCRIBE: &str = "/rimba.v1.NaturalistService/SubscribeCalls";
/// The bytes before each gRPC message: a flag for compression, and the length.
pub const PREFIX: usize = 5;

/// A gRPC message of these parts.
pub fn frame(parts: &[&[u8]]) -> Bytes {
    let message = parts.concat();
    [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into()
}

/// Those of a call that succeeded.
pub fn trailers() -> HeaderMap {
    HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), HeaderValue::from_static("0"))])
}

/// A reply is only its length in bytes.
struct Lengths<M>(PhantomData<M>);

impl<M: prost::Message + 'static> Codec for Lengths<M> {
    type Encode = M;
    type Decode = usize;
    type Encoder = ProstEncoder<M>;
    type Decoder = Self;

    fn encoder(&mut self) -> ProstEncoder<M> {
        ProstEncoder::default()
    }

    fn decoder(&mut self) -> Self {
        Self(PhantomData)
    }
}

impl<M> Decoder for Lengths<M> {
    type Item = usize;
    type Error = Status;

    fn decode(&mut self, reply: &mut DecodeBuf<'_>) -> Result<Option<usize>, Status> {
        let length = reply.remaining();
        reply.advance(length);
        Ok(Some(length))
    }
}

#[derive(Clone)]
pub struct Client(Grpc<Channel>);

impl Client {
    pub async fn connect(url: &str) -> Self {
        Self(Grpc::new(Channel::from_shared(url.to_owned()).unwrap().connect().await.unwrap()))
    }

    pub async fn call(&mut self, path: &'static str, request: impl prost::Message + 'static) -> usize {
        self.0.ready().await.unwrap();
        let path = PathAndQuery::from_static(path);
        self.0.unary(signed(request), path, Lengths(PhantomData)).await.unwrap().into_inner()
    }

    pub async fn subscribe(&mut self) -> Streaming<usize> {
        self.0.ready().await.unwrap();
        let (request, path) = (signed(SubscribeCallsRequest::default()), PathAndQuery::from_static(SUBSCRIBE));
        self.0.server_streaming(request, path, Lengths(PhantomData)).await.unwrap().into_inner()
    }
}
