//! Connections to one Redis, or to a Redis Cluster.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, Client, Cmd, IntoConnectionInfo, Pipeline, RedisFuture, RedisResult, Value,
    aio::{ConnectionLike, MultiplexedConnection},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
    io::tcp::TcpSettings,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// The client's default of 500 ms would cut off blocking reads and large snapshots.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Server {
    /// Without the password.
    pub address: String,
    client: Kind<Client, ClusterClient>,
}

#[derive(Clone)]
pub(super) enum Kind<One, Many> {
    Plain(One),
    Cluster(Many),
}

pub(super) type Connection = Kind<MultiplexedConnection, ClusterConnection>;

impl Server {
    pub fn new(url: &str, password: Option<&str>) -> RedisResult<Self> {
        let of_cluster = url
            .split_once("://")
            .and_then(|(scheme, rest)| Some(format!("{}://{rest}", scheme.strip_suffix("+cluster")?)));
        let mut info = of_cluster.as_deref().unwrap_or(url).into_connection_info()?;
        if let Some(password) = password {
            let settings = info.redis_settings().clone().set_password(password);
            info = info.set_redis_settings(settings);
        }
        let (address, tcp) = (info.addr().to_string(), TcpSettings::default().set_nodelay(true));
        let client = match of_cluster {
            None => Kind::Plain(Client::open(info.set_tcp_settings(tcp))?),
            // Its retries follow a slot that has moved. Every command here is safe to repeat.
            Some(_) => Kind::Cluster(
                ClusterClient::builder([info])
                    .tcp_settings(tcp)
                    .retries(3)
                    .min_retry_wait(20)
                    .max_retry_wait(200)
                    .connection_timeout(CONNECT_TIMEOUT)
                    .response_timeout(RESPONSE_TIMEOUT)
                    .build()?,
            ),
        };
        Ok(Self { address, client })
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.client, Kind::Cluster(_))
    }

    pub async fn connect(&self) -> RedisResult<Connection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(RESPONSE_TIMEOUT));
        Ok(match &self.client {
            Kind::Plain(client) => Kind::Plain(client.get_multiplexed_async_connection_with_config(&config).await?),
            Kind::Cluster(client) => Kind::Cluster(client.get_async_connection().await?),
        })
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::Plain(connection) => connection.req_packed_command(command),
            Self::Cluster(connection) => connection.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::Plain(connection) => connection.req_packed_commands(pipeline, offset, count),
            Self::Cluster(connection) => connection.req_packed_commands(pipeline, offset, count),
        }
    }

    fn get_db(&self) -> i64 {
        0
    }
}
