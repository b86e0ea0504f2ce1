//! Hubs and deposit addresses, and what streams, lists, flows, traces and profiles make of them.

use rimba_api::v1::*;
use rimba_core::{HOUR, MINUTE, chain::Address};

use crate::harness::*;

const SUI: u128 = 1_000_000_000;
const HUB: u8 = 255;

fn pay(chain: &mut Script, from: u8, to: u8, sui: u128) -> String {
    chain.add_with(|block| block.pay(wallet(from), wallet(to), sui * SUI))
}

pub async fn listed(server: &Server, query: &str) -> Vec<Round> {
    let (mut rounds, mut token) = (Vec::new(), String::new());
    loop {
        let page = server.json(&format!("/v1/rounds?{query}&page_token={token}")).await;
        let page: ListRoundsResponse = serde_json::from_value(page).unwrap();
        rounds.extend(page.rounds);
        token = page.next_page_token;
        if token.is_empty() {
            return rounds;
        }
    }
}

async fn ids(server: &Server, query: &str) -> Vec<String> {
    listed(server, query).await.iter().map(id_of).collect()
}

/// Each sum of the flows must be that of the list with the same filters.
pub async fn assert_flows_are_their_lists(server: &Server) -> GetFlowsResponse {
    let flows = server.json("/v1/flows?start_time=2020-01-01T00:00:00Z&interval=315360000s").await;
    let flows: GetFlowsResponse = serde_json::from_value(flows).unwrap();
    for row in &flows.rows {
        let (owner, between) = (format!("{}{}", row.name, row.hub), "&movements=MOVEMENT_BETWEEN_HUBS");
        for (total, side, movements) in [
            (&row.inflow, "payee", ""),
            (&row.outflow, "payer", ""),
            (&row.from_hubs, "payee", between),
            (&row.to_hubs, "payer", between),
        ] {
            let query = format!("{side}_name={owner}&coin_type={}&page_size=1000{movements}", row.symbol);
            let counts = |payee: &&Party| {
                let is_plain = [Movement::Deposit, Movement::Withdrawal, Movement::Other].contains(&payee.movement());
                let moves = if movements.is_empty() { is_plain } else { payee.movement() == Movement::BetweenHubs };
                moves && (side == "payer" || payee.name.eq_ignore_ascii_case(&owner) || payee.hub == owner)
            };
            let amount = |round: Round| {
                let payees = round.call.unwrap().transfer.unwrap().payees;
                payees.iter().filter(counts).map(|payee| payee.amount_raw.parse::<u128>().unwrap()).sum::<u128>()
            };
            let amounts: Vec<u128> = listed(server, &query).await.into_iter().map(amount).collect();
            let total = total.clone().unwrap();
            assert_eq!(
                (total.sightings as usize, total.amount_raw),
                (amounts.len(), amounts.iter().sum::<u128>().to_string()),
                "{query}"
            );
        }
        let steps = row.series.iter().flat_map(|step| &step.inflow).map(|total| total.sightings);
        assert_eq!(steps.sum::<u32>(), row.inflow.as_ref().unwrap().sightings);
    }
    flows
}

#[tokio::test]
async fn a_trace_keeps_money_that_splits_and_meets_again() {
    let mut chain = Script::simulated().await;
    let server = chain.up().await;
    (100..110).for_each(|sender| _ = pay(&mut chain, sender, HUB, 300));
    let ids = [(1, 2, 2_000), (2, 3, 1_000), (2, 3, 1_000), (3, HUB, 2_000)]
        .map(|(from, to, sui)| pay(&mut chain, from, to, sui));
    server.call(&ids[3]).await;
    server.json(&format!("/v1/round?round_id={}", ids[3])).await;
    let trace: TraceRoundResponse =
        serde_json::from_value(server.json(&format!("/v1/trace?round_id={}", ids[0])).await).unwrap();
    let hops: Vec<_> = trace.hops.iter().map(|hop| (&hop.round_id, hop.depth, &*hop.traced_amount)).collect();
    assert_eq!(hops, [(&ids[0], 0, "2000"), (&ids[1], 1, "1000"), (&ids[3], 2, "2000"), (&ids[2], 1, "1000")]);
    assert_eq!((&*trace.reached_hubs_amount, &*trace.unseen_amount), ("2000", "0"));
}

