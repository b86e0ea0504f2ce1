//! The columns that are read, and where a header puts them.

use csv::StringRecord;

use crate::{Error, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    RoundId,
    CreatedAt,
    Stream,
    Memory,
    Checkpoint,
    Sender,
    Recipient,
    CoinType,
    Amount,
    Species,
    SeenBefore,
    Horizon,
    MoveRule,
    PMemory,
    Call,
    PBase,
    PFrequency,
    ResolvingCheckpoint,
    Outcome,
    Digest,
    PBlend,
    Late,
    ResolvingStream,
    Origin,
}

/// In the order of [`Column`].
const NAMES: [&str; Column::Origin as usize + 1] = [
    "round_id",
    "created_at",
    "network_source",
    "memory_source",
    "checkpoint_seq",
    "sender",
    "recipient",
    "coin_type",
    "amount_raw",
    "species_sentence",
    "sender_seen_before",
    "horizon_min",
    "move_rule",
    "p_memory",
    "call",
    "p_base",
    "p_freq",
    "resolving_checkpoint_seq",
    "outcome",
    "tx_digest",
    "p_blend",
    "late",
    "resolving_source",
    "origin",
];

/// Every file has the columns before this one.
const FIRST_OPTIONAL: usize = Column::Digest as usize;

impl Column {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

fn find(heading: &str) -> Option<usize> {
    let letters = |name: &str| name.replace(['_', '-', ' ', '\u{a0}'], "").to_ascii_lowercase();
    let heading = letters(text::trim(heading));
    NAMES.iter().position(|name| letters(name) == heading)
}

/// How many different columns a row names.
pub fn named(record: &StringRecord) -> usize {
    record.iter().filter_map(find).fold(0u32, |seen, column| seen | 1 << column).count_ones() as usize
}

pub struct Header {
    positions: [Option<usize>; NAMES.len()],
    /// Cells up to the last one with a heading.
    headed: usize,
    record: StringRecord,
}

impl Header {
    pub fn new(row: u64, record: StringRecord) -> Result<Self, Error> {
        let mut positions = [None; NAMES.len()];
        let mut headed = 0;
        for (position, heading) in record.iter().enumerate().filter(|(_, heading)| !text::trim(heading).is_empty()) {
            headed = position + 1;
            let Some(column) = find(heading) else { continue };
            if let Some(earlier) = positions[column].replace(position) {
                let (name, first) = (NAMES[column], earlier + 1);
                let problem = format!("columns {first} and {headed} are both named {name}: remove or rename one");
                return Err(Error::Row { row, problem });
            }
        }
        let missing: Vec<&str> =
            (0..FIRST_OPTIONAL).filter(|column| positions[*column].is_none()).map(|column| NAMES[column]).collect();
        if !missing.is_empty() {
            let problem = format!("the header lacks {}: restore it from the original file", missing.join(", "));
            return Err(Error::Row { row, problem });
        }
        Ok(Self { positions, headed, record })
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.positions[column as usize]
    }

    /// Joining two files leaves the second one's header among the rows.
    pub fn is_repeated_by(&self, record: &StringRecord) -> bool {
        record.iter().map(text::trim).eq(self.record.iter().map(text::trim))
    }

    pub fn check_width(&self, row: u64, record: &StringRecord) -> Result<(), Error> {
        let (cells, headed) = (record.len(), self.headed);
        let problem = if cells < headed {
            format!(
                "it has {cells} of the header's {headed} cells, so it is cut short, has an unclosed quote or is \
                 not a round: restore it or delete it"
            )
        } else if record.iter().skip(self.record.len()).any(|cell| !text::trim(cell).is_empty()) {
            format!("it has {cells} cells and the header {headed}: put quotes around a cell that holds the separator")
        } else {
            return Ok(());
        };
        Err(Error::Row { row, problem })
    }
}
