use serde_json::{Value, json};

use super::*;

const SUI: &str = "0x2::sui::SUI";
const USDC: &str = "0xdba34672e30cb065b1f93e3ab55318768fd6fef66c15942c9f7cb846e2f900e7::usdc::USDC";

fn decode(checkpoint: Value) -> Result<Checkpoint, Undecodable> {
    let decoder = Decoder::new(ChainId(ChainId::MAINNET.into()), Source::Public, Coins::default());
    decoder.checkpoint(&serde_json::from_value(checkpoint).unwrap())
}

fn signed(success: bool, rows: &[(u8, &str, i128)]) -> Value {
    let rows: Vec<Value> = rows
        .iter()
        .map(|(owner, coin, amount)| {
            json!({"address": Address([*owner; 32]).to_hex(), "coinType": coin, "amount": amount.to_string()})
        })
        .collect();
    json!({
        "sequenceNumber": "7", "digest": "C", "summary": {"timestamp": "1970-01-01T00:00:01.250Z"},
        "transactions": [{
            "digest": "T", "transaction": {"sender": Address([0xab; 32]).to_hex()},
            "effects": {"status": {"success": success}}, "balanceChanges": rows,
        }],
    })
}

fn paying(coin: &str, amount: i128) -> Value {
    signed(true, &[(0xab, coin, -amount), (2, coin, amount)])
}

