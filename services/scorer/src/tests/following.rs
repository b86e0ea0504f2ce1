use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use opentelemetry::trace::TracerProvider;
use parking_lot::Mutex;
use rimba_api::v1 as pb;
use rimba_core::{
    MINUTE,
    chain::{Checkpoint, Input},
    rounds::{Answer, ChainId, Record, Source},
};
use rimba_ledger::{InputEntry, LedgerEntry, snapshot::Snapshots};
use rimba_streams::{Position, Store, Stream};
use tracing_subscriber::layer::SubscriberExt;

use super::{Ledger, Running, context, until};
use crate::{
    cache::Cache,
    filter::Filter,
    replica::Replica,
    state::{Fold, SNAPSHOT_LAYOUT, Saved},
};

/// Changes the embedded store behind the scorer's back.
fn alter(folder: &tempfile::TempDir, statement: &str) {
    rusqlite::Connection::open(folder.path().join("rimba.sqlite")).unwrap().execute_batch(statement).unwrap();
}

#[tokio::test]
async fn new_rounds_reach_the_scorecard_and_the_newest_checkpoint_its_status() {
    let mut ledger = Ledger::new();
    let mut scorer = Running::on(&mut ledger).await;
    let empty = scorer.scorecard(Default::default()).await;
    assert!(empty.rows.is_empty() && !empty.headline.unwrap().empty_reason.is_empty());
    ledger.rounds(4);
    ledger.flush().await;
    scorer.settle().await;
    assert_eq!(scorer.scorecard(Default::default()).await.counts.unwrap().scored, 4);

    let input =
        Input::Checkpoint(Checkpoint::empty(ChainId(ChainId::MAINNET.into()), 9_000, ledger.tip.time, Source::Tatum));
    let entry = InputEntry { input, traceparent: String::new() }.encode();
    _ = ledger.store.append(Stream::Sightings, Position::START, vec![entry]).await.unwrap();
    until(async || (scorer.settle().await.chain?.checkpoint == 9_000).then_some(())).await;
}

#[tokio::test]
async fn a_lost_tail_is_forgotten() {
    let folder = tempfile::tempdir().unwrap();
    let mut ledger = Ledger::on(Store::embedded(folder.path()).unwrap());
    ledger.rounds(3);
    let kept = ledger.head.index;
    ledger.round("lost", 1, Answer::Yes, |_| {});
    let mut scorer = Running::on(&mut ledger).await;
    assert_eq!(scorer.scorecard(Default::default()).await.counts.unwrap().scored, 4);
    alter(&folder, &format!("DELETE FROM rounds WHERE n > {kept}"));
    assert_eq!(scorer.settle().await.rounds, 3);
    assert_eq!(scorer.scorecard(Default::default()).await.counts.unwrap().scored, 3);
    let status = scorer.grpc.get_round(pb::GetRoundRequest { round_id: "lost".into() }).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::NotFound);
}

#[tokio::test]
async fn it_waits_while_the_store_is_away() {
    let folder = tempfile::tempdir().unwrap();
    let mut ledger = Ledger::on(Store::embedded(folder.path()).unwrap());
    ledger.rounds(3);
    ledger.flush().await;
    alter(&folder, "ALTER TABLE rounds RENAME TO away");
    let mut scorer = Running::start(context(&ledger.store, "")).await;
    let status = scorer.grpc.get_scorecard(pb::GetScorecardRequest::default()).await.unwrap_err();
    assert!(
        status.code() == tonic::Code::Unavailable && status.message().contains("waiting for the store"),
        "{status}"
    );
    alter(&folder, "ALTER TABLE away RENAME TO rounds");
    assert_eq!(scorer.settle().await.rounds, 3);
}

#[tokio::test]
async fn an_entry_that_cannot_be_decoded_stops_it_with_the_entrys_id() {
    let mut ledger = Ledger::new();
    let mut running = Running::on(&mut ledger).await;
    running.settle().await;
    ledger.add_bytes(b"\xff\xff".to_vec());
    let starting = Running::on(&mut ledger).await;
    for scorer in [running, starting] {
        let error = scorer.task.await.unwrap().unwrap_err().to_string();
        assert!(error.starts_with("entry 2-0 of rimba:rounds cannot be read"), "{error}");
    }
}

