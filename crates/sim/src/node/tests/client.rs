use sui_rpc::field::{FieldMask, FieldMaskUtil};

use super::*;

#[tokio::test]
async fn a_sighting_is_the_same_streamed_fetched_and_looked_up() {
    let node = node(3, Pace::Reader).await;
    let client = client(&node);
    let info = client.service_info().await.unwrap();
    assert_eq!((info.chain_id, info.height, info.floor), (node.chain_id(), 100, 101));
    assert_eq!(client.get_checkpoint(101, &decoder()).await, Err(Error::NotFound));

    let streamed = client.subscribe().await.unwrap().next(&decoder()).await.unwrap().unwrap().checkpoint.unwrap();
    assert_eq!(client.get_checkpoint(101, &decoder()).await.unwrap(), streamed);
    let found = client.get_transaction(&Block::digest(101, 1)).await.unwrap();
    assert_eq!((found.checkpoint, found.time), (101, 101_000));
    assert_eq!(found.transfers(Default::default()), [streamed.sightings[0].transfer.clone()]);
    assert_eq!(client.get_transaction(&Block::digest(101, 2)).await, Err(Error::NotFound));
    assert!(matches!(client.get_transaction("no digest").await, Err(Error::Rejected(_))));
}

#[tokio::test]
async fn the_real_checkpoints_keep_their_transfers_over_the_wire() {
    let Some(path) = real("checkpoints.jsonl") else { return };
    let node = Node::start(Chain::from_file(path).unwrap(), Pace::Reader).await.unwrap();
    let mut stream = client(&node).subscribe().await.unwrap();
    let mut transfers = 0;
    for _ in 0..35 {
        transfers += stream.next(&decoder()).await.unwrap().unwrap().checkpoint.unwrap().transfers().count();
    }
    assert_eq!((transfers, node.progress().released, node.progress().total), (17, 35, Some(35)));
}

#[tokio::test]
async fn masks_are_checked_and_honoured() {
    let node = node(1, Pace::Manual).await;
    node.release(101);
    let mut ledger = sui_rpc::Client::new(node.url()).unwrap().ledger_client();
    let asking = |path: &str| sui::GetCheckpointRequest::latest().with_read_mask(FieldMask::from_paths([path]));

    let plain = ledger.get_checkpoint(sui::GetCheckpointRequest::latest()).await.unwrap().into_inner();
    let plain = plain.checkpoint.unwrap();
    assert_eq!((plain.sequence_number, plain.summary, plain.transactions.len()), (Some(101), None, 0));
    let digests = ledger.get_checkpoint(asking("transactions.digest")).await.unwrap().into_inner().checkpoint.unwrap();
    assert!(digests.transactions[1].digest.is_some() && digests.transactions[1].balance_changes.is_empty());
    let refused = ledger.get_checkpoint(asking("checkpoint.digest")).await.unwrap_err();
    assert_eq!(refused.code(), tonic::Code::InvalidArgument);
}

#[tokio::test]
async fn a_gateways_status_is_read_with_or_without_a_body() {
    let node = node(1, Pace::Manual).await;
    let client = client(&node);
    let cases = [
        (402, Error::OutOfCredits),
        (401, Error::KeyRefused("HTTP 401".into())),
        (403, Error::KeyRefused("HTTP 403".into())),
        (429, Error::RateLimited { retry_after: Some(Duration::from_secs(7)) }),
        (503, Error::Unavailable("HTTP 503".into())),
    ];
    for (status, expected) in cases {
        for json_body in [false, true] {
            node.faults(|f| f.refusal = Some(Refusal { json_body, retry_after: Some(7), ..Refusal::bare(status) }));
            assert_eq!(client.service_info().await.unwrap_err(), expected);
            assert_eq!(client.subscribe().await.err().unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn the_key_goes_with_every_call() {
    let node = node(1, Pace::Reader).await;
    node.faults(|faults| faults.required_key = Some("sesame".into()));
    assert!(matches!(client(&node).service_info().await, Err(Error::KeyRefused(_))));
    let keyed = Client::new(&endpoint(&node).with_key("x-api-key", "sesame").unwrap(), Limits::default()).unwrap();
    assert_eq!(numbers(&mut keyed.subscribe().await.unwrap(), 1).await, [101]);
    keyed.get_checkpoint(101, &decoder()).await.unwrap();
    let counts = node.counts();
    assert_eq!((counts.calls(), counts.refused, counts.streamed, counts.keys), (3, 1, 1, ["sesame".into()].into()));
}

#[tokio::test]
async fn a_checkpoint_over_four_mebibytes_is_read_and_one_over_the_limit_is_named() {
    let node = node(1, Pace::Manual).await;
    node.release(101);
    node.faults(|faults| faults.oversized = Some((101, 5 << 20)));
    assert_eq!(client(&node).get_checkpoint(101, &decoder()).await.unwrap().sightings.len(), 1);
    let tight = Client::new(&endpoint(&node), Limits { message_bytes: 1 << 20, ..Limits::default() }).unwrap();
    assert_eq!(tight.get_checkpoint(101, &decoder()).await, Err(Error::Oversized { limit: 1 << 20 }));
}

#[tokio::test]
async fn a_silent_stream_and_a_mute_socket_both_run_out_of_time() {
    let limit = Duration::from_millis(50);
    let limits = Limits { call: limit, silence: limit, ..Limits::default() };
    let node = node(1, Pace::Reader).await;
    node.faults(|faults| faults.silent = true);
    let read = async { Client::new(&endpoint(&node), limits)?.subscribe().await?.next(&decoder()).await };
    assert_eq!(read.await, Err(Error::Silent(limit)));

    let mute = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Endpoint::new(&format!("http://{}", mute.local_addr().unwrap()), Source::Custom).unwrap();
    assert_eq!(Client::new(&endpoint, limits).unwrap().service_info().await, Err(Error::Silent(limit)));
}

#[tokio::test]
async fn a_stopped_node_ends_its_streams_and_frees_its_address() {
    let node = node(1, Pace::Manual).await;
    let (client, address) = (client(&node), node.address());
    let mut stream = client.subscribe().await.unwrap();
    node.stop().await;
    assert!(matches!(stream.next(&decoder()).await, Ok(None) | Err(Error::Unavailable(_))));
    assert!(matches!(client.service_info().await, Err(Error::Unavailable(_))));
    let options = Options { address: Some(address), ..Options::default() };
    Node::start(Chain::simulated(Simulation::new(1)), options).await.unwrap();
}
