//! `rimba backtest`.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use clap::Args;
use indicatif::ProgressBar;
use rimba_core::{
    chain::Tip,
    forecast::Starter,
    offline::{CsvClock, CsvRound, backtest, grading},
    rounds::{Call, Record},
    rules::Rules,
};
use rimba_naturalist::walrus;
use rimba_runtime::Config;
use rimba_sim::relayer::{Options, Relayer};
use walrus_memory::{Client, Credentials};

use crate::{
    output::{check_apart, write_whole},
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
    /// Also put the blend's features in that CSV, as columns named f_…
    #[arg(long, requires = "out")]
    features: bool,
    /// Write the notes to a stand-in relayer on loopback, and vote only on what it recalls
    #[arg(long)]
    stand_in_relayer: bool,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    report: Report,
}

impl Backtest {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, mut rows) = (self.config.load()?, read_rows(&self.file)?);
        let names = config.load_names()?.now();
        for row in &mut rows {
            row.named_hub |= row.transfer.recipients.first().is_some_and(|paid| names.is_exchange(paid.fingerprint()));
        }
        self.out.iter().try_for_each(|out| check_apart(out, &self.file))?;
        self.report.check(&config)?;
        let starter = config.model.starter()?;
        let progress = show::progress("Forecasting", rows.len() as u64);
        let calls = match self.stand_in_relayer {
            true => through_relayer(&rows, &config, starter, &progress).await,
            false => backtest::run(&rows, &config.rules, starter.as_ref(), || progress.inc(1)).map_err(Into::into),
        };
        drop(progress);
        let calls = calls.with_context(|| self.file.display().to_string())?;
        if let Some(out) = &self.out {
            let graded = grading::grade(&rows);
            let roles = grading::roles(&rows, &graded, names);
            write_whole(Some(out), async |out| {
                Ok(rimba_rounds_csv::write_backtest(out, &rows, &calls, &roles, &graded, self.features)?)
            })
            .await?;
        }
        self.report.print_rows(&rows, Some(&calls), &config)
    }
}

/// It recalls when a naturalist would, but with no delays and no limit on points.
async fn through_relayer(
    rows: &[CsvRound],
    config: &Config,
    starter: Option<Arc<Starter>>,
    progress: &ProgressBar,
) -> anyhow::Result<Vec<Arc<Call>>> {
    let question = rows.first().map(|row| row.question.clone()).unwrap_or_default();
    ensure!(
        rows.iter().all(|row| row.question == question),
        "--stand-in-relayer needs a file of one horizon and move rule"
    );
    let relayer = Relayer::start(Options::unlimited()).await?;
    let client = Client::new(relayer.url(), Credentials::new(&relayer.delegate_key(), &relayer.account_id())?)?;
    let namespace = &config.walrus.namespace;
    let mut backtest =
        backtest::Backtest::new(Rules { question, ..config.rules_for(true)? }, starter, CsvClock::new(rows));
    let mut order: Vec<(usize, &CsvRound)> = rows.iter().enumerate().collect();
    order.sort_by_key(|(_, row)| row.checkpoint);
    let mut calls = std::collections::BTreeMap::new();
    let (mut recalled_at, mut waited) = (std::collections::HashMap::new(), 0);
    let refresh_after = rimba_runtime::clock::millis(config.walrus.refresh_after);
    for (position, row) in order {
        let input = backtest.advance(row)?;
        let text = |record| if let Record::Written(written) = record { Some(written.note.to_string()) } else { None };
        let texts: Vec<String> = backtest.runner.written.drain(..).filter_map(text).collect();
        for batch in texts.chunks(rimba_core::memory::writer::BATCH) {
            client.remember_bulk(namespace, batch, None).await?;
        }
        let runner = &mut backtest.runner;
        let species =
            row.species.unwrap_or_else(|| runner.naturalist.species(&input.sighting, input.origin, &runner.recent));
        let is_due = recalled_at.get(&species).is_none_or(|time| row.created_at - time >= refresh_after);
        let mut answer = None;
        if is_due {
            recalled_at.insert(species, row.created_at);
            let recall = client.recall(&walrus::request(&config.walrus, namespace, species)).await?;
            let tip =
                Tip { checkpoint: row.checkpoint, time: row.created_at, source: rimba_core::rounds::Source::Replay };
            answer = Some(Record::Recalled(walrus::parse_recall(&runner.naturalist, species, &recall, tip).recalled));
        }
        if let Some(awaited) = answer.take_if(|_| runner.naturalist.vote(&species).abstention().is_some()) {
            runner.write(awaited);
            waited += 1;
        }
        calls.insert(position, backtest.call(row, input));
        answer.into_iter().for_each(|behind| backtest.runner.write(behind));
        progress.inc(1);
    }
    progress.suspend(|| eprintln!("{waited} of {} calls would have waited for their recall.", rows.len()));
    Ok(calls.into_values().collect())
}
