//! The floors: bare tonic and plain Redis commands. Each server has a process of its own, as RIMBA's do.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
};

use futures::{StreamExt, stream::BoxStream};
use prost::Message;
use rimba_api::v1::{
    naturalist_service_server::{NaturalistService, NaturalistServiceServer},
    *,
};
use sui_rpc::proto::sui::rpc::v2::{self as sui, subscription_service_client::SubscriptionServiceClient};
use tokio::sync::broadcast;
use tonic::{Request, Response, Status, Streaming, transport::server::TcpIncoming};

#[derive(clap::Subcommand)]
pub enum Role {
    /// Answers Predict with a constant, and broadcasts its events at each Resolve.
    /// With a Redis, it also passes each entry of one stream on to another, and broadcasts an event.
    #[command(hide = true)]
    Server { redis: Option<String> },
    /// Appends an entry for each checkpoint.
    #[command(hide = true)]
    Relay { node: String, redis: String },
}

/// What a floor's server sends.
#[derive(Clone, Message)]
pub struct Replies {
    #[prost(message, optional, tag = "1")]
    pub prediction: Option<PredictResponse>,
    #[prost(message, repeated, tag = "2")]
    pub events: Vec<SubscribeCallsResponse>,
}

pub struct Floor {
    child: Child,
    pub url: String,
}

impl Floor {
    pub fn start(arguments: &[&str], replies: &Replies) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(&replies.encode_to_vec()).unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url }
    }
}

impl Drop for Floor {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub async fn checkpoints(node: &str) -> Streaming<sui::SubscribeCheckpointsResponse> {
    let mut client =
        SubscriptionServiceClient::new(tonic::transport::Channel::from_shared(node.to_owned()).unwrap().connect_lazy());
    client.subscribe_checkpoints(sui::SubscribeCheckpointsRequest::default()).await.unwrap().into_inner()
}

pub async fn run(role: Role) {
    let mut input = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut input).unwrap();
    let (replies, events) = (Replies::decode(&input[..]).unwrap(), broadcast::Sender::new(4_096));
    match role {
        Role::Relay { node, redis } => {
            println!();
            let relay = async move {
                let (mut redis, mut checkpoints) = (connect(&redis).await, checkpoints(&node).await);
                while let Ok(Some(_)) = checkpoints.message().await {
                    add(&mut redis, "floor:sightings", &[0; 400]).await;
                }
            };
            tokio::spawn(relay).await.unwrap();
        }
        Role::Server { redis } => {
            if let Some(redis) = redis {
                tokio::spawn(pass_on(redis, events.clone(), replies.events[0].clone()));
            }
            let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
            println!("http://{}", incoming.local_addr().unwrap());
            let service = NaturalistServiceServer::new(Bare { replies, events });
            tonic::transport::Server::builder().add_service(service).serve_with_incoming(incoming).await.unwrap();
        }
    }
}

async fn connect(url: &str) -> redis::aio::MultiplexedConnection {
    let info = redis::IntoConnectionInfo::into_connection_info(url)
        .unwrap()
        .set_tcp_settings(redis::io::tcp::TcpSettings::default().set_nodelay(true));
    let config = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    redis::Client::open(info).unwrap().get_multiplexed_async_connection_with_config(&config).await.unwrap()
}

async fn add(redis: &mut redis::aio::MultiplexedConnection, stream: &str, entry: &[u8]) {
    redis::cmd("XADD").arg(stream).arg("*").arg("e").arg(entry).exec_async(redis).await.unwrap();
}

async fn pass_on(redis: String, events: broadcast::Sender<SubscribeCallsResponse>, event: SubscribeCallsResponse) {
    type Entries = Vec<(String, Vec<Vec<u8>>)>;
    let (mut reader, mut writer, mut last) = (connect(&redis).await, connect(&redis).await, "0".to_owned());
    loop {
        let read: Vec<(String, Entries)> = redis::cmd("XREAD")
            .arg(&["BLOCK", "0", "STREAMS", "floor:sightings", &last])
            .query_async(&mut reader)
            .await
            .unwrap();
        for (id, _) in read.into_iter().flat_map(|(_, entries)| entries) {
            add(&mut writer, "floor:rounds", &[0; 1_200]).await;
            _ = events.send(event.clone());
            last = id;
        }
    }
}

struct Bare {
    replies: Replies,
    events: broadcast::Sender<SubscribeCallsResponse>,
}

#[tonic::async_trait]
impl NaturalistService for Bare {
    async fn predict(&self, _: Request<PredictRequest>) -> Result<Response<PredictResponse>, Status> {
        Ok(Response::new(self.replies.prediction.clone().unwrap_or_default()))
    }

    async fn resolve(&self, _: Request<ResolveRequest>) -> Result<Response<ResolveResponse>, Status> {
        self.replies.events.iter().for_each(|event| _ = self.events.send(event.clone()));
        Ok(Response::new(ResolveResponse::default()))
    }

    type SubscribeCallsStream = BoxStream<'static, Result<SubscribeCallsResponse, Status>>;

    async fn subscribe_calls(
        &self,
        _: Request<SubscribeCallsRequest>,
    ) -> Result<Response<Self::SubscribeCallsStream>, Status> {
        let events = tokio_stream::wrappers::BroadcastStream::new(self.events.subscribe());
        Ok(Response::new(events.map(|event| event.map_err(|lagged| Status::data_loss(lagged.to_string()))).boxed()))
    }

    async fn submit_forecast(
        &self,
        _: Request<SubmitForecastRequest>,
    ) -> Result<Response<SubmitForecastResponse>, Status> {
        Err(Status::unimplemented("no benchmark submits forecasts"))
    }
}
