//! Output for people. Results go to standard output, and progress to standard error.

mod round;
mod scorecard;

use std::{fmt::Display, io::Write};

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use self::{
    round::{call, event, is_from_history},
    scorecard::{leaderboard, scorecard},
};

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn say(text: impl Display) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout().lock(), "{text}")?)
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

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.trim_fmt()
}
