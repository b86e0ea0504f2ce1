//! `--wait-for-bot`: a replay that goes on only once a bot has forecast each round.

use std::{collections::HashSet, pin::pin, time::Duration};

use futures::StreamExt;
use rimba_core::rounds::{Record, RoundId};
use rimba_ledger::{LedgerEntry, follow};
use rimba_runtime::Context;
use rimba_sim::node::Node;
use rimba_streams::{Error, Position, Stream};
use tokio::time::{sleep, timeout};

const POLL: Duration = Duration::from_millis(50);

/// `sighted` are the checkpoints with sightings, and `patience` is for each of them.
pub async fn run(
    node: &Node,
    context: &Context,
    sighted: Vec<(u64, Vec<RoundId>)>,
    patience: Duration,
) -> Result<(), Error> {
    tracing::info!("the replay waits for a bot to subscribe");
    while context.metrics.subscribers().get() == 0 {
        sleep(POLL).await;
    }
    // A subscriber is counted just before it takes its place in the ledger.
    sleep(10 * POLL).await;
    let mut ledger = pin!(follow::batches(&context.store, Stream::Rounds, Some(Position::START)));
    // A round that an earlier run on this store has resolved can take no forecast.
    let mut done = HashSet::new();
    for (checkpoint, rounds) in sighted {
        node.release(checkpoint);
        let forecast = async {
            while !rounds.iter().all(|round| done.contains(round))
                && let Some(batch) = ledger.next().await
            {
                for entry in batch? {
                    match LedgerEntry::decode(&entry)?.record {
                        Record::Forecast(forecast) => done.insert(forecast.round_id),
                        Record::Outcome(outcome) => done.insert(outcome.round_id),
                        _ => continue,
                    };
                }
            }
            Ok::<(), Error>(())
        };
        timeout(patience, forecast).await.unwrap_or(Ok(()))?;
    }
    node.release(u64::MAX);
    Ok(())
}