#[tokio::test]
async fn a_start_from_a_snapshot_skips_the_old_entries_and_answers_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let mut ledger = Ledger::on(Store::embedded(folder.path()).unwrap());
    ledger.rounds(40);
    ledger.call("open", 3, |_| {});
    while !Snapshots::is_due(0, ledger.head.index) {
        ledger.add(Record::Mark);
    }
    let mut first = Running::on(&mut ledger).await;
    let snapshots =
        Snapshots::new(&ledger.store, "scorer", &(SNAPSHOT_LAYOUT, &context(&ledger.store, "").config.rules.coins));
    until(async || snapshots.is_recent(ledger.head.index).await.unwrap().then_some(())).await;
    let roles = first.context.names.now().fingerprint();
    let roles = Snapshots::new(&ledger.store, "roles", &(rimba_runtime::replica::feed::SNAPSHOT_LAYOUT, roles));
    until(async || roles.is_recent(ledger.head.index).await.unwrap().then_some(())).await;
    ledger.resolve("open", Answer::Yes, MINUTE);
    ledger.call("newer", 3, |_| {});
    alter(&folder, "DELETE FROM rounds WHERE n = 10000");
    let mut second = Running::on(&mut ledger).await;
    first.settle().await;
    assert_eq!(second.scorecard(Default::default()).await, first.scorecard(Default::default()).await);
    for path in ["/v1/rounds?sender=0x3", "/v1/rounds?state=ROUND_STATE_PENDING", "/v1/round?round_id=r5", "/v1/notes"]
    {
        let expected = first.get(path).await.error_for_status().unwrap().text().await.unwrap();
        assert_eq!(second.get(path).await.text().await.unwrap(), expected, "{path}");
    }
}

#[tokio::test]
async fn a_pass_is_shared_until_the_rounds_change() {
    let mut ledger = Ledger::new();
    let context = context(&ledger.store, "");
    let replica = Replica::new(&context);
    *replica.fold.write() = Some(Fold::new(Saved::default(), &context.config));
    replica.gate.open();
    let (cache, passes) = (Cache::new(Arc::default()), Arc::new(AtomicU32::new(0)));
    let ask = async |filter| {
        let passes = passes.clone();
        let found = cache.get(&replica, filter, move |_, _| passes.fetch_add(1, Ordering::SeqCst) + 1).await.unwrap();
        (*found.0, found.1.index)
    };
    let apply = |index, record| {
        let entry = LedgerEntry::new(record, Default::default());
        replica.fold.write().as_mut().unwrap().apply(Position { index, ..Position::START }, &entry);
    };
    assert_eq!(tokio::join!(ask(Filter::default()), ask(Filter::default())), ((1, 0), (1, 0)));
    apply(1, Record::Mark);
    assert_eq!(ask(Filter::default()).await, (1, 1));
    assert_eq!(ask(Filter { include_tracked: true, ..Filter::default() }).await, (2, 1));
    apply(2, Record::Call(ledger.call("a", 1, |_| {})));
    assert_eq!(ask(Filter::default()).await, (3, 2));
}

#[derive(Clone, Debug, Default)]
struct Spans(Arc<Mutex<Vec<opentelemetry_sdk::trace::SpanData>>>);

impl opentelemetry_sdk::trace::SpanExporter for Spans {
    async fn export(&self, batch: Vec<opentelemetry_sdk::trace::SpanData>) -> opentelemetry_sdk::error::OTelSdkResult {
        self.0.lock().extend(batch);
        Ok(())
    }
}

#[tokio::test]
async fn a_new_entrys_span_continues_its_trace() {
    let spans = Spans::default();
    let provider = opentelemetry_sdk::trace::SdkTracerProvider::builder().with_simple_exporter(spans.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    let _subscriber = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
    let mut ledger = Ledger::new();
    ledger.traceparent = format!("00-{:032x}-{:016x}-01", 0xabc, 0xdef);
    ledger.call("old", 1, |_| {});
    let mut scorer = Running::on(&mut ledger).await;
    scorer.settle().await;
    ledger.call("new", 1, |_| {});
    ledger.flush().await;
    scorer.settle().await;
    let spans = spans.0.lock();
    let scored = spans.iter().filter(|span| span.name == "score");
    let parents: Vec<_> =
        scored.map(|span| format!("00-{}-{}-01", span.span_context.trace_id(), span.parent_span_id)).collect();
    assert_eq!(parents, [ledger.traceparent]);
}
