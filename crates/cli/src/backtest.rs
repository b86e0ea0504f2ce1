//! `rimba backtest`.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use clap::Args;
use indicatif::ProgressBar;
use rimba_core::{
    backtest,
    input::Tip,
    record::Record,
    round::Call,
    row::{Row, RowClock},
    rules::Rules,
};
use rimba_naturalist::walrus;
use rimba_runtime::Config;
use rimba_sim::relayer::{Options, Relayer};
use walrus_memory::{Client, Credentials};

use crate::{
    archive::write_whole,
    score::{Report, read_rows},
    settings::ConfigFile,
    show,
};

#[derive(Args)]
pub struct Backtest {
    /// A rounds CSV
    file: PathBuf,
    /// Also write each round's forecasts and outcome to this CSV
    #[arg(long, value_name = "CSV")]
    out: Option<PathBuf>,
    /// Write the notes to a stand-in relayer on loopback, and vote only on what it recalls
    #[arg(long)]
    stand_in_relayer: bool,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    config: ConfigFile,
}

impl Backtest {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, rows) = (self.config.load()?, read_rows(&self.file)?);
        let overwrites = self
            .out
            .as_ref()
            .and_then(|out| out.canonicalize().ok())
            .is_some_and(|out| self.file.canonicalize().is_ok_and(|file| file == out));
        ensure!(!overwrites, "--out is the file being read; choose another name");
        self.report.check(&config)?;
        let progress = show::progress("Forecasting", rows.len() as u64);
        let calls = match self.stand_in_relayer {
            true => through_relayer(&rows, &config, &progress).await,
            false => backtest::run(&rows, &config.rules, || progress.inc(1)).map_err(Into::into),
        };
        drop(progress);
        let calls = calls.with_context(|| self.file.display().to_string())?;
        if let Some(out) = &self.out {
            write_whole(Some(out), async |out| Ok(rimba_rounds_csv::write_backtest(out, &rows, &calls)?)).await?;
        }
        self.report.print_rows(&rows, Some(&calls), &config)
    }
}

/// With no delays and no limit on points: it measures only what imperfect recall costs the vote.
async fn through_relayer(rows: &[Row], config: &Config, progress: &ProgressBar) -> anyhow::Result<Vec<Arc<Call>>> {
    let question = rows.first().map(|row| row.question.clone()).unwrap_or_default();
    ensure!(
        rows.iter().all(|row| row.question == question),
        "--stand-in-relayer needs a file of one horizon and move rule"
    );
    let relayer = Relayer::start(Options::unlimited()).await?;
    let client = Client::new(relayer.url(), Credentials::new(&relayer.delegate_key(), &relayer.account_id())?)?;
    let namespace = &config.walrus.namespace;
    let mut backtest = backtest::Backtest::new(Rules { question, ..config.rules_for(true)? }, RowClock::new(rows));
    let mut order: Vec<(usize, &Row)> = rows.iter().enumerate().collect();
    order.sort_by_key(|(_, row)| row.checkpoint);
    let mut calls = std::collections::BTreeMap::new();
    for (position, row) in order {
        let texts: Vec<String> = backtest.advance(row).iter().map(ToString::to_string).collect();
        for batch in texts.chunks(rimba_core::writer::BATCH) {
            client.remember_bulk(namespace, batch, None).await?;
        }
        let species = backtest.species(row)?;
        let recall = client.recall(&walrus::request(&config.walrus, namespace, species)).await?;
        let tip = Tip { checkpoint: row.checkpoint, time: row.created_at, source: rimba_core::labels::Source::Replay };
        backtest.apply(&Record::Recalled(walrus::harvest(backtest.naturalist(), species, &recall, tip).recalled));
        calls.insert(position, backtest.call(row)?);
        progress.inc(1);
    }
    Ok(calls.into_values().collect())
}
