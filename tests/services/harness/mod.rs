//! Processes, chains and clients for the tests. Everything listens on loopback.

mod chain;
mod gateway;
mod process;
mod redis;
mod s3;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use rimba_api::v1::{subscribe_calls_response::Event, *};
use rimba_streams::{Store, Stream};
use tonic::Streaming;

pub use self::{
    chain::*,
    gateway::{Gateway, Mode},
    process::*,
    redis::Redis,
    s3::S3,
};

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            if let Some(found) = check().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap_or_else(|_| panic!("never happened: {what}"))
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The bytes of every file under a folder, by its path there.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(files_in(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, std::fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// A copy of a folder in `tests/fixtures`.
pub fn fixture(name: &str) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for (path, bytes) in files_in(&repository().join("tests/fixtures").join(name)) {
        std::fs::create_dir_all(copy.path().join(&path).parent().unwrap()).unwrap();
        std::fs::write(copy.path().join(path), bytes).unwrap();
    }
    copy
}

/// Says that the test is skipped for want of something, which CI must never lack.
pub fn skip<T>(lacking: &str) -> Option<T> {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "CI needs {lacking}");
    // Past the test runner's capture, so that it shows for a test that passes.
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: there is no {lacking}\n").as_bytes()).unwrap();
    None
}

pub fn real_rounds() -> Option<String> {
    let file = repository().join("../shared/data/rounds.csv");
    if file.exists() { Some(file.to_str().unwrap().into()) } else { skip("../shared/data/rounds.csv") }
}

pub fn hypothetical(sender: u8) -> PredictRequest {
    PredictRequest {
        sender: wallet(sender).to_hex(),
        coin_type: "SUI".into(),
        amount_raw: LARGE.to_string(),
        ..Default::default()
    }
}

/// A request for a tracked round with an id of its own.
pub fn tracked(sender: u8) -> PredictRequest {
    PredictRequest { track: true, request_id: rand::random::<u64>().to_string(), ..hypothetical(sender) }
}

pub fn after(cursor: &str) -> SubscribeCallsRequest {
    SubscribeCallsRequest { after_cursor: cursor.into(), ..Default::default() }
}

/// The next call or resolution.
pub async fn next_event(stream: &mut Streaming<SubscribeCallsResponse>) -> SubscribeCallsResponse {
    let next = async {
        loop {
            let message = stream.message().await.unwrap().expect("the stream ended");
            if !matches!(message.event, Some(Event::Heartbeat(_))) {
                return message;
            }
        }
    };
    tokio::time::timeout(PATIENCE, next).await.expect("no event came")
}

/// An event's round, which is pending if the event is a call.
pub fn round_of(message: &SubscribeCallsResponse) -> Round {
    match message.event.clone().unwrap() {
        Event::Call(call) => Round { call: Some(call), state: RoundState::Pending.into(), ..Default::default() },
        Event::Resolution(round) => round,
        Event::Heartbeat(_) => panic!("a heartbeat has no round"),
    }
}

pub fn id_of(round: &Round) -> String {
    round.call.as_ref().unwrap().round_id.clone()
}

pub async fn ledger(store: &Store) -> Vec<rimba_ledger::LedgerEntry> {
    let entries = store.read(Stream::Rounds, 0, 1 << 30).await.unwrap();
    entries.iter().map(|entry| rimba_ledger::LedgerEntry::decode(entry).unwrap()).collect()
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(answer: Result<T, tonic::Status>, code: tonic::Code, cause: &str) {
    let status = answer.unwrap_err();
    assert!(
        status.code() == code && status.message().contains(cause),
        "expected {code:?} with {cause:?}, got {status:?}"
    );
}

pub fn http() -> reqwest::Client {
    #[allow(deprecated)]
    drop(rustls::crypto::ring::default_provider().install_default());
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}
