//! The 5,728 rounds that the original published: scored, backtested and replayed as a chain.

use std::collections::HashMap;

use rimba_api::v1::*;
use rimba_core::{forecast::Forecaster, rounds::Answer};
use rimba_sim::node::replay_digest;

use rimba_core::offline::CsvRound;

use crate::harness::*;

fn row<'a>(rows: &'a [ScoreRow], subset: &str, day: &str, forecaster: &str) -> &'a ScoreRow {
    rows.iter().find(|row| row.subset == subset && row.day == day && row.forecaster == forecaster).unwrap()
}

#[tokio::test]
async fn score_prints_the_published_figures() {
    let Some(file) = real_rounds() else { return };
    let printed = rimba(&["score", &file]).run().await.ok();
    let card: GetScorecardResponse = rimba(&["score", &file, "--json"]).run().await.json();
    let headline = card.headline.unwrap().rows;
    for (rows, subset, day, rounds, briers) in [
        (&card.rows, "all", "2026-11-06", 240, ["0.2005", "0.2460", "0.2029"]),
        (&card.rows, "all", "2026-11-07", 2743, ["0.1359", "0.2342", "0.1484"]),
        (&card.rows, "all", "", 5728, ["0.1396", "0.2242", "0.1457"]),
        (&card.rows, "never_seen", "", 2751, ["0.0859", "0.1564", "0.1564"]),
        (&card.rows, "seen_before", "", 2977, ["0.1891", "0.2868", "0.1358"]),
        (&headline, "all", "", 2380, ["0.1353", "0.2103", "0.1341"]),
        (&headline, "never_seen", "", 1205, ["0.0672", "0.1428", "0.1428"]),
    ] {
        for (forecaster, brier) in ["memory", "base_rate", "frequency"].into_iter().zip(briers) {
            let row = row(rows, subset, day, forecaster);
            assert_eq!((row.rounds, format!("{:.4}", row.brier)), (rounds, brier.into()));
            assert!(printed.contains(brier));
        }
    }
}

#[tokio::test]
async fn the_backtest_recomputes_the_baselines_and_beats_them() {
    let Some(file) = real_rounds() else { return };
    let out = tempfile::NamedTempFile::new().unwrap();
    let card: GetScorecardResponse =
        rimba(&["backtest", &file, "--json", "--out", out.path().to_str().unwrap()]).run().await.json();
    let (written, recorded) =
        (std::fs::read_to_string(out.path()).unwrap(), rimba_rounds_csv::read_file(&file).unwrap());
    assert_eq!(
        written.lines().next(),
        Some(
            "round_id,p_memory,p_base,p_freq,p_blend,outcome,p_move_1m,p_move_2m,p_move_5m,p_large_15m,p_large_60m,p_forward_15m,\
             p_wallet_rate,flood,threshold_raw,p_hub_60m,movement,payee_hub,source,led_to_flood"
        )
    );
    assert_eq!(written.lines().count(), 5729);
    for (line, recorded) in written.lines().skip(1).zip(&recorded).skip(15) {
        let cells: Vec<&str> = line.split(',').collect();
        let near = |cell: &str, recorded: f64| (cell.parse::<f64>().unwrap() - recorded).abs() <= 1e-5;
        assert!(
            cells[0] == recorded.round_id.as_str()
                && near(cells[2], recorded.forecasts.probability(Forecaster::BaseRate).unwrap().get())
                && near(cells[3], recorded.forecasts.probability(Forecaster::Frequency).unwrap().get()),
            "{line}"
        );
    }
    let headline = card.headline.unwrap().rows;
    // The backtest is deterministic, so these are exactly the figures of docs/scoring.md.
    for (subset, forecaster, brier) in [
        ("all", "blend", "0.0748"),
        ("never_seen", "blend", "0.0365"),
        ("seen_before", "blend", "0.1140"),
        ("all", "memory", "0.1105"),
    ] {
        assert_eq!(format!("{:.4}", row(&headline, subset, "", forecaster).brier), brier, "{subset} {forecaster}");
    }
}

