//! Times, in the spellings that spreadsheets give them. A time with no zone is UTC.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};
use rimba_core::{Invalid, Millis, SECOND};

use crate::{Error, column::Column};

/// With points between its parts, a date starts with the day wherever that spelling is used.
const CERTAIN_DATES: [&str; 10] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
];
const DAY_FIRST: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
const CLOCKS: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// Outside these, the year was written with two digits or is damaged.
const YEARS: std::ops::RangeInclusive<i32> = 1970..=9999;

/// What a time means if the file puts the day first, and if it puts the month first.
type Readings = [Option<Millis>; 2];

/// A column of times. One date such as 13/11/2026 settles the order of day and month for all.
#[derive(Default)]
pub struct Times {
    readings: Vec<Readings>,
    /// Whether the day first, and the month first, are known to be wrong.
    ruled_out: [bool; 2],
    /// The first row whose two readings differ, and its text.
    ambiguous: Option<(u64, String)>,
}

impl Times {
    pub fn push(&mut self, row: u64, text: &str) -> Result<(), Invalid> {
        let readings = read(text);
        match readings {
            [None, None] => {
                return Err(Invalid::new(
                    text,
                    "is not a whole date with a time of day: write it as 2026-11-06T21:53:09Z, or take the original \
                     file and import this column as text",
                ));
            }
            [Some(one), Some(other)] if one != other => _ = self.ambiguous.get_or_insert_with(|| (row, text.into())),
            _ => self.ruled_out = [0, 1].map(|order| self.ruled_out[order] || readings[order].is_none()),
        }
        if self.ruled_out == [true, true] {
            return Err(Invalid::new(
                text,
                "has its day and month in another order than an earlier row: write every time as 2026-11-06T21:53:09Z",
            ));
        }
        self.readings.push(readings);
        Ok(())
    }

    /// Takes another column's word for the order, unless this one has its own.
    pub fn order_as(&mut self, other: &Self) {
        if self.ruled_out == [false, false] {
            self.ruled_out = other.ruled_out;
        }
    }

    /// One time for each push, unless a row stays ambiguous.
    pub fn settle(self, column: Column) -> Result<impl Iterator<Item = Millis>, Error> {
        if let (Some((row, text)), [false, false]) = (self.ambiguous, self.ruled_out) {
            let problem = "is ambiguous, as it may start with the day or the month: write it as 2026-11-06T21:53:09Z";
            return Err(Error::Cell { row, column: column.name(), cause: Invalid::new(&text, problem) });
        }
        let order = usize::from(self.ruled_out[0]);
        Ok(self.readings.into_iter().filter_map(move |readings| readings[order]))
    }
}

fn read(text: &str) -> Readings {
    if let Some(time) = DateTime::parse_from_rfc3339(text).ok().filter(|time| YEARS.contains(&time.year())) {
        return [Some(time.timestamp_millis()); 2];
    }
    let with = |dates: &[&str]| dates.iter().find_map(|date| read_as(text, date));
    with(&CERTAIN_DATES).map_or_else(|| [with(&DAY_FIRST), with(&MONTH_FIRST)], |time| [Some(time); 2])
}

fn read_as(text: &str, date_format: &str) -> Option<Millis> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, date_format).ok()?;
    let rest = rest.trim_start_matches(['T', 't', ',', ' ']).replace(',', ".");
    let (clock, zone) = CLOCKS.iter().find_map(|clock| NaiveTime::parse_and_remainder(&rest, clock).ok())?;
    let offset = match zone.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" => 0,
        zone => DateTime::parse_from_str(&format!("0 {zone}"), "%s %#z").ok()?.offset().local_minus_utc(),
    };
    let time = date.and_time(clock).and_utc().timestamp_millis() - Millis::from(offset) * SECOND;
    YEARS.contains(&date.year()).then_some(time)
}
