//! Transactions that a person reads differently from their signer's balance, and transfers with no fresh price.

use rimba_api::v1::*;
use rimba_core::rounds::Record;
use rimba_core::{HOUR, MINUTE, chain::Input};
use rimba_ledger::InputEntry;
use rimba_sim::node::{Block, Chain, ListSupport, Node, Pace, Shape};
use rimba_streams::{Store, Stream};

use crate::harness::*;

#[tokio::test]
async fn each_shape_gives_the_call_and_the_grade_that_an_explorer_shows_and_verifies() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let data = ["--data-dir", folder.path().to_str().unwrap()];
    let server = chain.up_with(rimba(&["up"]).args(&data)).await;
    let shapes = [
        (Shape::SwapWithFee, None),
        (Shape::BridgeWithFee, None),
        (Shape::SponsoredPayment, Some("500")),
        (Shape::SponsoredStake, None),
        (Shape::Keeper, None),
        (Shape::Allowance, Some("1000000")),
        (Shape::GaslessNothing, None),
    ];
    let mut rounds = Vec::new();
    for (number, (shape, _)) in (1..).zip(shapes) {
        let open = chain.sight(number);
        rounds.push((open, chain.add_with(|block| block.shape(shape, wallet(number), wallet(100), wallet(101)))));
    }
    chain.add(16 * MINUTE, &[]);
    for ((number, (shape, amount)), (open, digest)) in (1..).zip(shapes).zip(rounds) {
        let expected = if amount.is_some() { RoundState::Yes } else { RoundState::No };
        assert_eq!(server.outcome(&open).await.state(), expected, "{shape:?}");
        let call = server.naturalist().resolve(ResolveRequest { round_id: digest, wait: None }).await.ok();
        let transfer = call.map(|found| found.into_inner().round.unwrap().call.unwrap().transfer.unwrap());
        let expected = amount.map(|amount| (wallet(number).to_hex(), amount.into(), vec![wallet(100).to_hex()]));
        assert_eq!(
            transfer.map(|transfer| (transfer.sender, transfer.amount, transfer.recipients)),
            expected,
            "{shape:?}"
        );
    }
    for support in [ListSupport::Offered, ListSupport::Unimplemented] {
        chain.node.faults(|faults| faults.list.support = support);
        assert!(
            chain
                .follow(rimba(&["verify", "--sample", "9"]).args(&data))
                .run()
                .await
                .ok()
                .contains("confirmed 9 rounds")
        );
    }
}

#[tokio::test]
async fn verify_finds_a_missed_move_that_the_payer_did_not_sign() {
    let (mut ours, mut truth, folder) =
        (Script::simulated().await, Script::simulated().await, tempfile::tempdir().unwrap());
    let data = ["--data-dir", folder.path().to_str().unwrap()];
    let (server, round) = (ours.up_with(rimba(&["up"]).args(&data)).await, ours.sight(1));
    truth.sight(1);
    ours.add_with(|block| block);
    truth.add_with(|block| block.shape(Shape::Allowance, wallet(1), wallet(100), wallet(101)));
    ours.add(16 * MINUTE, &[]);
    truth.add(16 * MINUTE, &[]);
    assert_eq!(server.outcome(&round).await.state(), RoundState::No);
    truth.follow(rimba(&["verify"]).args(&data)).run().await.fails(1, "the chain gives YES");
}

/// The node is rebuilt from each fixture's stored checkpoints. Wherever a round is open, its sender also makes
/// a payment that it does not sign, which is a move only by the present reading.
#[tokio::test]
async fn the_fixtures_verify_against_a_node_by_their_own_readings() {
    for name in ["format-1", "format-1-fitted", "format-1-archived"] {
        let folder = fixture(name);
        let (store, mut blocks, mut chain_id) = (Store::embedded(folder.path()).unwrap(), Vec::new(), String::new());
        let mut last_sender = None;
        for entry in store.read(Stream::Sightings, 0, 1 << 30).await.unwrap() {
            let Input::Checkpoint(checkpoint) = InputEntry::decode(&entry).unwrap().input else { continue };
            let mut block =
                checkpoint.transfers().fold(Block::new(checkpoint.number, checkpoint.time), Block::transfer);
            if let Some(sender) = last_sender.take() {
                block = block.shape(Shape::Allowance, sender, wallet(100), wallet(101));
            }
            blocks.push(block);
            last_sender = checkpoint.sightings.last().map(|sighting| sighting.transfer.sender);
            chain_id = checkpoint.chain_id.0;
        }
        let node = Node::start(Chain::list(blocks).unwrap().with_id(&chain_id), Pace::Manual).await.unwrap();
        node.release(u64::MAX);
        let mut verify = rimba(&[
            "verify",
            "--sample",
            "30",
            "--chain-url",
            &node.url(),
            "--data-dir",
            folder.path().to_str().unwrap(),
        ]);
        if folder.path().join("archive").exists() {
            verify = verify.env("RIMBA_ARCHIVE_URL", &format!("file://{}/archive", folder.path().display()));
        }
        let verified = verify.run().await.ok();
        assert!(verified.contains("confirmed") && !verified.contains("confirmed 0"), "{name}: {verified}");
    }
}

