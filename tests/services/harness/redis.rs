//! A real Redis on a free port. No test passes without one.

use std::process::{Child, Command, Stdio};

use rimba_streams::Store;
use tempfile::TempDir;

use super::{Rimba, eventually, rimba};

pub struct Redis {
    pub child: Child,
    settings: Vec<String>,
    _folder: TempDir,
    pub port: u16,
    pub url: String,
}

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
        let redis =
            Self { child: spawn(&settings), settings, _folder: folder, port, url: format!("redis://127.0.0.1:{port}") };
        redis.answers().await;
        redis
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

    async fn answers(&self) {
        let up = |answer: &redis::RedisResult<String>| {
            answer.as_ref().err().is_none_or(|error| error.code() == Some("NOAUTH"))
        };
        eventually("Redis answers", async || up(&self.try_command(&["PING"])).then_some(())).await;
    }

    fn try_command<T: redis::FromRedisValue>(&self, words: &[&str]) -> redis::RedisResult<T> {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut redis::Client::open(&*self.url)?.get_connection()?)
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
