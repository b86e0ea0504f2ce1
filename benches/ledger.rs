//! Writes a long ledger quickly.

use rimba_core::{
    SECOND,
    chain::{Input, Tip},
    offline::Runner,
    rounds::{ChainId, Opened, Record, Source},
    rules::Rules,
};
use rimba_ledger::{InputEntry, LedgerEntry, Progress, snapshot};
use rimba_streams::{Appended, Position, Store, Stream};

use crate::traffic::{CHAIN_ID, ROUND_EVERY, Traffic};

/// A longer ledger gets no snapshot, so that reading it whole is measured.
const SNAPSHOT_UP_TO: u64 = 100_000;

/// Writes the ledger that the naturalist would, by its own code, but with no model fitted on the
/// way: that would take minutes, and changes no entry's size. Returns the traffic, to go on with.
pub async fn write(store: &Store, rounds: u64) -> Traffic {
    let (mut traffic, mut runner, mut head) = (Traffic::new(), Runner::new(Rules::default()), Position::START);
    runner.models = None;
    runner.write(Record::Opened(Opened { chain_id: ChainId(CHAIN_ID.into()), nonce: 1, thresholds: 0, starter: None }));
    for round in 1..=rounds {
        let checkpoint = traffic.round(ROUND_EVERY);
        runner.recent.take_in(&checkpoint);
        runner.recent.advance_to(checkpoint.time);
        runner.run(&checkpoint);
        if runner.written.len() >= 1_000 || round == rounds {
            let tip = Tip { checkpoint: 400_000_000, time: 1_700_000_000_000, source: Source::Simulated };
            let progress = Progress { input: Position::START, tip: Some(tip) };
            let batch = runner.written.drain(..).map(|record| LedgerEntry::new(record, progress).encode()).collect();
            head = append(store, Stream::Rounds, head, batch).await;
        }
    }
    let naturalist = runner.naturalist;
    let last = traffic.quiet(SECOND);
    let tip = Some(last.tip());
    let input = append(
        store,
        Stream::Sightings,
        Position::START,
        vec![InputEntry { input: Input::Checkpoint(last), traceparent: String::new() }.encode()],
    )
    .await;
    let progress = Progress { input, tip };
    head = append(store, Stream::Rounds, head, vec![LedgerEntry::new(Record::Mark, progress).encode()]).await;
    if rounds <= SNAPSHOT_UP_TO {
        let (spool, encoded) = snapshot::Spool::open();
        spool.encode(&(&naturalist, progress)).unwrap();
        rimba_naturalist::snapshots(store, naturalist.rules()).save(head, encoded).await.unwrap();
    }
    traffic
}

async fn append(store: &Store, stream: Stream, after: Position, payloads: Vec<bytes::Bytes>) -> Position {
    match store.append(stream, after, payloads).await.unwrap() {
        Appended::Written(head) => head,
        conflict => panic!("the store is not empty: {conflict:?}"),
    }
}
