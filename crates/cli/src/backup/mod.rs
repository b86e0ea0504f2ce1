//! `rimba export` and `rimba import`, the JSON lines between them, and `rimba restore`.

mod export;
mod import;
mod restore;

use serde::{Deserialize, Serialize};

pub use self::{export::Export, import::Import, restore::Restore};

const FORMAT: u32 = 1;
/// The keys that are not a cache. Without the meter, a moved store would spend its credits again.
const KEYS: [&str; 1] = [rimba_streams::CREDITS];

/// An export is a header, the sightings, the ledger, the keys and an end. Bytes are in base64.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    RimbaExport {
        format: u32,
    },
    Sightings {
        cursor: String,
        entry: String,
    },
    Rounds {
        cursor: String,
        entry: String,
    },
    Key {
        name: String,
        value: String,
    },
    /// The two streams' last cursors. A file without it was cut short.
    End {
        sightings: String,
        rounds: String,
    },
}
