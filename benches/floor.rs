//! The floors' servers. Each has a process of its own, as RIMBA's services do, and one thread.
//!
//! They speak HTTP/2 through `h2` alone, with no hyper, no tonic and no task for a request, and they
//! send only bytes that were encoded beforehand.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::Arc,
};

use axum::http::{HeaderValue, Request, Response};
use bytes::Bytes;
use futures::{StreamExt, stream::FuturesUnordered};
use h2::{RecvStream, SendStream, server::SendResponse};
use parking_lot::Mutex;
use prost::Message;
use sui_rpc::proto::sui::rpc::v2::{self as sui, subscription_service_client::SubscriptionServiceClient};
use tokio::net::{TcpListener, TcpStream};
use tonic::{Streaming, transport::Channel};

use crate::gather::{Gathering, gathered};
use crate::raw::{self, Client};

const LOAD: &str = "/floor/Load";
const BROADCAST: &str = "/floor/Broadcast";

#[derive(clap::Subcommand)]
pub enum Role {
    /// Answers Predict with its frames, and broadcasts them when asked.
    /// With a Redis, it also appends its entries and broadcasts for each entry of another stream.
    #[command(hide = true)]
    Server { redis: Option<String> },
    /// Appends an entry of this many bytes for each checkpoint.
    #[command(hide = true)]
    Relay { node: String, redis: String, bytes: usize },
}

/// What a floor's server sends.
#[derive(Clone, Message)]
pub struct Script {
    /// gRPC messages, one after another.
    #[prost(bytes = "bytes", tag = "1")]
    pub frames: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub entries: Vec<Bytes>,
}

impl Script {
    pub fn of(messages: &[impl Message]) -> Self {
        let frames = messages.iter().flat_map(|message| raw::frame(&[&message.encode_to_vec()]));
        Self { frames: frames.collect(), entries: Vec::new() }
    }
}

pub struct Process(Child);

