//! One connection to one node. Nothing here retries: what a failure means is the caller's to say.

use std::time::Duration;

use rimba_core::{
    Millis,
    chain::{Checkpoint, CoinType},
    rounds::ChainId,
};
use sui_rpc::{client::HeadersInterceptor, proto::sui::rpc::v2 as sui};
use tonic::{Status, Streaming};
use tower::util::MapResponseLayer;

use crate::{Decoder, Endpoint, Error, Transaction, Undecodable, decode, error::keep_http_status, mask, proxy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For a whole unary call, connecting included.
    pub call: Duration,
    /// For opening a stream, and for each of its messages.
    pub silence: Duration,
    pub message_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { call: Duration::from_secs(15), silence: Duration::from_secs(30), message_bytes: 64 << 20 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceInfo {
    pub chain_id: ChainId,
    /// The node's newest checkpoint.
    pub height: u64,
    /// That checkpoint's time, if the node says.
    pub time: Option<Millis>,
    /// Checkpoints below it are pruned. Zero if the node does not say.
    pub floor: u64,
    /// Below it the node may be unable to work out balance changes.
    pub objects_floor: u64,
}

impl ServiceInfo {
    /// The oldest checkpoint that the node can give with its balance changes.
    pub fn oldest_whole(&self) -> u64 {
        self.floor.max(self.objects_floor)
    }
}

/// Clones share the connection, which opens with the first call.
#[derive(Clone)]
pub struct Client {
    rpc: sui_rpc::Client,
    endpoint: Endpoint,
    pub(crate) limits: Limits,
}

/// A stream of checkpoints from the node's tip on.
pub struct Subscription {
    frames: Streaming<sui::SubscribeCheckpointsResponse>,
    client: Client,
}

/// A checkpoint that cannot be decoded still has a number, by which it can be fetched again.
#[derive(Clone, Debug, PartialEq)]
pub struct Streamed {
    pub number: u64,
    pub checkpoint: Result<Checkpoint, Undecodable>,
}

impl Client {
    /// Must be called within a tokio runtime.
    pub fn new(endpoint: &Endpoint, limits: Limits) -> Result<Self, Error> {
        let mut headers = HeadersInterceptor::new();
        if let Some((name, key)) = &endpoint.key {
            headers.headers_mut().insert(name.clone(), key.clone());
        }
        let key = headers.headers().clone().into_headers();
        let mut rpc = sui_rpc::Client::new(endpoint.url())
            .map_err(|status| Error::from_status(&status, endpoint, limits.message_bytes))?
            .with_headers(headers)
            .with_max_decoding_message_size(limits.message_bytes)
            // Each read has its own limit. The watchdog would add a task and a hop to every message.
            .without_body_idle_timeout()
            .request_layer(MapResponseLayer::new(keep_http_status::<tonic::body::Body>));
        let proxied = proxy::channel(rpc.uri()).map_err(|cause| tonic::Status::from_error(cause.into()));
        if let Some(channel) = proxied.map_err(|status| Error::from_status(&status, endpoint, limits.message_bytes))? {
            // sui-rpc takes no connector, so its requests are turned aside before they reach its own channel.
            let signed = move |mut request: http::Request<tonic::body::Body>| {
                request.headers_mut().extend(key.clone());
                request
            };
            let through = tower::ServiceBuilder::new()
                .map_request(signed)
                .map_response(keep_http_status::<tonic::body::Body>)
                .service(channel);
            rpc = rpc.request_layer(tower::layer::layer_fn(move |_| through.clone()));
        }
        Ok(Self { rpc, endpoint: endpoint.clone(), limits })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub async fn service_info(&self) -> Result<ServiceInfo, Error> {
        let mut ledger = self.rpc().ledger_client();
        let call = ledger.get_service_info(sui::GetServiceInfoRequest::default());
        let info = self.within(self.limits.call, call).await?.into_inner();
        Ok(ServiceInfo {
            chain_id: ChainId(decode::text(&info.chain_id, "chain_id")?.to_owned()),
            height: info.checkpoint_height.ok_or(Undecodable::Missing("checkpoint_height"))?,
            time: decode::millis(info.timestamp, "timestamp").ok(),
            floor: info.lowest_available_checkpoint.unwrap_or(0),
            objects_floor: info.lowest_available_checkpoint_objects.unwrap_or(0),
        })
    }

    /// Success says little: an endpoint is healthy once a checkpoint has arrived.
    pub async fn subscribe(&self) -> Result<Subscription, Error> {
        let request = sui::SubscribeCheckpointsRequest::default().with_read_mask(mask::checkpoint());
        let mut subscriptions = self.rpc().subscription_client();
        let frames = self.within(self.limits.silence, subscriptions.subscribe_checkpoints(request)).await?;
        Ok(Subscription { frames: frames.into_inner(), client: self.clone() })
    }

    pub async fn get_checkpoint(&self, number: u64, decoder: &Decoder) -> Result<Checkpoint, Error> {
        let request = sui::GetCheckpointRequest::by_sequence_number(number).with_read_mask(mask::checkpoint());
        let mut ledger = self.rpc().ledger_client();
        let sent = self.within(self.limits.call, ledger.get_checkpoint(request)).await?.into_inner().checkpoint;
        Ok(numbered(number, sent.as_ref(), decoder)?)
    }

    pub async fn get_transaction(&self, digest: &str) -> Result<Transaction, Error> {
        let request = sui::GetTransactionRequest::default().with_digest(digest).with_read_mask(mask::transaction());
        let mut ledger = self.rpc().ledger_client();
        let sent = self.within(self.limits.call, ledger.get_transaction(request)).await?.into_inner().transaction;
        let transaction = decode::transaction(&sent.ok_or(Undecodable::Missing("the transaction"))?)?;
        if transaction.digest == digest { Ok(transaction) } else { Err(Undecodable::Mismatched.into()) }
    }

    /// A checkpoint's time alone, which a node can give even where it has no balance changes.
    pub async fn checkpoint_time(&self, number: u64) -> Result<Millis, Error> {
        let request = sui::GetCheckpointRequest::by_sequence_number(number).with_read_mask(mask::checkpoint_time());
        let mut ledger = self.rpc().ledger_client();
        let sent = self.within(self.limits.call, ledger.get_checkpoint(request)).await?.into_inner().checkpoint;
        let sent = sent.filter(|sent| sent.sequence_number == Some(number)).ok_or(Undecodable::Mismatched)?;
        Ok(decode::millis(sent.summary.and_then(|summary| summary.timestamp), "summary.timestamp")?)
    }

    /// A coin's decimals, or `None` if it has no metadata. A type that is no coin is [`Error::NotFound`].
    pub async fn coin_decimals(&self, coin_type: &CoinType) -> Result<Option<u32>, Error> {
        let mut request = sui::GetCoinInfoRequest::default();
        request.coin_type = Some(coin_type.to_string());
        let info = self.within(self.limits.call, self.rpc().state_client().get_coin_info(request)).await?.into_inner();
        Ok(info.metadata.and_then(|metadata| metadata.decimals))
    }

    pub(crate) fn rpc(&self) -> sui_rpc::Client {
        self.rpc.clone()
    }

    pub(crate) async fn within<T>(
        &self,
        limit: Duration,
        read: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Error> {
        let answer = tokio::time::timeout(limit, read).await.map_err(|_| Error::Silent(limit))?;
        answer.map_err(|status| Error::from_status(&status, &self.endpoint, self.limits.message_bytes))
    }
}

impl Subscription {
    /// `None` when the node ends the stream, as it routinely does. Cancelling loses no message,
    /// but starts the time limit again.
    pub async fn next(&mut self, decoder: &Decoder) -> Result<Option<Streamed>, Error> {
        let Some(frame) = self.client.within(self.client.limits.silence, self.frames.message()).await? else {
            return Ok(None);
        };
        let sent = frame.checkpoint.as_ref();
        let number = frame.cursor.or_else(|| sent?.sequence_number).ok_or(Undecodable::Missing("cursor"))?;
        Ok(Some(Streamed { number, checkpoint: numbered(number, sent, decoder) }))
    }
}

fn numbered(number: u64, sent: Option<&sui::Checkpoint>, decoder: &Decoder) -> Result<Checkpoint, Undecodable> {
    let checkpoint = decoder.checkpoint(sent.ok_or(Undecodable::Missing("the checkpoint"))?)?;
    if checkpoint.number == number { Ok(checkpoint) } else { Err(Undecodable::Mismatched) }
}