#[tokio::test]
async fn replayed_through_three_processes_every_round_comes_once_with_its_outcome() {
    let Some(file) = real_rounds() else { return };
    let rows = rimba_rounds_csv::read_file(&file).unwrap();
    let redis = Redis::start().await;
    let names = crate::wallets::name_the_busiest(&rows);
    let scorer = redis.rimba("scorer").env("RIMBA_NAMES_FILE", names.path().to_str().unwrap()).start().await;
    let naturalist = redis.rimba("naturalist").start().await;
    let mut events = naturalist.subscribe(after("")).await;
    let _ingest = redis.rimba("ingest").args(&["--replay", &file]).start().await;

    let (mut called, mut states, mut cursor) = (Vec::new(), HashMap::new(), 0);
    for _ in 0..2 * rows.len() {
        let message = next_event(&mut events).await;
        let index: u64 = message.cursor.split('-').next().unwrap().parse().unwrap();
        assert!(std::mem::replace(&mut cursor, index) < index);
        let round = round_of(&message);
        let before = states.insert(id_of(&round), round.state());
        assert_eq!(before, round.resolution.as_ref().map(|_| RoundState::Pending));
        called.extend(before.is_none().then(|| id_of(&round)));
    }
    assert_eq!(called, rows.iter().map(|row| replay_digest(&row.round_id)).collect::<Vec<_>>());
    for (row, id) in rows.iter().zip(&called) {
        assert_eq!(
            states[id],
            if row.resolution.unwrap().0 == Answer::Yes { RoundState::Yes } else { RoundState::No },
            "{}",
            row.round_id
        );
    }

    let scored = |card: &GetScorecardResponse| card.counts.unwrap().scored == 5728;
    let live = eventually("the scorecard", async || {
        Some(scorer.scorer().get_scorecard(GetScorecardRequest::default()).await.unwrap().into_inner()).filter(scored)
    })
    .await;
    assert!(live.headline.unwrap().rows.is_empty() && live.rows_label.contains("replay"));
    let backtest: GetScorecardResponse = rimba(&["backtest", &file, "--json"]).run().await.json();
    let [live, backtest] = [live.rows, backtest.rows].map(|rows| row(&rows, "all", "", "blend").brier);
    let forward: GetScorecardResponse =
        serde_json::from_value(scorer.json("/v1/scorecard?event=EVENT_FORWARD").await).unwrap();
    let offline: GetScorecardResponse = rimba(&["backtest", &file, "--json", "--event", "forward"]).run().await.json();
    let [forward, offline] = [forward.rows, offline.rows].map(|rows| row(&rows, "all", "", "blend").brier);
    assert!((forward - offline).abs() < 0.005, "forwarded: live {forward}, backtest {offline}");
    // A store that release 0.1.0 made from this file holds this id.
    assert_eq!(scorer.json("/v1/status").await["chainId"], "rimba-replay-987271171197678e");
    crate::wallets::assert_agree_with(&scorer, &rows).await;
    println!("blend: live {live:.4}, backtest {backtest:.4}");
    assert!((live - backtest).abs() < 0.005);
    assert!(redis.rimba("verify").args(&["--sample", "0"]).run().await.ok().contains("5728 calls and 5728 outcomes"));
}

/// Each chance's Brier score on the headline's rounds whose window the file covers, graded here from the rows.
#[tokio::test]
async fn the_outlook_scores_as_the_docs_say_and_no_later_row_changes_it() {
    let Some(file) = real_rounds() else { return };
    let (rows, folder) = (rimba_rounds_csv::read_file(&file).unwrap(), tempfile::tempdir().unwrap());
    let backtest = async |file: &str| {
        let out = folder.path().join("out.csv");
        rimba(&["backtest", file, "--out", out.to_str().unwrap()]).run().await.ok();
        std::fs::read_to_string(out).unwrap()
    };
    let written = backtest(&file).await;
    let mut scores = Vec::new();
    for (column, minutes) in (6..).zip([1.0, 2.0, 5.0, 15.0, 60.0, 15.0]) {
        let (window, mut errors) = ((minutes * 60.0 * 4.24) as u64, Vec::new());
        for (row, line) in rows.iter().zip(written.lines().skip(1)) {
            let later = row.checkpoint + 1..=row.checkpoint + window;
            let sends =
                |who| rows.iter().any(|other| later.contains(&other.checkpoint) && other.transfer.sender == who);
            let is_headline = (row.labels.stream.into_str(), row.labels.memory.into_str()) == ("tatum", "walrus");
            if is_headline && (column < 9 || *later.end() <= rows.last().unwrap().checkpoint) {
                let happened = match column {
                    ..9 => row.resolution.is_some_and(|(answer, at)| answer == Answer::Yes && later.contains(&at)),
                    9 | 10 => sends(row.transfer.sender),
                    _ => sends(row.transfer.recipients[0]),
                };
                errors
                    .push((line.split(',').nth(column).unwrap().parse::<f64>().unwrap() - f64::from(happened)).powi(2));
            }
        }
        scores.push(format!("{:.4}", errors.iter().sum::<f64>() / errors.len() as f64));
    }
    assert_eq!(scores, ["0.0336", "0.0662", "0.0692", "0.0817", "0.0767", "0.1644"]);

    assert_the_owners_are_as_the_docs_say(&rows, &written);

    let cut = folder.path().join("cut.csv");
    std::fs::write(&cut, std::fs::read_to_string(&file).unwrap().lines().take(1_501).collect::<Vec<_>>().join("\n"))
        .unwrap();
    assert!(written.starts_with(&backtest(cut.to_str().unwrap()).await));
}