fn real(name: &str) -> Option<Vec<Value>> {
    let path = format!("{}/../../../shared/data/{name}", env!("CARGO_MANIFEST_DIR"));
    let Ok(text) = std::fs::read_to_string(&path) else {
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{path} is missing");
        eprintln!("skipped: {path} is missing");
        return None;
    };
    Some(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

#[test]
fn the_real_checkpoints_give_exactly_the_expected_transfers() {
    let (Some(sent), Some(expected)) = (real("checkpoints.jsonl"), real("expected-transfers.jsonl")) else { return };
    assert_eq!((sent.len(), expected.len()), (35, 17));
    let mut found = Vec::new();
    for checkpoint in sent.into_iter().map(|sent| decode(sent).unwrap()) {
        found.extend(checkpoint.transfers().map(|transfer| {
            json!({
                "checkpoint": checkpoint.number, "digest": transfer.digest, "sender": transfer.sender.to_hex(),
                "coin_type": transfer.coin_type.as_str(), "amount": transfer.amount.to_string(),
                "recipients": transfer.recipients.iter().map(Address::to_hex).collect::<Vec<_>>(),
            })
        }));
    }
    assert_eq!(found, expected);
}

#[test]
fn the_real_transactions_with_gas_give_four_transfers_and_a_price() {
    let Some(sent) = real("checkpoints-with-gas.jsonl") else { return };
    let checkpoints: Vec<Checkpoint> = sent.into_iter().map(|sent| decode(sent).unwrap()).collect();
    let transfers = checkpoints.iter().flat_map(Checkpoint::transfers);
    let mut found: Vec<_> = transfers.map(|it| (&it.digest[..8], it.amount, it.recipients.len())).collect();
    found.sort();
    let expected =
        [("4MjZc5Gr", 10_231_646), ("7HzEQGTN", 10_000_000), ("9faKcLRs", 5_996_594_751), ("CJ16PEqq", 100_000_000)];
    assert_eq!(found, expected.map(|(digest, amount)| (digest, amount, 1)));
    assert!(checkpoints.iter().flat_map(|it| &it.swaps).any(|swap| (swap.price * 1e12).round() == 3_153.0));
}

#[test]
fn the_real_checkpoints_have_one_swap_that_prices_sui() {
    let Some(sent) = real("checkpoints.jsonl") else { return };
    let swaps: Vec<Swap> = sent.into_iter().flat_map(|sent| decode(sent).unwrap().swaps).collect();
    // In checkpoint 100001465 a signer gained 17.39 USDC, and lost 3.44 SUI with its gas.
    assert!(matches!(swaps[..], [swap] if (5.05..5.10).contains(&(swap.price * 1e9))), "{swaps:?}");
}

#[test]
fn a_gasless_usdc_transfer_at_the_threshold_is_a_sighting() {
    let checkpoint = decode(paying(USDC, 70_000_000)).unwrap();
    let [sighting] = &checkpoint.sightings[..] else { panic!("{checkpoint:?}") };
    assert_eq!((sighting.coin.symbol.as_str(), sighting.checkpoint, sighting.time), ("USDC", 7, 1_250));
    assert_eq!((checkpoint.source, checkpoint.others.len()), (Source::Public, 0));
}

#[test]
fn a_failed_transaction_moves_nothing() {
    let checkpoint = decode(signed(false, &[(0xab, SUI, -(1 << 50)), (2, SUI, 1 << 50)])).unwrap();
    assert_eq!(checkpoint.transfers().count(), 0);
}

#[test]
fn a_look_alike_coin_is_a_move_but_no_sighting() {
    for coin in ["0xbad::sui::SUI", "0xbad::usdc::USDC"] {
        let checkpoint = decode(paying(coin, 1 << 50)).unwrap();
        assert_eq!((checkpoint.sightings.len(), checkpoint.others.len()), (0, 1));
    }
}

#[test]
fn an_amount_beyond_i64_is_capped_by_the_signers_loss_and_kept_whole() {
    let big = i128::from(u64::MAX) * 2;
    let checkpoint = decode(signed(true, &[(0xab, SUI, -big), (2, SUI, big), (3, SUI, 5)])).unwrap();
    assert_eq!(checkpoint.sightings[0].transfer.amount, big as u128);
}

#[test]
fn spellings_of_one_generic_type_or_address_are_the_same() {
    let rows = [(0xab, "0xa::lp::LP<0x2::sui::SUI, 0xb::b::B>", -9), (2, "0x0a::lp::LP<0x02::sui::SUI,0xb::b::B>", 9)];
    for sender in [format!("0x{}", "AB".repeat(32)), "ab".repeat(32)] {
        let mut sent = signed(true, &rows);
        sent["transactions"][0]["transaction"]["sender"] = sender.into();
        assert_eq!(decode(sent).unwrap().others[0].amount, 9);
    }
}

#[test]
fn a_swap_or_a_sponsors_rebate_is_no_transfer() {
    for rows in [[(0xab, SUI, -9), (0xab, USDC, 9)], [(0xab, USDC, -9), (2, SUI, 9)]] {
        assert_eq!(decode(signed(true, &rows)).unwrap().transfers().count(), 0);
    }
}

#[test]
fn each_missing_field_is_an_error_even_where_nothing_moved() {
    let row = "/transactions/0/balanceChanges/0";
    for (parent, field) in [
        ("", "sequenceNumber"),
        ("", "digest"),
        ("", "transactions"),
        ("/summary", "timestamp"),
        ("/transactions/0", "digest"),
        ("/transactions/0/transaction", "sender"),
        ("/transactions/0/effects/status", "success"),
        (row, "address"),
        (row, "coinType"),
        (row, "amount"),
    ] {
        let mut sent = signed(true, &[(0xab, SUI, -9)]);
        sent.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(field).unwrap();
        assert!(matches!(decode(sent), Err(Undecodable::Missing(_))), "{parent}/{field}");
    }
}

#[test]
fn a_bad_value_is_an_error_that_quotes_it() {
    for (field, value) in [("amount", "1e9"), ("address", "0xzz"), ("coinType", "SUI")] {
        let mut sent = paying(SUI, 9);
        sent["transactions"][0]["balanceChanges"][1][field] = value.into();
        assert!(decode(sent).unwrap_err().to_string().contains(value), "{field}");
    }
}

#[test]
fn user_transactions_with_no_rows_are_suspect_but_system_ones_are_not() {
    let mut sent = signed(true, &[]);
    assert_eq!(decode(sent.clone()), Err(Undecodable::NoBalanceChanges));
    sent["transactions"][0]["transaction"]["sender"] = Address::ZERO.to_hex().into();
    assert_eq!(decode(sent).unwrap().number, 7);
}

#[test]
fn the_second_reading_adds_a_rebate_above_the_gas_back_only_to_the_sui_of_a_signer_that_paid_the_gas() {
    let (whole, short) = (100_000_000_000_000, 99_999_999_121_880);
    let amounts = |coin, lost: i128, payer: u8, rebate: u64| {
        let mut sent = signed(true, &[(0xab, coin, -lost), (2, coin, whole as i128)]);
        let transaction = &mut sent["transactions"][0];
        transaction["transaction"]["gasPayment"] = json!({"owner": Address([payer; 32]).to_hex()});
        transaction["effects"]["gasUsed"] =
            json!({"computationCost": "500000", "storageCost": "1976000", "storageRebate": rebate.to_string()});
        let effects = effects(&serde_json::from_value(transaction.clone()).unwrap()).unwrap().unwrap();
        Reading::SignerWithRefund.transfers(&effects).iter().map(|transfer| transfer.amount).collect::<Vec<_>>()
    };
    assert_eq!(amounts(SUI, short as i128, 0xab, 3_354_120), [whole]);
    assert_eq!(amounts(SUI, short as i128, 3, 3_354_120), [short]);
    assert_eq!(amounts(USDC, short as i128, 0xab, 3_354_120), [short]);
    assert_eq!(amounts(SUI, short as i128, 0xab, 1_000), [short]);
    // A signer whose SUI rose has still made no transfer.
    assert!(amounts(SUI, -5, 0xab, 3_354_120).is_empty());
}
