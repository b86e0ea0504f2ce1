//! The stand-in node and the real client, against each other over loopback.

mod client;
mod faults;
mod replay;
mod simulation;

use std::{path::PathBuf, time::Duration};

use rimba_chain::{Client, Decoder, Endpoint, Error, Limits, Subscription};
use rimba_core::{
    Millis,
    chain::{Address, Checkpoint, Coins},
    rounds::Source,
};

use super::*;

const ALICE: Address = Address([1; 32]);
const BOB: Address = Address([2; 32]);

/// Checkpoints 101 and up, a second apart, each with one sighting.
async fn node(count: u64, pace: Pace) -> Node {
    let blocks = (101..101 + count).map(|number| Block::new(number, number as Millis * 1_000).pay(ALICE, BOB, 1 << 40));
    Node::start(Chain::list(blocks).unwrap(), pace).await.unwrap()
}

fn endpoint(node: &Node) -> Endpoint {
    Endpoint::new(&node.url(), Source::Custom).unwrap()
}

fn client(node: &Node) -> Client {
    Client::new(&endpoint(node), Limits::default()).unwrap()
}

fn decoder() -> Decoder {
    Decoder::new(ChainId("test".into()), Source::Custom, Coins::default())
}

async fn numbers(stream: &mut Subscription, count: usize) -> Vec<u64> {
    let mut numbers = Vec::new();
    while numbers.len() < count {
        numbers.push(stream.next(&decoder()).await.unwrap().unwrap().number);
    }
    numbers
}

fn real(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    if !path.exists() {
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{} is missing", path.display());
        eprintln!("skipped: {} is missing", path.display());
    }
    path.exists().then_some(path)
}
