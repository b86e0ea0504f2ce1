//! `rimba verify`: the whole ledger against its own rules, then a sample against the chain.

mod chain;
mod inputs;
mod ledger;
mod node;

use std::{fmt::Display, process::ExitCode};

use anyhow::anyhow;
use clap::Args;
use rimba_core::rounds::RoundId;
use rimba_streams::Position;
use serde::Serialize;

use crate::{
    settings::{Settings, existing_store},
    show,
};

/// One changed outcome shifts every later base rate, so the first few findings are the telling ones.
const LISTED: usize = 20;

#[derive(Args)]
#[command(after_help = "Exits with 0 if all held, 1 on a mismatch, and 3 if something could not be checked.")]
pub struct Verify {
    /// How many graded rounds to derive again from the chain; 0 needs no network
    #[arg(long, value_name = "N", default_value_t = 5)]
    sample: usize,
    /// Picks the sample [default: a random one, which is printed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// A ledger head noted earlier from the scorecard, which the ledger must still hold
    #[arg(long, value_name = "CURSOR")]
    head: Option<String>,
    /// Spend the stated calls and credits without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Default, Serialize)]
struct Report {
    head: String,
    entries: u64,
    calls: u64,
    outcomes: u64,
    /// Outcomes derived again from the checkpoints that the store still has.
    regraded: u64,
    seed: u64,
    /// Rounds that the chain confirmed in full.
    confirmed: u64,
    mismatch_count: u64,
    mismatches: Vec<String>,
    could_not_check: Vec<String>,
}

impl Report {
    fn mismatch(&mut self, subject: impl Display, problem: impl Display) {
        self.mismatch_count += 1;
        if self.mismatches.len() < LISTED {
            self.mismatches.push(format!("{subject}: {problem}"));
        }
    }

    fn wrong_round(&mut self, round_id: &RoundId, problem: impl Display) {
        self.mismatch(format_args!("round {round_id}"), problem);
    }
}

impl Verify {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let position = |head: &str| head.parse::<Position>().map_err(|problem| anyhow!("--head {head:?} {problem}"));
        let noted = self.head.as_deref().map(position).transpose()?;
        let (config, secrets) = self.settings.load()?;
        let store = existing_store(&config, &secrets)?;
        let mut report =
            Report { seed: self.seed.unwrap_or_else(|| rand::random::<u32>().into()), ..Report::default() };
        let checks = async {
            let audited = ledger::audit(&store, noted, self.sample, &mut report).await?;
            inputs::regrade(&store, &audited, &mut report).await?;
            chain::confirm(&config, &secrets, &audited, self.yes, &mut report).await
        };
        if let Err(error) = checks.await {
            report.could_not_check.push(format!("{error:#}"));
        }
        if self.json { show::json(&report) } else { print(&report, noted.is_some()) }?;
        Ok(ExitCode::from(if report.mismatch_count > 0 { 1 } else { 3 * u8::from(!report.could_not_check.is_empty()) }))
    }
}

fn print(report: &Report, had_head: bool) -> anyhow::Result<()> {
    let Report { head, entries, calls, outcomes, regraded, seed, confirmed, mismatch_count, .. } = report;
    show::say(format_args!(
        "Read {entries} ledger entries, with {calls} calls and {outcomes} outcomes, up to {head}."
    ))?;
    show::say(format_args!(
        "Derived {regraded} outcomes again from the stored checkpoints, and confirmed {confirmed} rounds on the chain (seed {seed})."
    ))?;
    report.mismatches.iter().try_for_each(|mismatch| show::say(format_args!("MISMATCH  {mismatch}")))?;
    report.could_not_check.iter().try_for_each(|cause| show::say(format_args!("COULD NOT CHECK  {cause}")))?;
    show::say(match (mismatch_count, report.could_not_check.len()) {
        (0, 0) => format!(
            "Verified: the hashes, I1 to I3 and every forecast hold{}.",
            if had_head { ", and so does the noted head" } else { "" }
        ),
        (0, _) => "Not verified: what was checked holds, but something could not be checked.".into(),
        _ => format!("Failed, with {mismatch_count} mismatches."),
    })
}
