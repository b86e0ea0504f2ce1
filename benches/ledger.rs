//! Writes a long ledger quickly.

use std::sync::Arc;

use rimba_core::{
    SECOND,
    input::Input,
    labels::{ChainId, Source},
    naturalist::{Ask, Naturalist},
    record::{Opened, Record},
    rules::Rules,
    trail::Trail,
};
use rimba_ledger::{InputEntry, LedgerEntry, Progress, snapshot};
use rimba_streams::{Appended, Position, Store, Stream};

use crate::traffic::{CHAIN_ID, ROUND_EVERY, Traffic};

/// A longer ledger gets no snapshot, so that reading it whole is measured.
const SNAPSHOT_UP_TO: u64 = 100_000;

/// Writes the ledger that the naturalist would, by its own code, but with no model fitted on the
/// way: that would take minutes, and changes no entry's size. Returns the traffic, to go on with.
pub async fn write(store: &Store, rounds: u64) -> Traffic {
    let (mut traffic, mut naturalist, mut trail) =
        (Traffic::new(), Naturalist::new(Rules::default()), Trail::default());
    let (mut head, mut batch) = (Position::START, Vec::new());
    let write = |naturalist: &mut Naturalist, batch: &mut Vec<_>, head: Position, record: Record| {
        naturalist.apply(head.index + batch.len() as u64 + 1, &record);
        let tip =
            rimba_core::input::Tip { checkpoint: 400_000_000, time: 1_700_000_000_000, source: Source::Simulated };
        batch.push(LedgerEntry::new(record, Progress { input: Position::START, tip: Some(tip) }).encode());
    };
    write(&mut naturalist, &mut batch, head, Record::Opened(Opened { chain_id: ChainId(CHAIN_ID.into()), nonce: 1 }));
    for round in 1..=rounds {
        let checkpoint = traffic.round(ROUND_EVERY);
        trail.observe(checkpoint.number, checkpoint.time, checkpoint.transfers());
        trail.advance_to(checkpoint.time);
        for outcome in naturalist.resolver().settle(&checkpoint) {
            write(&mut naturalist, &mut batch, head, Record::Outcome(outcome));
        }
        for note in naturalist.notes_due(checkpoint.time) {
            write(&mut naturalist, &mut batch, head, note);
        }
        for sighting in checkpoint.sightings {
            let ask = Ask::sighted(sighting, checkpoint.source);
            let call = Record::Call(Arc::new(naturalist.call(ask, &trail, None)));
            write(&mut naturalist, &mut batch, head, call);
        }
        if batch.len() >= 1_000 || round == rounds {
            head = append(store, Stream::Rounds, head, std::mem::take(&mut batch)).await;
        }
    }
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
        let encoded = snapshot::encode(&(&naturalist, progress)).unwrap();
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
