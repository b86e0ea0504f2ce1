//! The `walrus-memory` client against the stand-in, over real sockets.

mod errors;
mod gate;
mod odd_servers;
mod official_sdk;
mod rate_limits;
mod recall;
mod session;
mod writes;

use std::time::{Duration, SystemTime};

use walrus_memory::{Client, ClientBuilder, Credentials, Error, Recall, RecallRequest};

use super::{Options, Relayer};

const NAMESPACE: &str = "field-notes";
const NOTE: &str = "huge round USDC transfer · moved again: YES";
const NEVER: Duration = Duration::from_secs(86_400);

/// An unlimited stand-in and its client, on one clock that moves only when told to.
async fn pair() -> (Relayer, Client) {
    let relayer = Relayer::start(Options::unlimited()).await.unwrap();
    relayer.freeze_clock(SystemTime::now());
    let client = builder(&relayer).build().unwrap();
    (relayer, client)
}

fn builder(relayer: &Relayer) -> ClientBuilder {
    let credentials = Credentials::new(&relayer.delegate_key(), &relayer.account_id()).unwrap();
    Client::builder(relayer.url(), credentials).clock(relayer.clock())
}

async fn recall(client: &Client) -> Result<Recall, Error> {
    client.recall(&RecallRequest::new(NAMESPACE, NOTE)).await
}

fn texts(answer: &Recall) -> Vec<&str> {
    answer.hits.iter().map(|hit| hit.text.as_str()).collect()
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

async fn until(condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(seconds(60), poll).await.expect("the condition never held");
}
