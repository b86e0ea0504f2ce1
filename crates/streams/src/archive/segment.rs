//! A run of entries as one object.
//!
//! It is a gzip file of [`MAGIC`], the first entry's number as 8 bytes, and then for each entry its
//! 32-byte hash, its payload's length as 4 bytes, and its payload. Numbers are big-endian.

use std::io::{self, Read, Write};

use bytes::{Buf, Bytes};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::{Entry, Position};

const MAGIC: &[u8] = b"rimba segment 1\n";
/// Far above what is written. It stops a damaged file from filling the memory.
const MOST_BYTES: u64 = 256 << 20;

pub(super) fn encode(entries: &[Entry]) -> io::Result<Vec<u8>> {
    let mut out = io::BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    out.write_all(MAGIC)?;
    out.write_all(&entries.first().map_or(0, |entry| entry.position.index).to_be_bytes())?;
    for Entry { position, payload } in entries {
        out.write_all(&position.hash)?;
        out.write_all(&(payload.len() as u32).to_be_bytes())?;
        out.write_all(payload)?;
    }
    out.into_inner()?.finish()
}

/// Room for a file's contents, whose size a gzip file ends with.
pub(super) fn buffer(file: &[u8]) -> Vec<u8> {
    let size = file.last_chunk().map_or(0, |size| u32::from_le_bytes(*size));
    Vec::with_capacity(MOST_BYTES.min(size.into()) as usize)
}

/// Gives at least one entry, each of which follows from the one before. Their payloads are parts of `plain`.
pub(super) fn decode(file: &[u8], mut plain: Vec<u8>) -> io::Result<Vec<Entry>> {
    GzDecoder::new(file).take(MOST_BYTES).read_to_end(&mut plain)?;
    let mut rest = Bytes::from(plain);
    if take(&mut rest, MAGIC.len())? != MAGIC {
        return Err(io::Error::other("it does not start as a segment does"));
    }
    let first = rest.try_get_u64()?;
    let (mut entries, mut previous) = (Vec::new(), (first == 1).then_some(Position::START));
    for index in first..u64::MAX {
        let mut position = Position { index, ..Position::START };
        rest.try_copy_to_slice(&mut position.hash)?;
        let length = rest.try_get_u32()?;
        let payload = take(&mut rest, length as usize)?;
        if previous.replace(position).is_some_and(|previous| previous.next(&payload) != position) {
            return Err(io::Error::other(format!(
                "the hash of entry {index} does not follow from the entry before it"
            )));
        }
        entries.push(Entry { position, payload });
        if rest.is_empty() {
            break;
        }
    }
    if entries.is_empty() { Err(io::Error::other("it has no entry")) } else { Ok(entries) }
}

fn take(rest: &mut Bytes, length: usize) -> io::Result<Bytes> {
    (length <= rest.len()).then(|| rest.split_to(length)).ok_or_else(|| io::Error::other("it is cut short"))
}
