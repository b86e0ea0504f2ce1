//! Names, dollars, filters, wallets and flows.

use std::collections::BTreeMap;

use rimba_api::v1::*;
use rimba_core::{
    chain::{Address, CoinType, Transfer},
    offline::CsvRound,
    rounds::Answer,
};
use tempfile::NamedTempFile;

use crate::harness::*;

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn names(rows: &[(Address, &str)]) -> String {
    rows.iter().fold("address,name,kind\n".into(), |text, (address, name)| format!("{text}{address},{name},exchange\n"))
}

#[tokio::test]
async fn streams_lists_and_the_csv_filter_alike_by_names_and_dollars() {
    let (mut chain, list) = (Script::simulated().await, file(&names(&[(wallet(20), "=Reef"), (wallet(21), "=reef")])));
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_NAMES_FILE", list.path().to_str().unwrap())).await;
    let unpriced = chain.add_with(|block| block.pay(wallet(1), wallet(20), LARGE));
    chain.add_with(|block| {
        (1..=5).fold(block, |block, signer| block.swap(wallet(100 + signer), 10_000_000_000, 20_000_000))
    });
    let paid_in = chain.add_with(|block| block.pay(wallet(1), wallet(20), 2 * LARGE));
    let within = chain.add_with(|block| block.pay(wallet(20), wallet(21), LARGE));
    let (coin_type, recipients) = (CoinType::from_canonical(CoinType::SUI), vec![wallet(3), wallet(21)]);
    let dust = Transfer {
        digest: String::new(),
        sender: wallet(2),
        coin_type,
        amount: 3 * LARGE,
        recipients,
        gains: Vec::new(),
    };
    let dust = chain.add_with(|block| block.transfer(&dust));
    let paid_out = chain.add_with(|block| block.pay(wallet(21), wallet(3), LARGE));
    server.call(&paid_out).await;
    server.scorer().get_round(GetRoundRequest { round_id: paid_out.clone() }).await.unwrap();

    assert_eq!(server.call(&unpriced).await.transfer.unwrap().usd_value, None);
    let transfer = server.call(&dust).await.transfer.unwrap();
    assert_eq!(
        (transfer.usd_value, transfer.payees[1].name.as_str(), transfer.payees[1].amount_raw.as_str()),
        (Some(3_000.0), "=reef", "1")
    );
    for (text, count) in [("", 1), ("REE", 1), ("lagoon", 0)] {
        let found = server.json(&format!("/v1/names?text={text}")).await;
        let names = serde_json::from_value::<ListNamesResponse>(found).unwrap().names;
        assert_eq!(names.iter().filter(|name| name.to_lowercase() == "=reef").count(), count, "{text}");
    }
    for (query, expected) in [
        ("payee_kind=Exchange&min_usd=1500".into(), vec![&unpriced, &paid_in]),
        ("payer_name=%3DREEF".into(), vec![&paid_out]),
        ("payer_name=%3DREEF&movements=MOVEMENT_INTERNAL".into(), vec![&within]),
        (format!("addresses={}&min_usd=1", wallet(21)), vec![&within, &paid_out]),
        (format!("recipients={}&exclude_senders={}", wallet(21), wallet(20)), vec![&dust]),
        ("coin_types=usdc,sui&min_amount=1000".into(), vec![&paid_in, &dust]),
        (format!("never_seen_only=true&senders={}", wallet(1)), vec![&unpriced]),
    ] {
        let listed: ListRoundsResponse =
            serde_json::from_value(server.json(&format!("/v1/rounds?{query}")).await).unwrap();
        assert!(listed.rounds.iter().rev().map(id_of).eq(expected.iter().map(|id| id.to_string())), "{query}");
        let csv = server.get(&format!("/v1/rounds.csv?{query}")).await.unwrap().1;
        assert!(
            csv.lines()
                .skip(1)
                .map(|line| line.split(',').next().unwrap())
                .eq(&mut expected.iter().map(|id| id.as_str()))
                && !csv.contains(",=")
        );
        let (mut stream, mut text) = (
            http().get(format!("{}/v1/calls?after_cursor=0&{query}", server.http)).send().await.unwrap(),
            String::new(),
        );
        while !text.contains(&format!("\"roundId\":\"{}", expected.last().unwrap())) || !text.ends_with("\n\n") {
            text += std::str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
        }
        assert_eq!(text.matches("event: call").count(), expected.len(), "{query}");
    }

    let flows: GetFlowsResponse = rimba(&["flows", "--json", "--server", &server.grpc]).run().await.json();
    let [Flow { inflow: Some(inflow), outflow: Some(outflow), net_amount, .. }] = &flows.rows[..] else {
        panic!("{flows:?}")
    };
    assert_eq!(
        (inflow.sightings, inflow.unpriced, inflow.usd_value, outflow.usd_value),
        (3, 1, Some(2_000.0), Some(1_000.0))
    );
    assert_eq!(net_amount, "1000.000000001");
    let profile = rimba(&["wallet", &wallet(20).to_hex(), "--server", &server.grpc]).run().await.ok();
    assert!(profile.contains("=Reef, exchange") && profile.contains("1 sent, 2 received"), "{profile}");
    assert_eq!(server.json("/v1/wallet?address=0x999").await["sightingsSent"], 0);
    let lines = rimba(&["rounds", "--recipient", &wallet(3).to_hex(), "--server", &server.grpc]).run().await.ok();
    assert!(lines.lines().count() == 2 && lines.contains("500 SUI (about $1,000) from =reef"), "{lines}");

    let warned = rimba(&["rounds", "--payee-name", "Reeef", "--server", &server.grpc]).run().await;
    assert!(warned.err.contains("the name \"Reeef\"") && warned.err.contains("=Reef"), "{}", warned.err);

    let name = async || server.call(&paid_in).await.transfer.unwrap().payees.remove(0).name;
    std::fs::write(&list, "address,name,kind\n0x1,A,x\nnobody,B,x\n").unwrap();
    server.logs("row 3, column address").await;
    assert_eq!(name().await, "=Reef");
    std::fs::write(&list, names(&[(wallet(20), "Atoll")])).unwrap();
    eventually("the new name", async || (name().await == "Atoll").then_some(())).await;
}

