//! A sheet's rows as rounds.

use std::{collections::HashMap, path::Path, sync::Arc};

use csv::StringRecord;
use rimba_core::{
    Invalid,
    chain::{Address, CoinType, Transfer},
    forecast::{Forecast, Forecaster, Forecasts, Probability},
    offline::{CsvRound, Exact},
    rounds::{Answer, Chance, Grades, Horizon, Labels, Memory, Question, RoundId, Source},
};

use crate::{
    Error, cell,
    column::{self, Column, Header, Layout, Of},
    date::Times,
    sheet::{self, Sheet, load},
    text,
};

/// Reads a file of at most [`crate::MAX_BYTES`]. A larger one is refused unread.
pub fn read_file(path: impl AsRef<Path>) -> Result<Vec<CsvRound>, Error> {
    read(&load(path)?)
}

/// Like [`read_file`], but also reads every other `p_*` column as a forecaster of the user's own.
pub fn read_file_to_score(path: impl AsRef<Path>) -> Result<Vec<CsvRound>, Error> {
    read_rows(&load(path)?, true)
}

/// The file's sightings, in its order. Tracked rounds are checked and left out, since they are no
/// sightings and must teach no forecaster.
pub fn read(bytes: &[u8]) -> Result<Vec<CsvRound>, Error> {
    read_rows(bytes, false)
}