#[tokio::test]
async fn a_deposit_is_told_once_and_early_and_its_money_is_followed_to_the_hub() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let (names, data) = (folder.path().join("names.csv"), ["--data-dir", folder.path().to_str().unwrap()]);
    std::fs::write(&names, "address,name,kind\n").unwrap();
    let server = chain.up_with(rimba(&["up"]).args(&data).env("RIMBA_NAMES_FILE", names.to_str().unwrap())).await;
    let early: Vec<String> = (100..110).map(|sender| pay(&mut chain, sender, HUB, 300)).collect();
    let (unknown, first) = (pay(&mut chain, 1, 2, 1_000), pay(&mut chain, 2, HUB, 1_000));
    let (origin, deposit) = (pay(&mut chain, 3, 1, 9_000), pay(&mut chain, 1, 2, 5_000));
    let (sweep, withdrawal) = (pay(&mut chain, 2, HUB, 5_000), pay(&mut chain, HUB, 4, 700));
    chain.add(HOUR + MINUTE, &[]);
    let last = pay(&mut chain, 50, 51, 400);
    server.call(&last).await;
    server.json(&format!("/v1/round?round_id={last}")).await;

    let transfer = async |id: &str| server.call(id).await.transfer.unwrap();
    for (id, movement) in [
        (&early[9], Movement::Other),
        (&first, Movement::Deposit),
        (&deposit, Movement::Deposit),
        (&sweep, Movement::Sweep),
        (&withdrawal, Movement::Withdrawal),
    ] {
        assert_eq!(transfer(id).await.movement(), movement);
    }
    let payee = transfer(&deposit).await.payees.remove(0);
    assert_eq!((payee.role(), payee.hub, payee.name), (Role::DepositAddress, wallet(HUB).to_hex(), String::new()));
    assert_eq!(transfer(&sweep).await.source.unwrap().address, wallet(1).to_hex());
    let reached = async |id: &str| {
        let outlook = server.outcome(id).await.outlook;
        outlook.last().filter(|chance| chance.event() == Event::ReachHub).map(ChanceOutcome::state)
    };
    assert_eq!(
        [reached(&unknown).await, reached(&origin).await, reached(&sweep).await],
        [Some(RoundState::Yes), Some(RoundState::No), None]
    );

    let trace: TraceRoundResponse = rimba(&["trace", &origin, "--json", "--server", &server.grpc]).run().await.json();
    let hops: Vec<_> = trace.hops.iter().map(|hop| (&hop.round_id, hop.depth, &*hop.unseen_amount)).collect();
    assert_eq!(hops, [(&origin, 0, "4000"), (&deposit, 1, "0"), (&sweep, 2, "0")]);
    assert_eq!((&*trace.reached_hubs_amount, &*trace.unseen_amount, trace.truncated), ("5000", "4000", false));
    let back = rimba(&["trace", &sweep, "--server", &server.grpc]).run().await.ok();
    assert!(back.starts_with(&wallet(1).to_hex()) && back.contains(&deposit) && !back.contains(&origin), "{back}");

    assert_eq!(
        ids(&server, "order=ORDER_AMOUNT&page_size=2&min_amount=1000&coin_type=SUI").await,
        [&origin, &sweep, &deposit, &first, &unknown].map(String::clone)
    );
    assert_eq!(ids(&server, "order=ORDER_OLDEST&page_size=3").await[..10], early);
    assert_eq!(ids(&server, "min_hub_chance=0").await.len(), 15);
    assert_eq!(ids(&server, "seen_before_only=true").await, [&sweep, &deposit].map(String::clone));
    assert!(ids(&server, "routine_only=true").await.is_empty());
    assert_eq!(server.get("/v1/rounds?routine_only=true&exclude_routine=true").await.unwrap().0, 400);
    let flows = assert_flows_are_their_lists(&server).await;
    assert_eq!(
        (flows.rows.len(), &*flows.rows[0].net_amount, &flows.owners[0].hub),
        (1, "5300", &wallet(HUB).to_hex())
    );

    // A name makes it a hub from the start, for streams and lists alike.
    std::fs::write(&names, format!("address,name,kind\n{},Reef,exchange\n", wallet(HUB))).unwrap();
    let told = [&early[..], &[first, deposit]].concat();
    eventually("the new roles", async || ids(&server, "payee_name=reef").await.iter().rev().eq(&told).then_some(()))
        .await;
    eventually("them in the naturalist", async || {
        (transfer(&early[0]).await.movement() == Movement::Deposit).then_some(())
    })
    .await;
    let watch = rimba(&[
        "watch",
        "--after",
        "0",
        "--calls-only",
        "--payee-kind",
        "exchange",
        "--count",
        "12",
        "--server",
        &server.grpc,
    ]);
    let lines = watch.run().await.ok();
    assert!(lines.lines().zip(&told).all(|(line, id)| line.contains(id)), "{lines}");
    assert!(
        lines.contains("deposit of 5,000 SUI (unpriced) from 0x0101…0101 to an inferred deposit address of Reef"),
        "{lines}"
    );
    assert_eq!(assert_flows_are_their_lists(&server).await.rows[0].net_amount, "8300");
    let owner: GetWalletResponse = rimba(&["wallet", "reef", "--json", "--server", &server.grpc]).run().await.json();
    let largest: Vec<Address> = owner.counterparties[..3].iter().map(|other| other.address.parse().unwrap()).collect();
    assert_eq!(
        (owner.sightings_received, owner.sightings_sent, largest),
        (12, 1, vec![wallet(1), wallet(2), wallet(4)])
    );
    assert_eq!(server.json(&format!("/v1/wallet?address={}", wallet(2))).await["role"], "ROLE_DEPOSIT_ADDRESS");
    chain.follow(rimba(&["verify"]).args(&data)).run().await.ok();
}