#[tokio::test]
async fn a_dropped_coin_is_warned_of_and_can_be_asked_for_and_doctor_checks_each_coin() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let up = rimba(&["up", "--data-dir", folder.path().to_str().unwrap()]);
    let server = chain.up_with(up.clone()).await;
    let id = server.call(&chain.sight(1)).await.round_id;
    drop(server);
    let config = file("[[coins]]\ntype = '0xa::wal::WAl'\nsymbol = 'WAL'\ndecimals = 9\nthreshold = 1");
    let with_config = |command: Rimba| chain.follow(command).env("RIMBA_CONFIG", config.path().to_str().unwrap());
    let server = with_config(up).start().await;
    server.logs("the ledger has rounds in SUI").await;
    for command in [&["watch", "--after", "0"][..], &["rounds"]] {
        assert!(
            rimba(command)
                .args(&["--coin", "sui", "--count", "1", "--server", &server.grpc])
                .run()
                .await
                .ok()
                .contains(&id)
        );
    }
    with_config(rimba(&["doctor"])).run().await.fails(1, "knows no coin");
    std::fs::write(&config, "[[coins]]\ntype = '0x2::sui::SUI'\nsymbol = 'SUI'\ndecimals = 6\nthreshold = 1").unwrap();
    with_config(rimba(&["doctor"])).run().await.fails(1, "9 decimals on the chain");
    let whales = rimba(&["doctor", "--demo", "--config", repository().join("config/whales.toml").to_str().unwrap()]);
    assert!(whales.run().await.ok().contains("XBTC from 1,"));
}

/// The senders with the most rounds, among those that never pay several recipients or are paid with others.
fn busiest(rows: &[CsvRound]) -> Vec<Address> {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.transfer.sender).or_insert(0) += 1);
    for row in rows.iter().filter(|row| row.species.is_none_or(|species| species.recipients() > 0)) {
        counts.retain(|address, _| *address != row.transfer.sender && !row.transfer.recipients.contains(address));
    }
    let mut busiest: Vec<_> = counts.into_iter().collect();
    busiest.sort_by_key(|(_, count)| -count);
    busiest.into_iter().take(6).map(|(address, _)| address).collect()
}

/// Two addresses to each name.
const NAMES: [&str; 6] = ["A", "A", "B", "B", "C", "C"];

pub fn name_the_busiest(rows: &[CsvRound]) -> NamedTempFile {
    file(&names(&busiest(rows).into_iter().zip(NAMES).collect::<Vec<_>>()))
}

/// Compares a scorer that has replayed these rows with sums over the rows themselves.
pub async fn assert_agree_with(scorer: &Server, rows: &[CsvRound]) {
    let named: BTreeMap<Address, &str> = busiest(rows).into_iter().zip(NAMES).collect();
    let total = |coin: &str, keep: &dyn Fn(&Transfer) -> bool| {
        let kept = rows
            .iter()
            .map(|row| &row.transfer)
            .filter(|transfer| transfer.coin_type.as_str() == coin && keep(transfer));
        (kept.clone().count() as u32, kept.map(|transfer| transfer.amount).sum::<u128>().to_string())
    };
    let given = |total: Option<Total>| total.map(|total| (total.sightings, total.amount_raw)).unwrap();
    for address in named.keys() {
        let wallet =
            scorer.scorer().get_wallet(GetWalletRequest { address: address.to_hex() }).await.unwrap().into_inner();
        let sent = rows.iter().filter(|row| row.transfer.sender == *address);
        let yes = sent.clone().filter(|row| row.resolution.unwrap().0 == Answer::Yes).count() as u32;
        assert_eq!(wallet.moved_again, Some(Tally { yes, total: sent.count() as u32 }));
        for coin in wallet.coins {
            assert_eq!(given(coin.sent), total(&coin.coin_type, &|transfer| transfer.sender == *address));
            assert_eq!(given(coin.received), total(&coin.coin_type, &|transfer| transfer.recipients.contains(address)));
        }
    }
    assert!(crate::owners::assert_flows_are_their_lists(scorer).await.rows.len() >= 3);
}
