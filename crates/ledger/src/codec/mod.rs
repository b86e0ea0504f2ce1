//! The stored form of both streams' entries, which `proto/rimba/v1/streams.proto` documents.

mod call;
mod input;
mod parts;
mod record;
pub mod shared;
pub mod starter;

#[allow(clippy::all, reason = "generated")]
mod pb {
    include!(concat!(env!("OUT_DIR"), "/stored.rs"));
}

use bytes::Bytes;
use prost::Message;
use rimba_core::{
    chain::{Input, Tip},
    rounds::Record,
};
use rimba_streams::{Entry, Error, Position, Stream};
use serde::{Deserialize, Serialize};

use self::parts::{Decoded, need};

/// Raise it only for a change that an older release must not read past.
pub const FORMAT: u32 = 2;

/// An entry of `rimba:sightings`.
#[derive(Clone, Debug, PartialEq)]
pub struct InputEntry {
    pub input: Input,
    /// Empty unless it was traced.
    pub traceparent: String,
}

/// An entry of `rimba:rounds`.
#[derive(Clone, Debug, PartialEq)]
pub struct LedgerEntry {
    pub record: Record,
    pub progress: Progress,
    /// That of the bot's request that this answers, or 0.
    pub ticket: u64,
    pub traceparent: String,
}

/// The last input that the naturalist has finished with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub input: Position,
    /// The newest finished checkpoint. `None` before the first, and just after a gap.
    pub tip: Option<Tip>,
}

impl InputEntry {
    pub fn encode(&self) -> Bytes {
        let input = Some(input::encode(&self.input));
        pb::SightingsEntry { format: FORMAT, traceparent: self.traceparent.clone(), input }.encode_to_vec().into()
    }

    pub fn decode(entry: &Entry) -> Result<Self, Error> {
        decode(Stream::Sightings, entry, |stored: pb::SightingsEntry| {
            check_format(stored.format)?;
            Ok(Self { input: input::decode(need(stored.input, "input")?)?, traceparent: stored.traceparent })
        })
    }
}

impl LedgerEntry {
    /// An entry that answers no request and belongs to no trace.
    pub fn new(record: Record, progress: Progress) -> Self {
        Self { record, progress, ticket: 0, traceparent: String::new() }
    }

    pub fn encode(&self) -> Bytes {
        let Progress { input, tip } = self.progress;
        let stored = pb::RoundsEntry {
            format: FORMAT,
            traceparent: self.traceparent.clone(),
            progress: Some(pb::Progress {
                index: input.index,
                hash: input.hash.to_vec(),
                tip: tip.map(parts::encode_tip),
            }),
            ticket: self.ticket,
            record: Some(record::encode(&self.record)),
        };
        stored.encode_to_vec().into()
    }

    pub fn decode(entry: &Entry) -> Result<Self, Error> {
        decode(Stream::Rounds, entry, |stored: pb::RoundsEntry| {
            check_format(stored.format)?;
            let pb::Progress { index, hash, tip } = need(stored.progress, "progress")?;
            let input = Position { index, hash: need(hash.try_into().ok(), "progress hash")? };
            Ok(Self {
                record: record::decode(need(stored.record, "record")?)?,
                progress: Progress { input, tip: tip.map(parts::decode_tip).transpose()? },
                ticket: stored.ticket,
                traceparent: stored.traceparent,
            })
        })
    }

    pub fn decode_all(entries: &[Entry]) -> Result<Vec<(Position, Self)>, Error> {
        entries.iter().map(|entry| Ok((entry.position, Self::decode(entry)?))).collect()
    }
}

fn decode<M: Message + Default, T>(
    stream: Stream,
    entry: &Entry,
    convert: impl FnOnce(M) -> Decoded<T>,
) -> Result<T, Error> {
    let decoded = M::decode(&entry.payload[..]).map_err(Into::into).and_then(convert);
    decoded.map_err(|cause| Error::Damaged { stream, index: entry.position.index, cause: cause.to_string() })
}

fn check_format(format: u32) -> Decoded<()> {
    match format {
        0 => Err("it has no format version".into()),
        1..=FORMAT => Ok(()),
        _ => Err(format!("it has format {format}, and this release reads format {FORMAT}. Upgrade RIMBA").into()),
    }
}
