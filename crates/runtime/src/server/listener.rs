//! Accepts connections for a port. tonic's server offers only HTTP/2 over TLS and axum's has no
//! TLS or HTTP/2 settings, so both ports go through hyper directly.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use axum::{body::Body, extract::Request, response::Response};
use futures::TryFutureExt;
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{access::Port, backlog::Backlog, gather::Gathering, tls::Tls};
use crate::config::TlsConfig;

const HANDSHAKE: Duration = Duration::from_secs(10);
/// Connections that wait to be accepted. With the usual 128, some of a crowd of callers would be reset.
const QUEUE: u32 = 4_096;
/// Streams on one connection. Above the limits for each key, so that those are what a caller meets.
const MAX_STREAMS: u32 = 4_096;
/// Bytes buffered for one stream, which bounds what a subscriber that stopped reading holds.
const SEND_BUFFER: usize = 16 << 10;

pub(crate) struct Listener {
    socket: TcpListener,
    tls: Tls,
    pub(crate) address: SocketAddr,
}

impl Listener {
    pub(crate) fn bind(flag: &str, address: SocketAddr, tls: &TlsConfig) -> anyhow::Result<Self> {
        let tls = Tls::load(tls)?;
        let socket = listen(address)
            .with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))?;
        Ok(Self { address: socket.local_addr()?, socket, tls })
    }

    /// Serves until shutdown, and then until the open requests are answered.
    pub(crate) async fn serve<F: Future<Output = Result<Response, Infallible>> + Send + 'static>(
        mut self,
        answer: impl Fn(Request) -> F + Clone + Send + Sync + 'static,
        port: Port,
        shutdown: CancellationToken,
    ) {
        let connections = TaskTracker::new();
        while let Some(accepted) = shutdown.run_until_cancelled(self.socket.accept()).await {
            let socket = match accepted {
                Ok((socket, _)) => socket,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection on {}", self.address);
                    sleep(Duration::from_millis(200)).await;
                    continue;
                }
            };
            _ = socket.set_nodelay(true);
            let (tls, answer, shutdown) = (self.tls.now(), answer.clone(), shutdown.clone());
            connections.spawn(async move {
                match tls {
                    None => converse(socket, answer, port, shutdown).await,
                    Some(tls) => {
                        if let Ok(Ok(socket)) = timeout(HANDSHAKE, tls.accept(socket)).await {
                            converse(socket, answer, port, shutdown).await;
                        }
                    }
                }
            });
        }
        drop(self.socket);
        connections.close();
        connections.wait().await;
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(QUEUE)
}

async fn converse<F: Future<Output = Result<Response, Infallible>> + Send + 'static>(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request) -> F,
    port: Port,
    shutdown: CancellationToken,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(Duration::from_secs(60));
    (builder.http2().timer(TokioTimer::new()))
        // No gRPC client reads it.
        .auto_date_header(port == Port::Http)
        .max_concurrent_streams(MAX_STREAMS)
        .max_send_buf_size(SEND_BUFFER)
        .keep_alive_interval(Duration::from_secs(60))
        .keep_alive_timeout(Duration::from_secs(60));
    let backlog = Arc::new(Backlog::default());
    let metered = hyper::service::service_fn(|request: http::Request<hyper::body::Incoming>| {
        let backlog = backlog.clone();
        answer(request.map(Body::new)).map_ok(move |response| response.map(|body| backlog.meter(body)))
    });
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(Gathering::new(socket, port)), metered));
    // Errors are not logged: clients hang up all the time, and they see the error themselves.
    let talk = async {
        if shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    };
    tokio::select! {
        biased;
        () = talk => {}
        () = backlog.stalled() => tracing::debug!("dropped a client that stopped reading"),
    }
}