/// On the headline's rounds, with no names.
fn assert_the_owners_are_as_the_docs_say(rows: &[CsvRound], written: &str) {
    let cells: Vec<Vec<&str>> = written.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let (chance, movement, hub) = (15, 16, |at: usize| cells[at][17].parse::<rimba_core::chain::Address>().ok());
    let (paid, hour) = (|at: usize| rows[at].transfer.recipients[0], (3_600.0 * 4.24) as u64);
    let onward = |at: usize| {
        (at..rows.len()).filter(move |later| {
            rows[*later].checkpoint > rows[at].checkpoint && rows[*later].transfer.sender == paid(at)
        })
    };
    let headline = (0..rows.len())
        .filter(|at| (rows[*at].labels.stream.into_str(), rows[*at].labels.memory.into_str()) == ("tatum", "walrus"));
    let explained = headline.clone().filter(|at| cells[*at][movement] != "other").count();
    let early = headline.clone().filter(|at| cells[*at][movement] == "deposit" && hub(*at) != Some(paid(*at)));
    let went_on: Vec<bool> = early.filter_map(|at| Some(Some(paid(onward(at).next()?)) == hub(at))).collect();
    let graded =
        headline.filter(|at| rows[*at].checkpoint + hour <= rows.last().unwrap().checkpoint).filter_map(|at| {
            let reached = onward(at)
                .any(|later| rows[later].checkpoint <= rows[at].checkpoint + hour && hub(later) == Some(paid(later)));
            Some((cells[at][chance].parse::<f64>().ok()?, reached))
        });
    let graded: Vec<(f64, bool)> = graded.collect();
    let brier = graded.iter().map(|(chance, reached)| (chance - f64::from(*reached)).powi(2)).sum::<f64>()
        / graded.len() as f64;
    let sure: Vec<bool> = graded.iter().filter(|(chance, _)| *chance >= 0.8).map(|(_, reached)| *reached).collect();
    let [went_on, sure] = [went_on, sure].map(|all| (all.iter().filter(|came_true| **came_true).count(), all.len()));
    assert_eq!(
        (explained, went_on, graded.len(), &*format!("{brier:.4}"), sure),
        (1_453, (84, 86), 1_461, "0.1314", (81, 84))
    );
}

#[tokio::test]
async fn a_replay_waits_for_a_bot_to_forecast_every_round() {
    let Some(file) = real_rounds() else { return };
    let part = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&part, std::fs::read_to_string(file).unwrap().lines().take(121).collect::<Vec<_>>().join("\n"))
        .unwrap();
    let server = rimba(&["up", "--replay", part.path().to_str().unwrap(), "--wait-for-bot", "2m"]).start().await;
    let mut events = server.subscribe(after("")).await;
    for _ in 0..2 * 120 {
        let round = round_of(&next_event(&mut events).await);
        if round.resolution.is_none() {
            let forecast = SubmitForecastRequest {
                round_id: id_of(&round),
                probability: Some(0.4),
                bot: "slow".into(),
                model: String::new(),
            };
            server.naturalist().submit_forecast(forecast).await.unwrap();
        }
    }
    eventually("its rank", async || {
        let board = server.scorer().get_leaderboard(GetLeaderboardRequest::default()).await.unwrap().into_inner();
        let bot = board.standings.iter().find(|standing| standing.bot)?;
        (bot.rank > 0 && bot.rounds == board.rounds && board.rounds > 100).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_shipped_starter_is_what_fit_makes_and_one_like_it_helps_a_fresh_start() {
    let Some(file) = real_rounds() else { return };
    let (text, folder) = (std::fs::read_to_string(&file).unwrap(), tempfile::tempdir().unwrap());
    let [part, starter] = ["part.csv", "starter.bin"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    rimba(&["fit", &file, "--out", &starter]).run().await.ok();
    assert!(std::fs::read(&starter).unwrap() == std::fs::read(repository().join("crates/ledger/starter.bin")).unwrap());

    let lines: Vec<&str> = text.lines().collect();
    std::fs::write(&part, lines[..=3_650].join("\n")).unwrap();
    rimba(&["fit", &part, "--out", &starter]).run().await.ok();
    let sender_at = lines[0].split(',').position(|name| name == "sender").unwrap();
    let mut sum = 0.0;
    for start in lines[3_729..].chunks(500) {
        let mut seen = std::collections::HashSet::new();
        let anew = |line: &&str| {
            if seen.insert(line.split(',').nth(sender_at).unwrap().to_owned()) {
                line.replace(",true,", ",false,")
            } else {
                line.to_string()
            }
        };
        std::fs::write(&part, format!("{}\n{}", lines[0], start.iter().map(anew).collect::<Vec<_>>().join("\n")))
            .unwrap();
        let card: GetScorecardResponse =
            rimba(&["backtest", &part, "--json"]).env("RIMBA_MODEL_STARTER", &starter).run().await.json();
        sum += row(&card.rows, "all", "", "blend").brier;
    }
    assert!(sum / 4.0 <= 0.098, "{}", sum / 4.0);
    rimba(&["backtest", &part]).env("RIMBA_MODEL_STARTER", &part).run().await.fails(1, "starter");
}
