//! Export and import, and the stores that earlier releases wrote.

use rimba_api::v1::*;
use rimba_core::{MINUTE, SECOND};
use rimba_streams::{Position, Store, Stream};
use serde_json::Value;

use crate::harness::*;

fn path(folder: &tempfile::TempDir, name: &str) -> String {
    folder.path().join(name).to_str().unwrap().into()
}

#[tokio::test]
async fn a_ledger_moves_to_redis_and_back_whole_and_goes_on() {
    let (mut chain, folder, redis) = (Script::simulated().await, tempfile::tempdir().unwrap(), Redis::start().await);
    let [first, second, file, csv] = ["first", "second", "export.jsonl", "rounds.csv"].map(|name| path(&folder, name));
    let server = chain.up_with(rimba(&["up", "--data-dir", &first])).await;
    chain.sight(1);
    let open = chain.add(16 * MINUTE, &[(2, LARGE)]).remove(0);
    server.call(&open).await;
    let cursor = next_event(&mut server.subscribe(after("0")).await).await.cursor;
    rimba(&["export", &file, "--data-dir", &first]).run().await.ok();
    drop(server);

    redis.rimba("import").args(&[&file]).run().await.ok();
    redis.rimba("import").args(&[&file]).run().await.fails(1, "not empty");
    let exported = std::fs::read_to_string(&file).unwrap();
    assert_eq!(redis.rimba("export").run().await.ok(), exported);
    std::fs::write(&file, format!("\u{feff}{}\r\n", exported.replace('\n', "\r\n"))).unwrap();
    rimba(&["import", &file, "--data-dir", &second]).run().await.ok();
    assert_eq!(rimba(&["export", "--data-dir", &second]).run().await.ok(), exported);

    let streams = chain.node.counts().streams;
    let moved = chain.follow(redis.rimba("up")).start().await;
    chain.node.until(|counts| counts.streams > streams).await;
    chain.add(SECOND, &[(2, DUST)]);
    assert_eq!(moved.outcome(&open).await.state(), RoundState::Yes);
    assert_eq!(round_of(&next_event(&mut moved.subscribe(after(&cursor)).await).await).state(), RoundState::No);
    redis.rimba("export").args(&["--csv", &csv]).run().await.ok();
    assert_eq!(rimba(&["score", &csv, "--json"]).run().await.json::<GetScorecardResponse>().counts.unwrap().scored, 2);
    rimba(&["import", &csv, "--data-dir", &path(&folder, "third")]).run().await.fails(1, "--replay");
}

#[tokio::test]
async fn a_damaged_export_writes_nothing() {
    let whole = std::fs::read_to_string(repository().join("tests/fixtures/format-1/export.jsonl")).unwrap();
    let lines: Vec<&str> = whole.lines().collect();
    let without = |line: usize| [&lines[..line], &lines[line + 1..]].concat().join("\n");
    let folder = tempfile::tempdir().unwrap();
    for (text, cause) in [
        (without(lines.len() - 1), "cut short"),
        (without(lines.len() - 5), "is missing"),
        (whole[..whole.len() / 2].to_owned(), "cut short"),
        (whole.replacen("\"format\":1", "\"format\":2", 1), "Upgrade RIMBA"),
        (format!("{}\n{{\"\\u001b[2J{}\":1}}", lines[0], "x".repeat(100_000)), "\\u{1b}[2J"),
    ] {
        std::fs::write(path(&folder, "export"), text).unwrap();
        let ran = rimba(&["import", &path(&folder, "export"), "--data-dir", &path(&folder, "data")]).run().await;
        ran.fails(1, cause);
        assert!(ran.err.len() < 2_000 && !ran.err.contains('\u{1b}'), "{}", ran.err);
        assert!(!folder.path().join("data").exists());
    }
}

/// Whether `now` still says all that a release said. It may say more, and word its reasons anew.
fn still_says(now: &Value, released: &Value) -> bool {
    match (now, released) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, old)| name == "reasons" || still_says(&now[name], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(a, b)| still_says(a, b))
        }
        _ => now == released,
    }
}

