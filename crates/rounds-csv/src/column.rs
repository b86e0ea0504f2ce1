//! The columns that are read, and where a header puts them.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, LazyLock},
};

use csv::StringRecord;
use rimba_core::{
    forecast::Forecaster,
    rounds::{Chance, Outlook, entrant},
};

use crate::{Error, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    ResolvedAt,
    WrittenAt,
    Routine,
    GapWithin,
    UsdValue,
    PayeeAmounts,
    PWalletRate,
    Flood,
    Threshold,
    PayeeHub,
    Address,
    Name,
    Kind,
    /// One of a chance's columns.
    Chance(Chance, Of),
}

/// What a column gives of a chance of the outlook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Of {
    Forecast(Forecaster),
    Outcome,
}

const PLAIN: [(Column, &str); 34] = [
    (Column::RoundId, "round_id"),
    (Column::CreatedAt, "created_at"),
    (Column::Stream, "network_source"),
    (Column::Memory, "memory_source"),
    (Column::Checkpoint, "checkpoint_seq"),
    (Column::Sender, "sender"),
    (Column::Recipient, "recipient"),
    (Column::CoinType, "coin_type"),
    (Column::Amount, "amount_raw"),
    (Column::Species, "species_sentence"),
    (Column::SeenBefore, "sender_seen_before"),
    (Column::Horizon, "horizon_min"),
    (Column::MoveRule, "move_rule"),
    (Column::PMemory, "p_memory"),
    (Column::Call, "call"),
    (Column::PBase, "p_base"),
    (Column::PFrequency, "p_freq"),
    (Column::ResolvingCheckpoint, "resolving_checkpoint_seq"),
    (Column::Outcome, "outcome"),
    (Column::Digest, "tx_digest"),
    (Column::PBlend, "p_blend"),
    (Column::Late, "late"),
    (Column::ResolvingStream, "resolving_source"),
    (Column::Origin, "origin"),
    (Column::ResolvedAt, "resolved_at"),
    (Column::WrittenAt, "written_at"),
    (Column::Routine, "routine"),
    (Column::GapWithin, "gap_within_min"),
    (Column::UsdValue, "usd_value"),
    (Column::PayeeAmounts, "payee_amounts_raw"),
    (Column::PWalletRate, "p_wallet_rate"),
    (Column::Flood, "flood"),
    (Column::Threshold, "threshold_raw"),
    (Column::PayeeHub, "payee_hub"),
];

const OF_NAMES: [(Column, &str); 3] = [(Column::Address, "address"), (Column::Name, "name"), (Column::Kind, "kind")];

/// What a file lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Rounds,
    Names,
}

impl Layout {
    /// The columns that every such file has.
    pub(crate) fn required(self) -> &'static [(Column, &'static str)] {
        match self {
            Self::Rounds => &PLAIN[..19],
            Self::Names => &OF_NAMES,
        }
    }

    pub(crate) fn header(self) -> &'static str {
        match self {
            Self::Rounds => "a rounds CSV has a header row, with columns such as round_id, sender and outcome",
            Self::Names => "a names CSV has a header row, with the columns address, name and kind",
        }
    }

    fn find(self, heading: &str) -> Option<Column> {
        let heading = letters(text::trim(heading));
        match self {
            Self::Rounds => ALL.iter().find(|(_, name)| *name == heading).map(|(column, _)| *column),
            Self::Names => OF_NAMES.iter().find(|(_, name)| *name == heading).map(|(column, _)| *column),
        }
    }

    /// How many different columns a row names.
    pub(crate) fn named(self, record: &StringRecord) -> usize {
        record.iter().filter_map(|heading| self.find(heading)).collect::<HashSet<_>>().len()
    }
}

/// The most columns of a user's own forecasts, and the most characters in the name of one.
const MOST_OWN: usize = 64;

/// The outlook's columns.
pub fn of_outlook() -> impl Iterator<Item = (Chance, Of)> {
    let kinds = Outlook::FORECASTERS.map(Of::Forecast).into_iter().chain([Of::Outcome]);
    kinds.flat_map(|of| Chance::OUTLOOK.map(|chance| (chance, of)))
}

