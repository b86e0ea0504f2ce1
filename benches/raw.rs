//! A gRPC client that does not decode its replies, so that the load's cost hides little of the server's.

use std::marker::PhantomData;

use bytes::Buf;
use rimba_api::v1::{PredictRequest, SubscribeCallsRequest};
use tonic::{
    Status, Streaming,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::Channel,
};

use crate::deployment::signed;

/// A reply is only its length in bytes.
struct Lengths<M>(PhantomData<M>);

impl<M: prost::Message + 'static> Codec for Lengths<M> {
    type Encode = M;
    type Decode = usize;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self(PhantomData)
    }

    fn decoder(&mut self) -> Self {
        Self(PhantomData)
    }
}

impl<M: prost::Message> Encoder for Lengths<M> {
    type Item = M;
    type Error = Status;

    fn encode(&mut self, message: M, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        message.encode(out).map_err(|cause| Status::internal(cause.to_string()))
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

    pub async fn predict(&mut self, request: PredictRequest) -> usize {
        self.0.ready().await.unwrap();
        let path = "/rimba.v1.NaturalistService/Predict".parse().unwrap();
        self.0.unary(signed(request), path, Lengths(PhantomData)).await.unwrap().into_inner()
    }

    pub async fn subscribe(&mut self) -> Streaming<usize> {
        self.0.ready().await.unwrap();
        let path = "/rimba.v1.NaturalistService/SubscribeCalls".parse().unwrap();
        self.0
            .server_streaming(signed(SubscribeCallsRequest::default()), path, Lengths(PhantomData))
            .await
            .unwrap()
            .into_inner()
    }
}
