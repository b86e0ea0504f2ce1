//! The built binary, as a command or as a server.

use std::{
    fs::File,
    process::{Child, Command, ExitStatus, Stdio},
};

use rimba_api::v1::{
    naturalist_service_client::NaturalistServiceClient, scorer_service_client::ScorerServiceClient, *,
};
use rimba_sim::relayer::Relayer;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tonic::{Streaming, transport::Channel};

use super::{eventually, http, skip};

/// Nothing listens here. It stands in for the real hosts, so that no test can dial one.
pub const NOWHERE: &str = "http://127.0.0.1:1";

#[derive(Clone)]
pub struct Rimba {
    /// The binary, or a program and arguments that end by running it.
    program: Vec<String>,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

pub fn rimba(arguments: &[&str]) -> Rimba {
    let program = vec![env!("CARGO_BIN_EXE_rimba").into()];
    let rimba = Rimba { program, arguments: Vec::new(), variables: Vec::new() }.args(arguments);
    let rimba = rimba.env("RIMBA_CHAIN_ARCHIVE_URL", NOWHERE);
    rimba.env("RIMBA_CHAIN_PUBLIC_URL", NOWHERE).env("RIMBA_CHAIN_TATUM_URL", NOWHERE).env("RIMBA_SERVER", NOWHERE)
}

pub fn with_walrus(command: Rimba, relayer: &Relayer) -> Rimba {
    command
        .env("MEMWAL_SERVER_URL", relayer.url())
        .env("MEMWAL_DELEGATE_KEY", &relayer.delegate_key())
        .env("MEMWAL_ACCOUNT_ID", &relayer.account_id())
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}\n{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn json<T: serde::de::DeserializeOwned>(self) -> T {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, code: i32, cause: &str) {
        let said = format!("{}{}", self.out, self.err);
        assert!(
            self.code == code && said.contains(cause),
            "expected exit {code} with {cause:?}, got {}: {said}",
            self.code
        );
    }
}

impl Rimba {
    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.arguments.extend(arguments.iter().map(|argument| argument.to_string()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Gives it `folder` as its data folder, mounted with these arguments for this process alone.
    /// `None` on a machine that allows no such mount.
    pub fn mounted(mut self, folder: &TempDir, how: &str) -> Option<Self> {
        let (folder, script) = (folder.path().to_str().unwrap(), format!(r#"mount {how} "$0" && exec "$@""#));
        let unshare = ["unshare", "-rm", "sh", "-c", &script, folder];
        if !Command::new(unshare[0]).args(&unshare[1..]).arg("true").status().is_ok_and(|status| status.success()) {
            return skip("right for a process to make a mount of its own");
        }
        self.program.splice(..0, unshare.map(String::from));
        Some(self.args(&["--data-dir", folder]))
    }

    fn command(&self, folder: &TempDir) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]);
        command.env_clear().env("RIMBA_LISTEN", "127.0.0.1:0").env("RIMBA_HTTP_LISTEN", "127.0.0.1:0");
        command.args(&self.arguments).envs(self.variables.clone()).current_dir(folder).stdin(Stdio::null());
        command
    }

    pub async fn run(&self) -> Ran {
        let folder = TempDir::new().unwrap();
        let output = tokio::process::Command::from(self.command(&folder)).kill_on_drop(true).output();
        let output = tokio::time::timeout(3 * super::PATIENCE, output).await.expect("the command hangs").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Returns at once, so it also suits a command that does not listen.
    pub fn background(&self) -> Server {
        let folder = TempDir::new().unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let child = self.command(&folder).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        Server { child, folder, grpc: String::new(), http: String::new(), recipe: self.clone() }
    }

    /// Returns once it listens, which may be before it is ready.
    pub async fn spawn(&self) -> Server {
        let mut server = self.background();
        let line = server.logs("is listening").await;
        let mut ports =
            line.split("127.0.0.1:").skip(1).map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next().unwrap());
        let mut url = || format!("http://127.0.0.1:{}", ports.next().unwrap());
        (server.grpc, server.http) = (url(), url());
        server
    }

    pub async fn start(&self) -> Server {
        let server = self.spawn().await;
        server.ready().await;
        server
    }
}

pub struct Server {
    pub child: Child,
    folder: TempDir,
    pub grpc: String,
    pub http: String,
    pub recipe: Rimba,
}

impl Server {
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// Waits for a whole line with this text.
    pub async fn logs(&self, text: &str) -> String {
        let find = |line: &&str| line.contains(text) && line.ends_with('\n');
        eventually(text, async || self.log().split_inclusive('\n').find(find).map(str::to_owned)).await
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process ends", async || self.child.try_wait().unwrap()).await
    }

    /// SIGTERM, and a clean end.
    pub async fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.exit().await.success());
    }

    /// SIGKILL, and then the same command again.
    pub async fn crash(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "it had stopped by itself");
        self.child.kill().unwrap();
        *self = self.recipe.spawn().await;
    }

    pub async fn get(&self, path: &str) -> Option<(u16, String)> {
        let response = http().get(format!("{}{path}", self.http)).send().await.ok()?;
        Some((response.status().as_u16(), response.text().await.ok()?))
    }

    /// The answer of a route that must succeed.
    pub async fn json(&self, path: &str) -> serde_json::Value {
        let (status, body) = self.get(path).await.unwrap();
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    pub async fn ready(&self) {
        eventually("readiness", async || self.get("/readyz").await.filter(|(status, _)| *status == 200)).await;
    }

    /// The sum of the series that start with this text.
    pub async fn metric(&self, series: &str) -> f64 {
        let text = self.get("/metrics").await.unwrap().1;
        let values: Vec<f64> = text
            .lines()
            .filter(|line| line.starts_with(series))
            .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
            .collect();
        assert!(!values.is_empty(), "there is no {series}");
        values.iter().sum()
    }

    pub async fn reaches(&self, series: &str, least: f64) {
        eventually(series, async || {
            (self.get("/metrics").await?.1.contains(series) && self.metric(series).await >= least).then_some(())
        })
        .await;
    }

    pub fn channel(&self) -> Channel {
        Channel::from_shared(self.grpc.clone()).unwrap().connect_lazy()
    }

    pub fn naturalist(&self) -> NaturalistServiceClient<Channel> {
        NaturalistServiceClient::new(self.channel())
    }

    pub fn scorer(&self) -> ScorerServiceClient<Channel> {
        ScorerServiceClient::new(self.channel())
    }

    pub async fn subscribe(&self, request: SubscribeCallsRequest) -> Streaming<SubscribeCallsResponse> {
        self.naturalist().subscribe_calls(request).await.unwrap().into_inner()
    }

    /// Waits for a sighting's call.
    pub async fn call(&self, digest: &str) -> Call {
        let request = PredictRequest { transaction_digest: digest.into(), ..Default::default() };
        eventually("the call", async || self.naturalist().predict(request.clone()).await.ok()?.into_inner().call).await
    }

    /// Waits for a round's outcome.
    pub async fn outcome(&self, round_id: &str) -> Round {
        let request =
            ResolveRequest { round_id: round_id.into(), wait: Some(rimba_api::Duration { seconds: 60, nanos: 0 }) };
        let resolved = async || {
            self.naturalist()
                .resolve(request.clone())
                .await
                .ok()?
                .into_inner()
                .round
                .filter(|round| round.resolution.is_some())
        };
        eventually("the outcome", resolved).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "--- rimba {}\n{}",
                self.recipe.arguments.join(" "),
                lines[lines.len().saturating_sub(15)..].join("\n")
            );
        }
    }
}
