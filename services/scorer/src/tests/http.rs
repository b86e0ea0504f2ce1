use std::{io::Write, net::TcpStream, time::Duration};

use rimba_core::{MINUTE, rounds::Answer};
use serde_json::Value;

use super::{Ledger, Running};
use crate::export_csv;

#[tokio::test]
async fn every_method_answers_as_json() {
    let mut ledger = Ledger::new();
    ledger.rounds(30);
    let scorer = Running::on(&mut ledger).await;
    for (path, pointer, expected) in [
        ("/v1/scorecard?coin_type=USDC", "/counts/scored", Value::from(2)),
        ("/v1/rounds?sender=0x3&state=ROUND_STATE_YES", "/rounds/0/call/roundId", "r27".into()),
        ("/v1/round?round_id=r1", "/round/state", "ROUND_STATE_NO".into()),
        ("/v1/round?round_id=absent", "/code", "NOT_FOUND".into()),
        ("/v1/leaderboard", "/rounds", 30.into()),
        ("/v1/notes?page_size=1", "/notes/0/state", "NOTE_STATE_LOCAL".into()),
        ("/v1/status", "/rounds", 30.into()),
        ("/v1/rounds.csv?sender=alice", "/code", "INVALID_ARGUMENT".into()),
    ] {
        let body: Value = scorer.get(path).await.json().await.unwrap();
        assert_eq!(body.pointer(pointer), Some(&expected), "{path}: {body}");
    }
}

#[tokio::test]
async fn while_the_services_thread_hangs_requests_are_answered_but_the_liveness_probe_is_not() {
    let mut ledger = Ledger::new();
    ledger.rounds(3);
    let mut scorer = Running::on(&mut ledger).await;
    scorer.settle().await;
    // The service runs on this test's one thread, which these calls block.
    let ask = |path: &str, seconds| {
        let mut socket = TcpStream::connect(scorer.url.trim_start_matches("http://")).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(seconds))).unwrap();
        write!(socket, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        std::io::read_to_string(socket)
    };
    assert!(ask("/v1/round?round_id=r1", 60).unwrap().contains("ROUND_STATE_NO"));
    assert_eq!(ask("/healthz", 1).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    assert_eq!(scorer.get("/healthz").await.text().await.unwrap(), "ok\n");
}

#[tokio::test]
async fn the_download_is_the_export_under_the_lists_filters() {
    let mut ledger = Ledger::new();
    ledger.rounds(300);
    ledger.call("pending", 7, |_| {});
    let scorer = Running::on(&mut ledger).await;
    let mut exported = Vec::new();
    export_csv(
        &ledger.store,
        false,
        false,
        rimba_rounds_csv::directory(None).unwrap().into(),
        &mut exported,
        |_, _| {},
    )
    .await
    .unwrap();
    let response = scorer.get("/v1/rounds.csv").await;
    assert_eq!(response.headers()["content-type"], "text/csv; charset=utf-8");
    assert_eq!(response.bytes().await.unwrap(), exported);
    let filtered = scorer.get("/v1/rounds.csv?coin_type=USDC&state=ROUND_STATE_NO").await.bytes().await.unwrap();
    assert_eq!(rimba_rounds_csv::read(&filtered).unwrap().len(), 25);
}

#[tokio::test]
async fn the_event_stream_resolves_a_call_that_was_open_at_the_start() {
    let mut ledger = Ledger::new();
    ledger.call("old", 1, |_| {});
    let scorer = Running::on(&mut ledger).await;
    let mut events = scorer.get("/v1/calls").await;
    ledger.call("new", 2, |_| {});
    ledger.resolve("old", Answer::Yes, MINUTE);
    ledger.flush().await;
    let mut text = String::new();
    while !(text.contains("event: resolution") && text.ends_with("\n\n")) {
        text += std::str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap();
    }
    let sent: Vec<&str> = text.split_terminator("\n\n").filter(|event| !event.contains("event: heartbeat")).collect();
    let [call, resolution] = sent[..] else { panic!("{text}") };
    assert!(call.contains(r#""roundId":"new""#) && resolution.contains(r#""roundId":"old""#), "{text}");
    assert!(resolution.contains(&format!("id: {}", ledger.head)) && resolution.contains(r#""replayed":false"#));
}