#[tokio::test]
async fn no_large_transfer_is_hidden_for_want_of_a_fresh_price() {
    const WHALE: u128 = 5_000_000_000_000_000;
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let mut server = chain.up_with(rimba(&["up", "--data-dir", folder.path().to_str().unwrap()])).await;
    let trade = |chain: &mut Script, signers: std::ops::Range<u8>, cents: u128| {
        chain.add_with(|block| {
            signers.fold(block, |block, signer| block.swap(wallet(signer), 100_000_000_000, cents * 1_000_000))
        });
    };
    chain.add(1, &[(1, WHALE)]);
    trade(&mut chain, 10..41, 200);
    chain.add(1, &[(2, WHALE), (9, LARGE)]);
    trade(&mut chain, 50..60, 176);
    chain.add(1, &[(3, WHALE)]);
    server.call(&chain.add(11 * MINUTE, &[(4, WHALE)])[0]).await;
    // A restart, once the swaps' checkpoints are dropped.
    chain.add(3 * HOUR, &[]);
    server.call(&chain.sight(8)).await;
    server.stop().await;
    let store = Store::embedded(folder.path()).unwrap();
    let finished =
        ledger(&store).await.into_iter().rfind(|entry| matches!(entry.record, Record::Call(_))).unwrap().progress;
    store.trim(Stream::Sightings, finished.input.index).await.unwrap();
    let server = server.recipe.start().await;
    server.call(&chain.add(MINUTE, &[(5, WHALE)])[0]).await;

    let mut events = server.subscribe(SubscribeCallsRequest { min_usd: Some(10_000.0), ..after("0") }).await;
    let mut sent = Vec::new();
    while sent.len() < 5 {
        let round = round_of(&next_event(&mut events).await);
        sent.extend(round.call.filter(|_| round.resolution.is_none()).and_then(|call| call.transfer));
    }
    let worth = |transfer: &Transfer| transfer.usd_value.zip(transfer.price_age.map(|age| age.seconds / 60));
    let worth: Vec<_> = sent.iter().map(worth).collect();
    assert_eq!(worth, [None, Some((1e7, 0)), Some((8.8e6, 0)), Some((8.8e6, 11)), Some((8.8e6, 192))]);
    server.reaches("rimba_price_age_seconds{coin=\"SUI\"}", 190.0 * 60.0).await;
    let listed = rimba(&["rounds", "--min-usd", "10000", "--server", &server.grpc]).run().await;
    assert_eq!(listed.err.matches("usd_price").count(), 1);
    assert!(
        listed.out.lines().count() == 5 && listed.out.contains("(unpriced)") && listed.out.contains("3h 12m old"),
        "{}",
        listed.out
    );
}

#[tokio::test]
async fn a_price_that_no_call_has_used_outlasts_a_restart() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let mut server = chain.up_with(rimba(&["up", "--data-dir", folder.path().to_str().unwrap()])).await;
    chain.add_with(|block| {
        (10..41).fold(block, |block, signer| block.swap(wallet(signer), 100_000_000_000, 200_000_000))
    });
    // So many quiet checkpoints make the naturalist record its progress at once.
    for _ in 0..10_100 {
        chain.add(10, &[]);
    }
    let store = Store::embedded(folder.path()).unwrap();
    let recorded = async || ledger(&store).await.into_iter().find(|entry| matches!(entry.record, Record::Quotes(_)));
    let recorded = eventually("the price in the ledger", recorded).await;
    server.stop().await;
    store.trim(Stream::Sightings, recorded.progress.input.index).await.unwrap();
    let server = server.recipe.start().await;
    let call = server.call(&chain.add(HOUR, &[(1, LARGE)])[0]).await;
    assert_eq!(call.transfer.unwrap().usd_value, Some(1_000.0));
}

#[tokio::test]
async fn an_old_round_with_no_price_takes_its_coins_fixed_one() {
    let folder = fixture("format-1-fitted");
    let server = rimba(&["up", "--data-dir", folder.path().to_str().unwrap()]).start().await;
    let listed = server.json("/v1/rounds?coin_type=USDC&min_usd=500&page_size=1000").await;
    let by_amount = server.json("/v1/rounds?coin_type=USDC&min_amount=500&page_size=1000").await;
    assert!(
        listed["rounds"] == by_amount["rounds"]
            && listed["rounds"][0]["call"]["transfer"]["usdValue"].as_f64() >= Some(500.0)
    );
}