/// Every column, with the letters of its name.
static ALL: LazyLock<Vec<(Column, String)>> = LazyLock::new(|| {
    let columns =
        PLAIN.map(|(column, _)| column).into_iter().chain(of_outlook().map(|(chance, of)| Column::Chance(chance, of)));
    columns.map(|column| (column, letters(&column.name()))).collect()
});

impl Column {
    pub fn name(self) -> String {
        let Self::Chance(chance, of) = self else {
            return PLAIN.iter().chain(&OF_NAMES).find(|(known, _)| *known == self).map_or("", |(_, name)| name).into();
        };
        let prefix = match of {
            Of::Forecast(Forecaster::BaseRate) => "base",
            Of::Forecast(Forecaster::Frequency) => "freq",
            Of::Forecast(Forecaster::WalletRate) => "wallet",
            Of::Forecast(_) => "p",
            Of::Outcome => "outcome",
        };
        format!("{prefix}_{}", chance.column())
    }
}

fn letters(name: &str) -> String {
    name.replace(['_', '-', ' ', '\u{a0}'], "").to_ascii_lowercase()
}

pub struct Header {
    positions: HashMap<Column, usize>,
    row: u64,
    /// Cells up to the last one with a heading.
    headed: usize,
    record: StringRecord,
}

impl Header {
    pub fn new(layout: Layout, row: u64, record: StringRecord) -> Result<Self, Error> {
        let mut positions = HashMap::new();
        let mut headed = 0;
        for (position, heading) in record.iter().enumerate().filter(|(_, heading)| !text::trim(heading).is_empty()) {
            headed = position + 1;
            let Some(column) = layout.find(heading) else { continue };
            if let Some(earlier) = positions.insert(column, position) {
                let (name, first) = (column.name(), earlier + 1);
                let problem = format!("columns {first} and {headed} are both named {name}: remove or rename one");
                return Err(Error::Row { row, problem });
            }
        }
        let missing: Vec<&str> = layout
            .required()
            .iter()
            .filter(|(column, _)| !positions.contains_key(column))
            .map(|(_, name)| *name)
            .collect();
        if !missing.is_empty() {
            let problem = format!("the header lacks {}: restore it from the original file", missing.join(", "));
            return Err(Error::Row { row, problem });
        }
        Ok(Self { positions, row, headed, record })
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.positions.get(&column).copied()
    }

    /// The other `p_*` columns: each one's position, and the name of its forecaster.
    pub fn own_forecasters(&self) -> Result<Vec<(usize, Arc<str>)>, Error> {
        let mut own: Vec<(usize, Arc<str>)> = Vec::new();
        for (position, heading) in
            self.record.iter().map(text::trim).enumerate().filter(|(_, heading)| Layout::Rounds.find(heading).is_none())
        {
            let Some(name) = heading.strip_prefix(['p', 'P']).and_then(|rest| rest.strip_prefix(['_', '-', ' ']))
            else {
                continue;
            };
            // `p_base_rate` keeps its prefix, so as not to pass for RIMBA's forecaster.
            let name = if entrant::check_name(name).is_ok() { name } else { heading };
            let name: Arc<str> = name.chars().take(MOST_OWN).flat_map(char::escape_debug).collect::<String>().into();
            let problem = match own.iter().find(|(_, earlier)| *earlier == name) {
                Some((earlier, _)) => format!(
                    "columns {} and {} are both named p_{name}: remove or rename one",
                    earlier + 1,
                    position + 1
                ),
                None if own.len() == MOST_OWN => format!("it has more than the limit of {MOST_OWN} other p_ columns"),
                None => {
                    own.push((position, name));
                    continue;
                }
            };
            return Err(Error::Row { row: self.row, problem });
        }
        Ok(own)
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
                 not a row of the table: restore it or delete it"
            )
        } else if record.iter().skip(self.record.len()).any(|cell| !text::trim(cell).is_empty()) {
            format!("it has {cells} cells and the header {headed}: put quotes around a cell that holds the separator")
        } else {
            return Ok(());
        };
        Err(Error::Row { row, problem })
    }
}
