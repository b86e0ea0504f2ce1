//! Reads the fields of a request. Each refusal is INVALID_ARGUMENT and starts with the field's name.

use std::{fmt::Display, str::FromStr};

use rimba_api::Timestamp;
use rimba_core::{Millis, rounds::RoundId};
use tonic::Status;

pub fn invalid(field: &str, problem: impl Display) -> Status {
    Status::invalid_argument(format!("{field}: {problem}"))
}

/// Names the field in a constructor's refusal.
pub fn check<T>(field: &str, result: Result<T, impl Display>) -> Result<T, Status> {
    result.map_err(|problem| invalid(field, problem))
}

pub fn required<'a>(field: &str, text: &'a str) -> Result<&'a str, Status> {
    Some(text.trim()).filter(|text| !text.is_empty()).ok_or_else(|| invalid(field, "is required"))
}

/// `None` when the field is empty.
pub fn optional<T, E: Display>(
    field: &str,
    text: &str,
    read: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Status> {
    (!text.trim().is_empty()).then(|| check(field, read(text))).transpose()
}

/// A repeated field of at most `limit` values. Blank ones mean nothing.
pub fn list<T: FromStr<Err: Display>>(field: &str, texts: &[String], limit: usize) -> Result<Vec<T>, Status> {
    if texts.len() > limit {
        return Err(invalid(field, format_args!("has {} values, and the limit is {limit}", texts.len())));
    }
    let read = |(position, text): (usize, &String)| {
        text.parse().map_err(|problem| invalid(&format!("{field}[{position}]"), problem))
    };
    texts.iter().enumerate().filter(|(_, text)| !text.trim().is_empty()).map(read).collect()
}

/// The values of a list that is written with commas. Those within a generic coin's type are its own.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let ends_a_value = move |c: char| {
        depth = (depth + usize::from(c == '<')).saturating_sub(usize::from(c == '>'));
        c == ',' && depth == 0
    };
    text.split(ends_a_value).map(str::trim).filter(|value| !value.is_empty())
}

/// A transaction digest, or a tracked round's id.
pub fn round_id(field: &str, text: &str) -> Result<RoundId, Status> {
    let text = required(field, text)?;
    if text.len() > 64 || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(invalid(field, rimba_core::Invalid::new(text, "is not a round id: give a call's round_id")));
    }
    Ok(RoundId::new(text))
}

pub fn time(field: &str, timestamp: Option<Timestamp>) -> Result<Option<Millis>, Status> {
    // The range that protobuf allows: the years 1 to 9999.
    let valid = |time: &Timestamp| {
        (-62_135_596_800..=253_402_300_799).contains(&time.seconds) && (0..1_000_000_000).contains(&time.nanos)
    };
    match timestamp {
        Some(time) if !valid(&time) => Err(invalid(field, "is not a valid timestamp")),
        time => Ok(time.map(|time| time.seconds * 1_000 + Millis::from(time.nanos) / 1_000_000)),
    }
}

/// What a caller is told when the store fails it.
pub fn store_status(error: rimba_streams::Error) -> Status {
    match error {
        rimba_streams::Error::Damaged { .. } => Status::data_loss(error.to_string()),
        error => {
            tracing::debug!(%error, "a request could not use the store");
            Status::unavailable("the store is unavailable; try again")
        }
    }
}
