//! A place in a stream: a number, and a hash chained over every entry up to it. The hash exposes
//! another ledger's cursor, a rewrite, and a store that lost its tail and was refilled.

use std::{fmt, str::FromStr};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Debug)]
#[debug("{self}")]
pub struct Position {
    /// Entries are counted from 1.
    pub index: u64,
    pub hash: [u8; 32],
}

impl Position {
    /// Before the first entry.
    pub const START: Self = Self { index: 0, hash: [0; 32] };

    /// The position of `payload` as the next entry.
    pub fn next(&self, payload: &[u8]) -> Self {
        let hash = Sha256::new().chain_update(self.hash).chain_update(payload).finalize();
        Self { index: self.index + 1, hash: hash.into() }
    }
}

/// The cursor that the API hands out: `0`, or the number, a dash and the hash in hex.
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index {
            0 => f.write_str("0"),
            index => write!(f, "{index}-{}", const_hex::Buffer::<32>::new().format(&self.hash)),
        }
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(cursor: &str) -> Result<Self, Self::Err> {
        let read = |cursor: &str| {
            let (index, hash) = cursor.split_once('-')?;
            let index = index.parse::<i64>().ok().filter(|index| *index > 0)?.unsigned_abs();
            Some(Self { index, hash: const_hex::decode_to_array(hash).ok()? })
        };
        match cursor.trim() {
            "0" => Ok(Self::START),
            cursor => read(cursor).ok_or("is not a cursor: give one that RIMBA sent, or 0 for the start"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: Position,
    pub payload: Bytes,
}

impl Entry {
    /// Whether its hash follows from that position.
    pub fn follows(&self, before: Position) -> bool {
        before.next(&self.payload) == self.position
    }

    /// The payloads as the entries that follow `after`.
    pub fn chain(after: Position, payloads: impl IntoIterator<Item = Bytes>) -> Vec<Self> {
        let link = |position: &mut Position, payload: Bytes| {
            *position = position.next(&payload);
            Some(Self { position: *position, payload })
        };
        payloads.into_iter().scan(after, link).collect()
    }
}