impl Process {
    /// Also returns the line by which it says that it has started.
    pub fn start(arguments: &[&str]) -> (Self, String) {
        let program = std::env::current_exe().unwrap();
        let mut child = Command::new(program).args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (Self(child), line)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Floor {
    _process: Process,
    pub url: String,
    control: Client,
}

impl Floor {
    pub async fn start(redis: Option<&str>) -> Self {
        let (process, url) = Process::start(&[&["server"], redis.as_slice()].concat());
        Self { _process: process, control: Client::connect(&url).await, url }
    }

    pub async fn load(&mut self, script: Script) {
        self.control.call(LOAD, script).await;
    }

    pub async fn broadcast(&mut self) {
        self.control.call(BROADCAST, ()).await;
    }
}

/// With the windows that Sui's own client opens.
pub fn channel(node: &str) -> Channel {
    let endpoint = Channel::from_shared(node.to_owned()).unwrap();
    endpoint.initial_stream_window_size(2 << 20).initial_connection_window_size(64 << 20).connect_lazy()
}

pub async fn checkpoints(node: &str) -> Streaming<sui::SubscribeCheckpointsResponse> {
    let mut client = SubscriptionServiceClient::new(channel(node));
    client.subscribe_checkpoints(sui::SubscribeCheckpointsRequest::default()).await.unwrap().into_inner()
}

pub fn run(role: Role) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    match role {
        Role::Relay { node, redis, bytes } => runtime.block_on(relay(&node, &redis, bytes)),
        Role::Server { redis } => runtime.block_on(serve(redis)),
    }
}

fn redis_client(url: &str) -> redis::Client {
    let settings = redis::io::tcp::TcpSettings::default().set_nodelay(true);
    redis::Client::open(redis::IntoConnectionInfo::into_connection_info(url).unwrap().set_tcp_settings(settings))
        .unwrap()
}

async fn relay(node: &str, redis: &str, bytes: usize) {
    let (mut redis, mut checkpoints) = (redis_client(redis).get_connection().unwrap(), checkpoints(node).await);
    let add = redis::cmd("XADD").arg(&["floor:sightings", "*", "e"]).arg(vec![0u8; bytes]).get_packed_command();
    println!();
    while let Ok(Some(_checkpoint)) = checkpoints.message().await {
        redis::ConnectionLike::req_packed_command(&mut redis, &add).unwrap();
    }
}

#[derive(Default)]
struct Bare {
    script: Script,
    subscribers: Vec<SendStream<Bytes>>,
}

impl Bare {
    fn broadcast(&mut self) {
        self.subscribers.retain_mut(|subscriber| subscriber.send_data(self.script.frames.clone(), false).is_ok());
    }
}

async fn serve(redis: Option<String>) {
    let (bare, listener) = (Arc::<Mutex<Bare>>::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    if let Some(redis) = redis {
        tokio::spawn(pass_on(redis_client(&redis), bare.clone()));
    }
    println!("http://{}", listener.local_addr().unwrap());
    while let Ok((socket, _)) = listener.accept().await {
        socket.set_nodelay(true).unwrap();
        let bare = bare.clone();
        tokio::spawn(gathered(socket, |socket| converse(socket, bare)));
    }
}

async fn pass_on(redis: redis::Client, bare: Arc<Mutex<Bare>>) {
    type Entries = Vec<(String, Vec<Vec<u8>>)>;
    let config = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    let mut reader = redis.get_multiplexed_async_connection_with_config(&config).await.unwrap();
    let (mut writer, mut last) = (redis.get_connection().unwrap(), "0".to_owned());
    loop {
        let mut read = redis::cmd("XREAD");
        read.arg(&["BLOCK", "0", "STREAMS", "floor:sightings", &last]);
        let read: Vec<(String, Entries)> = read.query_async(&mut reader).await.unwrap();
        for (id, _) in read.into_iter().flat_map(|(_, entries)| entries) {
            let (mut bare, mut append) = (bare.lock(), redis::pipe());
            for entry in &bare.script.entries {
                append.cmd("XADD").arg(&["floor:rounds", "*", "e"]).arg(&entry[..]);
            }
            append.exec(&mut writer).unwrap();
            bare.broadcast();
            last = id;
        }
        // The event leaves before the next read is asked for.
        tokio::task::yield_now().await;
    }
}

async fn converse(socket: Gathering<TcpStream>, bare: Arc<Mutex<Bare>>) {
    let mut builder = h2::server::Builder::new();
    builder.initial_window_size(1 << 20).initial_connection_window_size(1 << 20);
    let (mut connection, mut open) = (builder.handshake(socket).await.unwrap(), FuturesUnordered::new());
    loop {
        tokio::select! {
            biased;
            Some(()) = open.next() => {}
            accepted = connection.accept() => match accepted {
                Some(Ok((request, respond))) => open.push(answer(request, respond, &bare)),
                _ => return,
            },
        }
    }
}

async fn answer(request: Request<RecvStream>, mut respond: SendResponse<Bytes>, bare: &Mutex<Bare>) {
    let ((head, mut body), mut sent) = (request.into_parts(), Vec::new());
    while let Some(Ok(data)) = body.data().await {
        body.flow_control().release_capacity(data.len()).unwrap();
        sent.push(data);
    }
    let mut response = Response::new(());
    response.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
    let (mut stream, mut bare) = (respond.send_response(response, false).unwrap(), bare.lock());
    let mut reply = Bytes::from_static(&[0; raw::PREFIX]);
    match head.uri.path() {
        raw::PREDICT => reply = bare.script.frames.clone(),
        raw::SUBSCRIBE => return bare.subscribers.push(stream),
        LOAD => bare.script = Script::decode(&sent.concat()[raw::PREFIX..]).unwrap(),
        BROADCAST => bare.broadcast(),
        path => panic!("a floor has no {path}"),
    }
    stream.send_data(reply, false).and_then(|()| stream.send_trailers(raw::trailers())).unwrap();
}
