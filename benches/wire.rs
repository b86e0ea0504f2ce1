//! A Sui node that sends frames encoded beforehand, so that its own work hides nobody's.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
    routing::post,
};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use prost::Message;
use rimba_chain::CHECKPOINTS_PER_PAGE;
use rimba_core::chain::Checkpoint;
use rimba_sim::node::Block;
use sui_rpc::proto::sui::rpc::v2 as sui;
use tokio::sync::{mpsc, watch};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{Status, service::Routes, transport::server::TcpIncoming};

use crate::{harness, raw, traffic::CHAIN_ID};

const TRANSACTIONS: usize = 35;
const GRPC: [(&str, &str); 1] = [("content-type", "application/grpc")];

pub struct Wire {
    pub url: String,
    /// The newest subscriber's stream.
    subscriber: watch::Receiver<Option<mpsc::Sender<Bytes>>>,
    /// The pages that List gives, by their first checkpoints.
    pages: Arc<Mutex<BTreeMap<u64, Bytes>>>,
}

/// A whole answer of these gRPC messages.
fn reply(frames: Bytes) -> Response {
    (GRPC, Body::new(Full::new(frames).with_trailers(async { Some(Ok(raw::trailers())) }))).into_response()
}

async fn service_info(_request: Bytes) -> Response {
    let info = sui::GetServiceInfoResponse::default().with_chain_id(CHAIN_ID).with_checkpoint_height(0);
    reply(raw::frame(&[&info.encode_to_vec()]))
}

impl Wire {
    pub async fn start() -> Self {
        let (subscribed, subscriber) = watch::channel(None);
        let subscribed = Arc::new(subscribed);
        let subscribe = async move || {
            let (frames, stream) = mpsc::channel(64);
            subscribed.send_replace(Some(frames));
            (GRPC, Body::from_stream(ReceiverStream::new(stream).map(Ok::<Bytes, Infallible>)))
        };
        let pages = Arc::<Mutex<BTreeMap<u64, Bytes>>>::default();
        let kept = pages.clone();
        let list = async move |request: Bytes| {
            let request = sui::ListCheckpointsRequest::decode(&request[raw::PREFIX..]).unwrap();
            let Some(page) = kept.lock().get(&request.start_checkpoint()).cloned() else {
                return Status::unimplemented("no history").into_http::<Body>();
            };
            reply(page)
        };
        let router = Routes::default()
            .into_axum_router()
            .route("/sui.rpc.v2.LedgerService/GetServiceInfo", post(service_info))
            .route("/sui.rpc.v2.SubscriptionService/SubscribeCheckpoints", post(subscribe))
            .route("/sui.rpc.v2.LedgerService/ListCheckpoints", post(list));
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
        let url = format!("http://{}", incoming.local_addr().unwrap());
        tokio::spawn(tonic::transport::Server::builder().add_routes(router.into()).serve_with_incoming(incoming));
        Self { url, subscriber, pages }
    }

    /// Makes these the checkpoints that List gives.
    pub fn keep(&self, checkpoints: &[Checkpoint], filler: &Filler) {
        let page = |page: &[Checkpoint]| {
            let mut end = sui::ListCheckpointsResponse::default();
            let is_last = page.last() == checkpoints.last();
            let reason = if is_last { sui::QueryEndReason::CheckpointBound } else { sui::QueryEndReason::ItemLimit };
            end.end.insert(Default::default()).set_reason(reason);
            end.watermark.insert(Default::default()).cursor = Some(page[0].number.to_string().into());
            let mut frames: Vec<Bytes> =
                page.iter().map(|checkpoint| raw::frame(&[&filler.field(1, checkpoint)])).collect();
            frames.push(raw::frame(&[&end.encode_to_vec()]));
            (page[0].number, frames.concat().into())
        };
        *self.pages.lock() = checkpoints.chunks(CHECKPOINTS_PER_PAGE as usize).map(page).collect();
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
        Self((0..64).map(|_| list().encode_to_vec()).collect())
    }

    pub fn none() -> Self {
        Self(vec![Vec::new()])
    }

    /// A checkpoint as a message of the node's stream.
    pub fn frame(&self, checkpoint: &Checkpoint) -> Bytes {
        let cursor = sui::SubscribeCheckpointsResponse::default().with_cursor(checkpoint.number);
        raw::frame(&[&cursor.encode_to_vec(), &self.field(2, checkpoint)])
    }

    /// A checkpoint as the field with this number. Protobuf merges two encodings that follow each other.
    fn field(&self, number: u32, checkpoint: &Checkpoint) -> Vec<u8> {
        let block = checkpoint.transfers().fold(Block::new(checkpoint.number, checkpoint.time), Block::transfer);
        let (mut encoded, mut field) = (sui::Checkpoint::from(block).encode_to_vec(), Vec::new());
        encoded.extend_from_slice(&self.0[checkpoint.number as usize % self.0.len()]);
        prost::encoding::bytes::encode(number, &encoded, &mut field);
        field
    }
}
