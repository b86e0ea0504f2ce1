//! A sheet's rows as rounds.

use std::{collections::HashMap, fs::File, io::Read, path::Path};

use csv::StringRecord;
use rimba_core::{
    Invalid,
    chain::{Address, CoinType, Transfer},
    forecast::{Forecast, Forecaster, Forecasts},
    offline::CsvRound,
    rounds::{Answer, Horizon, Labels, Memory, Question, RoundId, Source},
};

use crate::{
    Error, MAX_BYTES, cell,
    column::{Column, Header},
    date::Times,
    sheet::Sheet,
    text,
};

/// How zip archives (xlsx, ods) and Excel's older files begin.
const WORKBOOK_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// Reads a file of at most [`MAX_BYTES`]. A larger one is refused unread.
pub fn read_file(path: impl AsRef<Path>) -> Result<Vec<CsvRound>, Error> {
    let unreadable = |cause| Error::Unreadable { path: path.as_ref().into(), cause };
    let file = File::open(&path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    // A pipe has no size, so the limit holds while reading too.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    read(&bytes)
}

/// The file's sightings, in its order. Tracked rounds are checked and left out, since they are no
/// sightings and must teach no forecaster.
pub fn read(bytes: &[u8]) -> Result<Vec<CsvRound>, Error> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    if WORKBOOK_SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) {
        return Err(Error::Workbook);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let (header, mut sheet) = Sheet::open(&text)?;
    let (mut rows, mut numbers) = (Vec::new(), Vec::new());
    let mut times = Times::default();
    let mut first_rows = HashMap::new();
    let mut coin_types = HashMap::new();
    let mut record = StringRecord::new();
    while let Some(number) = sheet.next(&mut record)? {
        if header.is_repeated_by(&record) {
            continue;
        }
        header.check_width(number, &record)?;
        let cells = Cells { header: &header, record: &record, number };
        let row = cells.row(&mut coin_types)?;
        if let Some(first) = first_rows.insert(row.round_id.clone(), number) {
            let problem = format_args!("is in row {first} too, and a round counts once: delete one of the two rows");
            return Err(cells.error(Column::RoundId, Invalid::new(row.round_id.as_str(), problem)));
        }
        if cells.is_sighting()? {
            cells.required(Column::CreatedAt, |text| times.push(number, text))?;
            rows.push(row);
            numbers.push(number);
        }
    }
    let times = times.settle().map_err(|(row, cause)| Error::Cell { row, column: Column::CreatedAt.name(), cause })?;
    for (row, time) in rows.iter_mut().zip(times) {
        row.created_at = time;
    }
    check_times(&rows, &numbers)?;
    Ok(rows)
}

/// One mistyped day or year would stop a backtest's clock for every row after it.
fn check_times(rows: &[CsvRound], numbers: &[u64]) -> Result<(), Error> {
    /// Far more than any call was written late.
    const LEEWAY: rimba_core::Millis = 12 * rimba_core::HOUR;
    let mut order: Vec<(&CsvRound, u64)> = rows.iter().zip(numbers.iter().copied()).collect();
    order.sort_by_key(|(row, _)| row.checkpoint);
    let Some([(_, earlier), (_, row)]) = order.array_windows().find(|[a, b]| a.0.created_at - b.0.created_at > LEEWAY)
    else {
        return Ok(());
    };
    let problem = format!(
        "its created_at is over 12 hours before that of row {earlier}, whose checkpoint is no later: mend one of the two"
    );
    Err(Error::Row { row: *row, problem })
}

struct Cells<'a> {
    header: &'a Header,
    record: &'a StringRecord,
    number: u64,
}

