//! Output for people. Results go to standard output, and progress to standard error.

mod event;
mod focus;
mod round;
mod scorecard;
mod trace;
mod transfer;
mod wallet;

use std::{fmt::Display, io::Write};

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use rimba_api::Timestamp;

pub use self::{
    event::{alert, call_of, event, round_line},
    focus::Focus,
    round::call,
    scorecard::{leaderboard, scorecard},
    trace::trace,
    transfer::PriceAdvice,
    wallet::{flows, wallet},
};

const UTC: &str = "%F %T UTC";

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn say(text: impl Display) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout().lock(), "{text}")?)
}

/// Passes on what a server says of a filter, if anything.
pub fn warn(warning: &str) {
    if !warning.is_empty() {
        eprintln!("warning: {}", warning.replace(char::is_control, " "));
    }
}

pub fn json(message: &impl serde::Serialize) -> anyhow::Result<()> {
    say(serde_json::to_string_pretty(message)?)
}

/// It shows only on a terminal.
pub fn progress(work: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total).with_style(style).with_message(work).with_finish(ProgressFinish::AndClear)
}

/// Moves a bar whose total is known only once the work has begun.
pub fn advance(bar: &ProgressBar, done: u64, total: u64) {
    bar.set_length(total);
    bar.set_position(done);
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.trim_fmt()
}

/// Names beside their values, leaving out the empty ones.
fn card(lines: impl IntoIterator<Item = (&'static str, String)>) -> String {
    table(&[], lines.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| vec![name.into(), value]))
}

/// The remarks that apply.
fn listed(remarks: &[(bool, &str)], separator: &str) -> String {
    remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark).join(separator)
}

fn time(time: Option<Timestamp>, format: &str) -> String {
    time.and_then(|time| chrono::DateTime::from_timestamp(time.seconds, 0))
        .map(|time| time.format(format).to_string())
        .unwrap_or_default()
}
