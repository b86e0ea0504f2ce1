//! A Sui node that streams frames encoded beforehand, so that its own work hides nobody's.

use std::{convert::Infallible, sync::Arc};

use axum::{body::Body, routing::post};
use bytes::{BufMut, Bytes};
use prost::Message;
use rimba_core::chain::Checkpoint;
use rimba_sim::node::Block;
use sui_rpc::proto::sui::rpc::v2::{
    self as sui,
    ledger_service_server::{LedgerService, LedgerServiceServer},
};
use tokio::sync::{mpsc, watch};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{Request, Response, Status, transport::server::TcpIncoming};

use crate::{harness, traffic::CHAIN_ID};

const TRANSACTIONS: usize = 35;

pub struct Wire {
    pub url: String,
    /// The newest subscriber's stream.
    subscriber: watch::Receiver<Option<mpsc::Sender<Bytes>>>,
}

struct Info;

#[tonic::async_trait]
impl LedgerService for Info {
    async fn get_service_info(
        &self,
        _: Request<sui::GetServiceInfoRequest>,
    ) -> Result<Response<sui::GetServiceInfoResponse>, Status> {
        Ok(Response::new(sui::GetServiceInfoResponse::default().with_chain_id(CHAIN_ID).with_checkpoint_height(0)))
    }
}

impl Wire {
    pub async fn start() -> Self {
        let (subscribed, subscriber) = watch::channel(None);
        let subscribed = Arc::new(subscribed);
        let subscribe = async move || {
            let (frames, stream) = mpsc::channel(64);
            subscribed.send_replace(Some(frames));
            (
                [("content-type", "application/grpc")],
                Body::from_stream(ReceiverStream::new(stream).map(Ok::<Bytes, Infallible>)),
            )
        };
        let mut routes = tonic::service::Routes::new(LedgerServiceServer::new(Info));
        let router = routes.axum_router_mut();
        *router = std::mem::take(router).route("/sui.rpc.v2.SubscriptionService/SubscribeCheckpoints", post(subscribe));
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
        let url = format!("http://{}", incoming.local_addr().unwrap());
        tokio::spawn(tonic::transport::Server::builder().add_routes(routes).serve_with_incoming(incoming));
        Self { url, subscriber }
    }

    pub async fn subscriber(&self) -> mpsc::Sender<Bytes> {
        let mut subscriber = self.subscriber.clone();
        subscriber
            .wait_for(|frames| frames.as_ref().is_some_and(|frames| !frames.is_closed()))
            .await
            .unwrap()
            .clone()
            .unwrap()
    }
}

/// Encoded lists of transactions, which fill a checkpoint up to mainnet's size.
pub struct Filler(Vec<Vec<u8>>);

impl Filler {
    /// From the real checkpoints. Without them it says so, and makes up transactions that only pay gas.
    pub fn real() -> Self {
        let file = std::fs::read_to_string(harness::repository().join("../shared/data/checkpoints.jsonl"));
        let checkpoints: Vec<sui::Checkpoint> = match file {
            Ok(text) => text.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
            Err(_) => {
                eprintln!("../shared/data/checkpoints.jsonl is absent, so the transactions are made up");
                vec![(1..200).fold(Block::new(0, 0), |block, sender| block.gas_only(harness::wallet(sender))).into()]
            }
        };
        let mut transactions = checkpoints.iter().flat_map(|checkpoint| &checkpoint.transactions).cycle().cloned();
        // The block that they are added to has a system transaction of its own.
        let mut list =
            || sui::Checkpoint::default().with_transactions(transactions.by_ref().take(TRANSACTIONS - 1).collect());
        Self(
            (0..64)
                .map(|_| sui::SubscribeCheckpointsResponse::default().with_checkpoint(list()).encode_to_vec())
                .collect(),
        )
    }

    pub fn none() -> Self {
        Self(vec![Vec::new()])
    }

    /// A gRPC frame. Protobuf merges two encodings of a message that follow each other.
    pub fn frame(&self, checkpoint: &Checkpoint) -> Bytes {
        let block = checkpoint.transfers().fold(Block::new(checkpoint.number, checkpoint.time), Block::transfer);
        let own = sui::SubscribeCheckpointsResponse::default()
            .with_cursor(checkpoint.number)
            .with_checkpoint(sui::Checkpoint::from(block))
            .encode_to_vec();
        let filler = &self.0[checkpoint.number as usize % self.0.len()];
        let mut frame = Vec::with_capacity(5 + own.len() + filler.len());
        frame.put_u8(0);
        frame.put_u32((own.len() + filler.len()) as u32);
        frame.extend_from_slice(&own);
        frame.extend_from_slice(filler);
        frame.into()
    }
}