impl Cells<'_> {
    /// All but the time, whose reading may depend on later rows.
    fn row(&self, coin_types: &mut HashMap<String, CoinType>) -> Result<CsvRound, Error> {
        let round_id = RoundId::new(&self.required(Column::RoundId, identifier)?);
        let labels = Labels {
            stream: self.required(Column::Stream, str::parse)?,
            memory: self.required(Column::Memory, str::parse)?,
        };
        let checkpoint = self.required(Column::Checkpoint, cell::whole)?;
        let transfer = Transfer {
            digest: self.optional(Column::Digest, identifier)?.unwrap_or_else(|| round_id.as_str().into()),
            sender: self.required(Column::Sender, str::parse)?,
            recipients: self.parse(Column::Recipient, recipients)?,
            coin_type: self.required(Column::CoinType, |text| {
                if !coin_types.contains_key(text) {
                    coin_types.insert(text.into(), text.parse()?);
                }
                Ok(coin_types[text].clone())
            })?,
            amount: self.required(Column::Amount, cell::whole)?,
        };
        let species = match self.optional(Column::Species, |text| text.replace(char::is_whitespace, " ").parse()) {
            // The original's first calls had no memory, and predate the sentence's present form.
            Err(_) if labels.memory == Memory::None => None,
            species => species?,
        };
        let resolving_stream: Option<Source> = self.optional(Column::ResolvingStream, str::parse)?;
        let late = self.optional(Column::Late, cell::flag)?.unwrap_or(false);
        Ok(CsvRound {
            round_id,
            created_at: 0,
            labels,
            checkpoint,
            transfer,
            species,
            seen_before: self.required(Column::SeenBefore, cell::flag)?,
            question: Question {
                horizon: self.required(Column::Horizon, |text| Horizon::from_minutes(cell::whole(text)?))?,
                rule: self.required(Column::MoveRule, str::parse)?,
            },
            forecasts: self.forecasts()?,
            excluded: late || resolving_stream.is_some_and(|stream| stream != labels.stream),
            resolution: self.resolution(checkpoint)?,
        })
    }

    fn forecasts(&self) -> Result<Forecasts, Error> {
        let blend = self.optional(Column::PBlend, cell::probability)?;
        let memory = self.required(Column::PMemory, cell::probability)?;
        let base_rate = self.required(Column::PBase, cell::probability)?;
        let frequency = self.required(Column::PFrequency, cell::probability)?;
        let abstains = self.required(Column::Call, cell::abstains)?;
        // Beside a blend, the `call` column is the blend's. A memory that abstains gives the base rate.
        let memory_abstains = if blend.is_some() { memory == base_rate } else { abstains };
        let always = [
            Forecast { forecaster: Forecaster::Memory, probability: memory, abstains: memory_abstains },
            Forecast::new(Forecaster::BaseRate, base_rate),
            Forecast::new(Forecaster::Frequency, frequency),
        ];
        let blend = blend.map(|probability| Forecast { forecaster: Forecaster::Blend, probability, abstains });
        Ok(always.into_iter().chain(blend).collect())
    }

    fn resolution(&self, called: u64) -> Result<Option<(Answer, u64)>, Error> {
        let resolved = self.optional(Column::ResolvingCheckpoint, |text| match cell::whole(text)? {
            resolved if resolved > called => Ok(resolved),
            _ => Err(Invalid::new(
                text,
                format_args!(
                    "is not after the call's checkpoint {called}, and only a later one can resolve a round: restore \
                     both from the original file"
                ),
            )),
        })?;
        match (self.parse(Column::Outcome, cell::outcome)?, resolved) {
            (None, None) => Ok(None),
            (Some(answer), Some(resolved)) => Ok(Some((answer, resolved))),
            (Some(Answer::Void), None) => Ok(Some((Answer::Void, called.saturating_add(1)))),
            (Some(_), None) => self.parse(Column::ResolvingCheckpoint, |text| {
                Err(Invalid::new(text, "is empty, but the round has an outcome: give the checkpoint that decided it"))
            }),
            (None, Some(resolved)) => self.parse(Column::Outcome, |text| {
                let problem = format_args!("is no outcome, but checkpoint {resolved} resolved it: give 1, 0 or void");
                Err(Invalid::new(text, problem))
            }),
        }
    }

    fn is_sighting(&self) -> Result<bool, Error> {
        let origin = self.optional(Column::Origin, |text| match text.to_ascii_lowercase().as_str() {
            "sighting" => Ok(true),
            "tracked" => Ok(false),
            _ => Err(Invalid::new(text, "is not an origin: give sighting or tracked")),
        });
        Ok(origin?.unwrap_or(true))
    }

    /// A column that the file lacks is empty.
    fn parse<T>(&self, column: Column, parse: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<T, Error> {
        let cell = self.header.position(column).and_then(|position| self.record.get(position)).unwrap_or_default();
        parse(&text::restore(text::trim(cell))).map_err(|cause| self.error(column, cause))
    }

    fn optional<T>(&self, column: Column, parse: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<Option<T>, Error> {
        self.parse(column, |text| (!text.is_empty()).then(|| parse(text)).transpose())
    }

    fn required<T>(&self, column: Column, parse: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<T, Error> {
        let empty = || Invalid::new("", "is empty, and every round has this value: fill it in, or delete the row");
        self.optional(column, parse)?.ok_or_else(|| self.error(column, empty()))
    }

    fn error(&self, column: Column, cause: Invalid) -> Error {
        Error::Cell { row: self.number, column: column.name(), cause }
    }
}

fn identifier(text: &str) -> Result<String, Invalid> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Invalid::new(text, "holds bytes that are not UTF-8: save the file as CSV UTF-8"));
    }
    Ok(text.into())
}

fn recipients(text: &str) -> Result<Vec<Address>, Invalid> {
    text.split([';', ',', '|', ' ']).filter(|address| !address.is_empty()).map(str::parse).collect()
}