fn read_rows(bytes: &[u8], with_own: bool) -> Result<Vec<CsvRound>, Error> {
    let text = sheet::decode(bytes)?;
    let (header, mut sheet) = Sheet::open(&text, Layout::Rounds)?;
    let (mut rows, mut numbers) = (Vec::new(), Vec::new());
    let (mut times, mut resolved_times) = (Times::default(), Times::default());
    let own = if with_own { header.own_forecasters()? } else { Vec::new() };
    let mut first_rows = HashMap::new();
    let mut coin_types = HashMap::new();
    let mut record = StringRecord::new();
    while let Some(number) = sheet.next(&mut record)? {
        if header.is_repeated_by(&record) {
            continue;
        }
        header.check_width(number, &record)?;
        let cells = Cells { header: &header, record: &record, number };
        let mut row = cells.row(&mut coin_types)?;
        row.own_forecasts = cells.own_forecasts(&own)?;
        if let Some(first) = first_rows.insert(row.round_id.clone(), number) {
            let problem = format_args!("is in row {first} too, and a round counts once: delete one of the two rows");
            return Err(cells.error(Column::RoundId, Invalid::new(row.round_id.as_str(), problem)));
        }
        if cells.is_sighting()? {
            cells.required(Column::CreatedAt, |text| times.push(number, text))?;
            if let Some(exact) = &mut row.exact {
                exact.resolved_at =
                    cells.optional(Column::ResolvedAt, |text| resolved_times.push(number, text))?.map(|()| 0);
            }
            rows.push(row);
            numbers.push(number);
        }
    }
    // A spreadsheet gives both columns the same order of day and month.
    resolved_times.order_as(&times);
    for (row, time) in rows.iter_mut().zip(times.settle(Column::CreatedAt)?) {
        row.created_at = time;
    }
    let resolved_times = resolved_times.settle(Column::ResolvedAt)?;
    let resolved = rows.iter_mut().filter_map(|row| row.exact.as_mut()?.resolved_at.as_mut());
    resolved.zip(resolved_times).for_each(|(resolved_at, time)| *resolved_at = time);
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
            stream: self.required(Column::NetworkSource, str::parse)?,
            memory: self.required(Column::MemorySource, str::parse)?,
        };
        let checkpoint = self.required(Column::CheckpointSeq, cell::whole)?;
        let recipients = self.parse(Column::Recipient, recipients)?;
        let transfer = Transfer {
            digest: self.optional(Column::TxDigest, identifier)?.unwrap_or_else(|| round_id.as_str().into()),
            sender: self.required(Column::Sender, str::parse)?,
            coin_type: self.required(Column::CoinType, |text| {
                if !coin_types.contains_key(text) {
                    coin_types.insert(text.into(), text.parse()?);
                }
                Ok(coin_types[text].clone())
            })?,
            amount: self.required(Column::AmountRaw, cell::whole)?,
            gains: self.parse(Column::PayeeAmountsRaw, |text| gains(text, recipients.len()))?,
            recipients,
        };
        let species =
            match self.optional(Column::SpeciesSentence, |text| text.replace(char::is_whitespace, " ").parse()) {
                // The original's first calls had no memory, and predate the sentence's present form.
                Err(_) if labels.memory == Memory::None => None,
                species => species?,
            };
        let resolving_stream: Option<Source> = self.optional(Column::ResolvingSource, str::parse)?;
        let late = self.optional(Column::Late, cell::flag)?.unwrap_or(false);
        Ok(CsvRound {
            round_id,
            created_at: 0,
            exact: self.exact()?,
            own_forecasts: Vec::new(),
            named_hub: self
                .optional(Column::PayeeHub, str::parse)?
                .is_some_and(|hub: Address| transfer.recipients.first() == Some(&hub)),
            labels,
            checkpoint,
            transfer,
            species,
            seen_before: self.required(Column::SenderSeenBefore, cell::flag)?,
            question: Question {
                horizon: self.required(Column::HorizonMin, |text| Horizon::from_minutes(cell::whole(text)?))?,
                rule: self.required(Column::MoveRule, str::parse)?,
            },
            forecasts: self.forecasts()?,
            excluded: late || resolving_stream.is_some_and(|stream| stream != labels.stream),
            resolution: self.resolution(checkpoint)?,
        })
    }

    /// All but `resolved_at`. Only RIMBA's exports say when a call was written, since in the original's
    /// files `created_at` is that time.
    fn exact(&self) -> Result<Option<Exact>, Error> {
        if self.header.position(Column::WrittenAt).is_none() {
            return Ok(None);
        }
        let (mut exact, mut grades) = (Exact::default(), Grades::default());
        for (chance, of) in column::of_outlook() {
            match of {
                Of::Forecast(forecaster) => {
                    let given = self.optional(Column::Chance(chance, of), cell::probability)?;
                    given.into_iter().for_each(|given| exact.outlook.set(chance, forecaster, given.get()));
                }
                Of::Outcome => self
                    .parse(Column::Chance(chance, of), cell::outcome)?
                    .into_iter()
                    .for_each(|answer| _ = grades.set(chance, answer)),
            }
        }
        self.parse(Column::Outcome, cell::outcome)?.into_iter().for_each(|answer| _ = grades.set(Chance::Main, answer));
        grades.gap_within = self.optional(Column::GapWithinMin, cell::whole)?.unwrap_or(0);
        exact.graded = Chance::ALL.map(|chance| self.header.position(Column::Chance(chance, Of::Outcome)).is_some());
        exact.grades = grades;
        exact.flood = self.optional(Column::Flood, cell::flag)?;
        exact.led_to_flood = self.optional(Column::LedToFlood, cell::flag)?.unwrap_or(false);
        exact.threshold = self.optional(Column::ThresholdRaw, cell::rough)?.map(|threshold| threshold as u128);
        exact.usd_value = self.optional(Column::UsdValue, cell::rough)?;
        exact.routine = self.optional(Column::Routine, cell::flag)?;
        Ok(Some(exact))
    }

    /// An empty cell is a round that the forecaster did not forecast.
    fn own_forecasts(&self, columns: &[(usize, Arc<str>)]) -> Result<Vec<(Arc<str>, Probability)>, Error> {
        let read = |(position, name): &(usize, Arc<str>)| {
            let cell = text::restore(text::trim(self.record.get(*position)?));
            let error = |cause| Error::Cell { row: self.number, column: format!("p_{name}"), cause };
            (!cell.is_empty()).then(|| Ok((name.clone(), cell::probability(&cell).map_err(error)?)))
        };
        columns.iter().filter_map(read).collect()
    }

    fn forecasts(&self) -> Result<Forecasts, Error> {
        let blend = self.optional(Column::PBlend, cell::probability)?;
        let memory = self.required(Column::PMemory, cell::probability)?;
        let base_rate = self.required(Column::PBase, cell::probability)?;
        let frequency = self.required(Column::PFreq, cell::probability)?;
        let abstains = self.required(Column::Call, cell::abstains)?;
        // Beside a blend, the `call` column is the blend's. A memory that abstains gives the base rate.
        let memory_abstains = if blend.is_some() { memory == base_rate } else { abstains };
        let always = [
            Forecast { forecaster: Forecaster::Memory, probability: memory, abstains: memory_abstains },
            Forecast::new(Forecaster::BaseRate, base_rate),
            Forecast::new(Forecaster::Frequency, frequency),
        ];
        let blend = blend.map(|probability| Forecast { forecaster: Forecaster::Blend, probability, abstains });
        let wallet_rate = self.optional(Column::PWalletRate, cell::probability)?;
        let wallet_rate = wallet_rate.map(|probability| Forecast::new(Forecaster::WalletRate, probability));
        Ok(always.into_iter().chain(blend).chain(wallet_rate).collect())
    }

    fn resolution(&self, called: u64) -> Result<Option<(Answer, u64)>, Error> {
        let resolved = self.optional(Column::ResolvingCheckpointSeq, |text| match cell::whole(text)? {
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
            (Some(_), None) => self.parse(Column::ResolvingCheckpointSeq, |text| {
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

/// A lone recipient got the whole amount, whatever a spreadsheet has made of this cell.
fn gains(text: &str, recipients: usize) -> Result<Vec<u128>, Invalid> {
    let gains: Vec<&str> = text.split(';').filter(|gain| recipients > 1 && !gain.is_empty()).collect();
    if ![0, recipients].contains(&gains.len()) {
        return Err(Invalid::new(text, "does not have one amount for each recipient: restore it, or leave it empty"));
    }
    gains.into_iter().map(cell::whole).collect()
}
