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
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::{Error, text};

/// Each is named as its heading is. Every rounds CSV has those before `TxDigest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Column {
    RoundId,
    CreatedAt,
    NetworkSource,
    MemorySource,
    CheckpointSeq,
    Sender,
    Recipient,
    CoinType,
    AmountRaw,
    SpeciesSentence,
    SenderSeenBefore,
    HorizonMin,
    MoveRule,
    PMemory,
    Call,
    PBase,
    PFreq,
    ResolvingCheckpointSeq,
    Outcome,
    TxDigest,
    PBlend,
    Late,
    ResolvingSource,
    Origin,
    ResolvedAt,
    WrittenAt,
    Routine,
    GapWithinMin,
    UsdValue,
    PayeeAmountsRaw,
    PWalletRate,
    Flood,
    ThresholdRaw,
    LedToFlood,
    PayeeHub,
    Address,
    Name,
    Kind,
    /// One of a chance's columns.
    #[strum(disabled)]
    Chance(Chance, Of),
}

/// What a column gives of a chance of the outlook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Of {
    Forecast(Forecaster),
    Outcome,
}

const OF_NAMES: [Column; 3] = [Column::Address, Column::Name, Column::Kind];

/// What a file lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Rounds,
    Names,
}

impl Layout {
    /// The columns that every such file has.
    fn required(self) -> Vec<Column> {
        match self {
            Self::Rounds => Column::iter().take_while(|column| *column != Column::TxDigest).collect(),
            Self::Names => OF_NAMES.into(),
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
            Self::Rounds => OF_ROUNDS.iter().find(|(_, name)| *name == heading).map(|(column, _)| *column),
            Self::Names => OF_NAMES.into_iter().find(|column| <&str>::from(column) == heading),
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

/// Every column of a rounds CSV, with the letters of its name.
static OF_ROUNDS: LazyLock<Vec<(Column, String)>> = LazyLock::new(|| {
    let plain = Column::iter().filter(|column| !OF_NAMES.contains(column));
    let chances = of_outlook().map(|(chance, of)| Column::Chance(chance, of));
    plain.chain(chances).map(|column| (column, letters(&column.name()))).collect()
});

impl Column {
    pub fn name(self) -> String {
        let Self::Chance(chance, of) = self else {
            return <&str>::from(self).into();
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
        let is_absent = |column: &Column| !positions.contains_key(column);
        let missing: Vec<String> = layout.required().into_iter().filter(is_absent).map(Column::name).collect();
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
