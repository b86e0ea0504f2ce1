//! Reads single things from the store, for callers that hold only an index.

use std::sync::Arc;

use rimba_core::{
    chain::{History, Input, Tip},
    rounds::{Call, ChainId, Record, Round},
};
use rimba_streams::{Error, Position, Store, Stream};

use crate::{InputEntry, LedgerEntry};

/// The ledger's records with these entry numbers.
pub async fn records(store: &Store, indexes: &[u64]) -> Result<Vec<Record>, Error> {
    let entries = store.pick(Stream::Rounds, indexes).await?;
    let decode =
        |(entry, index): (Option<_>, &u64)| Ok(LedgerEntry::decode(&entry.ok_or_else(|| lost(*index))?)?.record);
    entries.into_iter().zip(indexes).map(decode).collect()
}

/// The calls with these entry numbers.
pub async fn calls(store: &Store, indexes: &[u64]) -> Result<Vec<Arc<Call>>, Error> {
    let call = |(record, index): (Record, &u64)| match record {
        Record::Call(call) => Ok(call),
        _ => Err(lost(*index)),
    };
    records(store, indexes).await?.into_iter().zip(indexes).map(call).collect()
}

/// Whole rounds, each from the entry numbers of its call and its outcome.
pub async fn rounds(store: &Store, places: &[(u64, Option<u64>)]) -> Result<Vec<Round>, Error> {
    let indexes: Vec<u64> = places.iter().flat_map(|(call, outcome)| std::iter::once(*call).chain(*outcome)).collect();
    let mut records = records(store, &indexes).await?.into_iter();
    let round = |&(entry, resolved): &(u64, Option<u64>)| match (records.next(), resolved.and_then(|_| records.next()))
    {
        (Some(Record::Call(call)), None) => Ok(Round::new(call, None)),
        (Some(Record::Call(call)), Some(Record::Outcome(outcome))) if outcome.call_entry == entry => {
            Ok(Round::new(call, Some(outcome)))
        }
        _ => Err(lost(entry)),
    };
    places.iter().map(round).collect()
}

/// An index that points at the wrong thing was built before the store lost its tail.
fn lost(index: u64) -> Error {
    Error::Diverged { stream: Stream::Rounds, position: Position { index, ..Position::START } }
}

/// How the sightings stream ends.
#[derive(Clone, Debug, Default)]
pub struct InputTail {
    pub head: Position,
    /// The chain, and the last checkpoint that was written or declared lost.
    pub last: Option<(ChainId, u64)>,
    /// The newest checkpoint written.
    pub tip: Option<Tip>,
    /// The stretch of history that this checkpoint is part of, if any.
    pub history: Option<History>,
}

/// Reads back from the end of the sightings stream, past bots' requests and gaps, to a checkpoint.
pub async fn input_tail(store: &Store) -> Result<InputTail, Error> {
    const PAGE: u64 = 256;
    let mut entries: Vec<_> = store.last(Stream::Sightings).await?.into_iter().collect();
    let mut tail =
        InputTail { head: entries.last().map_or(Position::START, |entry| entry.position), ..InputTail::default() };
    while let Some(oldest) = entries.first().map(|entry| entry.position.index) {
        for entry in entries.iter().rev() {
            match InputEntry::decode(entry)?.input {
                Input::Checkpoint(checkpoint) => {
                    (tail.tip, tail.history) = (Some(checkpoint.tip()), checkpoint.history);
                    tail.last.get_or_insert((checkpoint.chain_id, checkpoint.number));
                    return Ok(tail);
                }
                Input::Gap(gap) => _ = tail.last.get_or_insert((gap.chain_id, gap.last)),
                Input::Request(_) => {}
            }
        }
        entries = store.read(Stream::Sightings, oldest.saturating_sub(PAGE + 1), PAGE as usize).await?;
        entries.retain(|entry| entry.position.index < oldest);
    }
    Ok(tail)
}

/// The chain that the store is about, if it holds anything yet.
pub async fn chain_id(store: &Store) -> Result<Option<ChainId>, Error> {
    let first = store.read(Stream::Rounds, 0, 1).await?.first().map(LedgerEntry::decode).transpose()?;
    match first.map(|entry| entry.record) {
        Some(Record::Opened(opened)) => Ok(Some(opened.chain_id)),
        _ => Ok(input_tail(store).await?.last.map(|(chain_id, _)| chain_id)),
    }
}

/// Fails if a newer release wrote either stream. Call it before writing anything.
pub async fn check_format(store: &Store) -> Result<(), Error> {
    store.last(Stream::Rounds).await?.as_ref().map(LedgerEntry::decode).transpose()?;
    store.last(Stream::Sightings).await?.as_ref().map(InputEntry::decode).transpose()?;
    Ok(())
}
