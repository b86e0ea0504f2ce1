//! A real Redis on a free port. No test passes without one.

use std::{
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use rimba_streams::Store;
use tempfile::TempDir;

use super::{Rimba, eventually, rimba};

pub struct Redis {
    pub child: Child,
    settings: Vec<String>,
    folder: TempDir,
    pub port: u16,
    pub url: String,
}

/// A durable Redis's files at one moment.
pub struct Backup(Vec<(PathBuf, Vec<u8>)>);

impl Redis {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn durable() -> Self {
        Self::with(&["--appendonly", "yes", "--appendfsync", "always"]).await
    }

    pub async fn with(settings: &[&str]) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), Self::free_port());
        let own = [
            "--bind",
            "127.0.0.1",
            "--port",
            &port.to_string(),
            "--save",
            "",
            "--dir",
            folder.path().to_str().unwrap(),
        ]
        .map(String::from);
        let settings: Vec<String> = own.into_iter().chain(settings.iter().map(|setting| setting.to_string())).collect();
        let redis = Self { child: spawn(&settings), settings, folder, port, url: format!("redis://127.0.0.1:{port}") };
        redis.answers().await;
        redis
    }

    /// A cluster of one node, with every slot.
    pub async fn cluster() -> Self {
        let mut redis = Self::cluster_node().await;
        redis.command::<()>(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
        eventually("the cluster", async || {
            redis.command::<String>(&["CLUSTER", "INFO"]).contains("state:ok").then_some(())
        })
        .await;
        redis.url = redis.url.replace("redis:", "redis+cluster:");
        redis
    }

    async fn cluster_node() -> Self {
        let cluster = [
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            &Self::free_port().to_string(),
            "--repl-diskless-sync-delay",
            "0",
        ];
        Self::with(&[&cluster[..], &["--appendonly", "yes", "--appendfsync", "always"]].concat()).await
    }

    /// A new node of this one's cluster, as its replica.
    pub async fn replica(&self) -> Self {
        let mut replica = Self::cluster_node().await;
        let bus = self.command::<Vec<String>>(&["CONFIG", "GET", "cluster-port"]).remove(1);
        replica.command::<()>(&["CLUSTER", "MEET", "127.0.0.1", &self.port.to_string(), &bus]);
        let id: String = self.command(&["CLUSTER", "MYID"]);
        eventually("the meeting", async || replica.try_command::<()>(&["CLUSTER", "REPLICATE", &id]).ok()).await;
        replica.url = replica.url.replace("redis:", "redis+cluster:");
        replica
    }

    pub fn is_primary(&self) -> bool {
        self.command::<String>(&["INFO", "replication"]).contains("role:master")
    }

    /// Makes this replica the primary, once it has all that the primary has.
    pub async fn take_over(&self) {
        eventually("the failover", async || {
            if self.command::<String>(&["INFO", "replication"]).contains("master_link_status:up") {
                _ = self.try_command::<()>(&["CLUSTER", "FAILOVER"]);
            }
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
            self.is_primary().then_some(())
        })
        .await;
    }

    /// Below the ports that the system hands out, so that nothing takes it during a restart.
    pub fn free_port() -> u16 {
        std::iter::repeat_with(|| rand::random_range(10_000..20_000))
            .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
            .unwrap()
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    pub async fn revive(&mut self) {
        self.child = spawn(&self.settings);
        self.answers().await;
    }

    /// The log only grows, and Redis accepts one that is cut short, so it is copied while in use.
    pub fn back_up(&self) -> Backup {
        self.command::<()>(&["CONFIG", "SET", "auto-aof-rewrite-percentage", "0"]);
        while self.command::<String>(&["INFO", "persistence"]).contains("aof_rewrite_in_progress:1") {}
        let files =
            std::fs::read_dir(self.folder.path().join("appendonlydir")).unwrap().map(|file| file.unwrap().path());
        Backup(files.map(|file| (file.clone(), std::fs::read(file).unwrap())).collect())
    }

    /// Kills it, and puts its old files back for [`Self::revive`].
    pub fn go_back_to(&mut self, backup: &Backup) {
        self.kill();
        backup.0.iter().for_each(|(file, bytes)| std::fs::write(file, bytes).unwrap());
    }

    async fn answers(&self) {
        let up = |answer: &redis::RedisResult<String>| {
            answer.as_ref().err().is_none_or(|error| error.code() == Some("NOAUTH"))
        };
        eventually("Redis answers", async || up(&self.try_command(&["PING"])).then_some(())).await;
    }

    fn try_command<T: redis::FromRedisValue>(&self, words: &[&str]) -> redis::RedisResult<T> {
        redis::cmd(words[0])
            .arg(&words[1..])
            .query(&mut redis::Client::open(self.url.replace("+cluster", ""))?.get_connection()?)
    }

    pub fn command<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        self.try_command(words).unwrap()
    }

    pub fn store(&self) -> Store {
        Store::redis(&self.url, None).unwrap()
    }

    pub fn rimba(&self, command: &str) -> Rimba {
        rimba(&[command, "--redis-url", &self.url])
    }
}

fn spawn(settings: &[String]) -> Child {
    let start = |program| Command::new(program).args(settings).stdout(Stdio::null()).spawn();
    start("redis-server")
        .or_else(|_| start("valkey-server"))
        .expect("the tests need redis-server or valkey-server: run scripts/test, which installs it")
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}
