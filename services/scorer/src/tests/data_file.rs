//! Scores on the real rounds.

use std::{path::Path, sync::Arc};

use rimba_api::v1 as pb;
use rimba_core::{
    chain::{Address, Transfer},
    offline::{CsvRound, backtest},
    rounds::{Answer, Call, RoundId},
};
use rimba_runtime::{Config, api::view};

use super::row;
use crate::score_rows;

fn real_rows() -> Option<Vec<CsvRound>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/rounds.csv");
    if !path.exists() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", path.display());
        eprintln!("skipped: {} is missing", path.display());
        return None;
    }
    Some(rimba_rounds_csv::read_file(path).unwrap())
}

fn score(rows: &[CsvRound], calls: Option<&[Arc<Call>]>, request: pb::GetScorecardRequest) -> pb::GetScorecardResponse {
    let config = Config::from_toml("").unwrap();
    score_rows(rows, calls, &request, config.load_names().unwrap().now(), config.headline).unwrap()
}

/// A ring of addresses passes 70 USDC around 18,000 times, from the first of these rows on: five times a second.
fn flood(real: &[CsvRound], addresses: u8) -> Vec<CsvRound> {
    const SIGHTINGS: u64 = 18_000;
    let usdc = real.iter().find(|row| !row.transfer.coin_type.is_sui()).unwrap();
    let place = |number: u64| {
        let time = real[0].created_at + number as i64 * 200;
        let [before, after] = real[real.partition_point(|row| row.created_at <= time) - 1..].first_chunk().unwrap();
        let share = (time - before.created_at) as f64 / (after.created_at - before.created_at) as f64;
        (time, before.checkpoint + (share * (after.checkpoint - before.checkpoint) as f64) as u64)
    };
    let address = |number: u64| Address([1 + (number % u64::from(addresses)) as u8; 32]);
    let sighting = |number: u64| {
        let (digest, (created_at, checkpoint)) = (format!("flood-{number}"), place(number));
        let (sender, recipients) = (address(number), vec![address(number + 1)]);
        CsvRound {
            round_id: RoundId::new(&digest),
            created_at,
            checkpoint,
            transfer: Transfer { digest, sender, recipients, amount: 70_000_000, ..usdc.transfer.clone() },
            species: None,
            seen_before: number >= addresses.into(),
            resolution: Some((Answer::Yes, checkpoint + 3)),
            labels: real[0].labels,
            excluded: false,
            ..usdc.clone()
        }
    };
    (0..SIGHTINGS).map(sighting).collect()
}

#[test]
fn a_flood_leaves_later_rounds_and_the_default_scorecard_within_three_percent() {
    const LATER: usize = 1_278;
    let (Some(mut real), rules) = (real_rows(), Config::from_toml("").unwrap().rules) else { return };
    real.sort_by_key(|row| row.checkpoint);
    let later = &real[real.len() - LATER..];
    let scores = |flood: Vec<CsvRound>| {
        let rows = [real.clone(), flood].concat();
        let calls = backtest::run(&rows, &rules, None, || {}).unwrap();
        assert!(calls[..real.len()].iter().all(|call| !call.flood));
        let since =
            pb::GetScorecardRequest { start_time: Some(view::timestamp(later[0].created_at)), ..Default::default() };
        let default = score(&rows, Some(&calls), Default::default());
        let headline = default.headline.unwrap();
        assert_eq!(headline.counts.unwrap().flood as usize, rows.len() - real.len());
        let tables = [score(&real, Some(&calls[..real.len()]), since).rows, default.rows, headline.rows];
        let names = ["blend", "memory", "wallet_rate", "frequency", "base_rate"];
        tables.map(|table| names.map(|name| row(&table, "", "all", name).brier))
    };
    let clean = scores(Vec::new());
    for addresses in [2, 3] {
        let flooded = scores(flood(later, addresses));
        println!("{addresses} addresses: {flooded:.4?}, against {clean:.4?}");
        for (flooded, clean) in flooded.iter().flatten().zip(clean.iter().flatten()) {
            assert!((flooded / clean - 1.0).abs() < 0.03, "{addresses} addresses: {flooded} against {clean}");
        }
    }
}

#[test]
fn the_real_rounds_give_their_published_brier_scores() {
    let Some(rows) = real_rows() else { return };
    let score = |request| score(&rows, None, request);
    let scorecard = score(pb::GetScorecardRequest::default());
    let (all, headline) = (&scorecard.rows, &scorecard.headline.unwrap().rows);
    for (rows, day, subset, rounds, expected) in [
        (all, "2026-11-06", "all", 240, "0.2005 0.2460 0.2029"),
        (all, "2026-11-07", "all", 2_743, "0.1359 0.2342 0.1484"),
        (all, "", "all", 5_728, "0.1396 0.2242 0.1457"),
        (all, "", "never_seen", 2_751, "0.0859 0.1564 0.1564"),
        (all, "", "seen_before", 2_977, "0.1891 0.2868 0.1358"),
        (headline, "", "all", 2_380, "0.1353 0.2103 0.1341"),
        (headline, "", "never_seen", 1_205, "0.0672 0.1428 0.1428"),
    ] {
        let found = ["memory", "base_rate", "frequency"].map(|forecaster| row(rows, day, subset, forecaster));
        assert_eq!(found.map(|row| format!("{:.4}", row.brier)).join(" "), expected, "{day} {subset}");
        assert_eq!(found.map(|row| row.rounds), [rounds; 3]);
    }
    assert!(all.iter().all(|row| row.forecaster != "blend"));
    let filtered =
        score(pb::GetScorecardRequest { stream: "tatum".into(), memory: "walrus".into(), ..Default::default() });
    assert_eq!(&filtered.rows, headline);
}