/// The fixtures are never regenerated: see their READMEs.
#[tokio::test]
async fn the_stores_of_format_1_open_whole() {
    for (name, note_state) in [("format-1", "NOTE_STATE_STORED"), ("format-1-fitted", "NOTE_STATE_LOCAL")] {
        let (fixture, folder, redis) =
            (repository().join("tests/fixtures").join(name), tempfile::tempdir().unwrap(), Redis::start().await);
        std::fs::copy(fixture.join("rimba.sqlite"), folder.path().join("rimba.sqlite")).unwrap();
        redis.rimba("import").args(&[fixture.join("export.jsonl").to_str().unwrap()]).run().await.ok();
        let released: Value = serde_json::from_slice(&std::fs::read(fixture.join("rounds.json")).unwrap()).unwrap();

        for store in [["--data-dir", folder.path().to_str().unwrap()], ["--redis-url", &redis.url]] {
            let head = released["cursor"].as_str().unwrap();
            rimba(&["verify", "--sample", "0", "--head", head]).args(&store).run().await.ok();
            let server = rimba(&["up"]).args(&store).start().await;
            let listed = server.json("/v1/rounds?include_tracked=true&page_size=60").await;
            assert!(still_says(&listed["rounds"], &released["rounds"]), "{listed}");
            for round in released["rounds"].as_array().unwrap() {
                let path = format!("/v1/resolve?round_id={}", round["call"]["roundId"].as_str().unwrap());
                assert!(still_says(&server.json(&path).await["round"], round), "{path}");
            }
            assert!(server.get("/v1/leaderboard").await.unwrap().1.contains("fixture-bot"));
            assert!(server.get("/v1/notes").await.unwrap().1.contains(note_state));
            // No old round teaches the hub chance, and trees that learned nothing would say 0.5 of every transfer.
            let asked = "/v1/predict?sender=0xa11ce&recipients=0xb0b&coin_type=SUI&amount_raw=500000000000";
            let hub = server.json(asked).await["call"]["outlook"].as_array().unwrap().last().unwrap().clone();
            assert!(hub["event"] == "EVENT_REACH_HUB" && hub["probability"].as_f64().unwrap() < 0.45, "{hub}");
        }
    }
}

#[tokio::test]
async fn the_released_archive_opens_restores_and_goes_to_its_store() {
    let (folder, redis) = (fixture("format-1-archived"), Redis::start().await);
    let read = |name| serde_json::from_slice::<Value>(&std::fs::read(folder.path().join(name)).unwrap()).unwrap();
    let (newest, oldest) = (read("rounds.json"), read("oldest-rounds.json"));
    let url = format!("file://{}", path(&folder, "archive"));
    let archived = |arguments: &[&str]| rimba(arguments).env("RIMBA_ARCHIVE_URL", &url);
    archived(&["restore", "--redis-url", &redis.url]).env("RIMBA_ARCHIVE_KEEP_ENTRIES", "50").run().await.ok();

    for (store, is_owner) in [(["--redis-url", &redis.url], false), (["--data-dir", &path(&folder, "")], true)] {
        let verify = archived(&["verify", "--sample", "0", "--head", newest["cursor"].as_str().unwrap()]);
        assert!(verify.args(&store).run().await.ok().contains("179 calls and 156 outcomes"));
        let mut server = archived(&["up"]).args(&store).start().await;
        let listed = server.json("/v1/rounds?include_tracked=true&page_size=1000").await;
        let listed = listed["rounds"].as_array().unwrap();
        assert!(still_says(&listed[..60].into(), &newest["rounds"]) && still_says(&listed[167..].into(), &oldest));
        server.logs(if is_owner { "took the naturalist lease" } else { "this store was restored" }).await;
        server.reaches("rimba_lease_held{lease=\"archive\"}", 1.0).await;
        server.stop().await;
        assert_eq!(folder.path().join("archive/owner").exists(), is_owner);
    }
}

#[tokio::test]
async fn a_store_of_a_newer_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = std::fs::read(repository().join("tests/fixtures/format-1/rimba.sqlite")).unwrap();
    // The last byte of SQLite's user_version.
    file[63] = 2;
    std::fs::write(folder.path().join("rimba.sqlite"), &file).unwrap();
    rimba(&["up", "--data-dir", folder.path().to_str().unwrap()]).run().await.fails(1, "Upgrade RIMBA");
    assert!(std::fs::read(folder.path().join("rimba.sqlite")).unwrap() == file);

    let redis = Redis::start().await;
    // Field 1, the format, and nothing else.
    let newer = vec![8, rimba_ledger::codec::FORMAT as u8 + 1];
    _ = Store::append(&redis.store(), Stream::Rounds, Position::START, vec![newer.into()]).await.unwrap();
    let changes = || redis.command::<redis::InfoDict>(&["INFO"]).get::<u64>("rdb_changes_since_last_save").unwrap();
    let before = changes();
    for command in ["up", "ingest", "naturalist", "scorer"] {
        redis.rimba(command).run().await.fails(1, "Upgrade RIMBA");
    }
    assert_eq!(changes(), before);
}
