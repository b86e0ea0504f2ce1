//! `rimba export`. It is safe while the services run.

use std::{io::Write, path::PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use rimba_streams::{Error, Position, Store, Stream};

use super::{FORMAT, KEYS, Line};
use crate::{
    output::write_whole,
    settings::{Settings, existing_store},
    show,
};

#[derive(Args)]
pub struct Export {
    /// Where to write [default: standard output]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    out: Option<PathBuf>,
    /// Write the rounds CSV, which `score`, `backtest` and `--replay` read, and `import` does not
    #[arg(long)]
    csv: bool,
    /// Also put rounds that bots asked to have tracked in the CSV
    #[arg(long, requires = "csv")]
    include_tracked: bool,
    /// Also put the blend's features in the CSV, as columns named f_…
    #[arg(long, requires = "csv")]
    features: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, secrets) = self.settings.load()?;
        let (store, file) = (existing_store(&config, &secrets)?, self.file.or(self.out));
        if !self.csv {
            let head = write_whole(file.as_deref(), async |out| write_lines(&store, out).await).await?;
            eprintln!("Exported {} ledger entries, up to {head}.", head.index);
            return Ok(());
        }
        let bar = show::progress("Exporting", 0);
        let progress = |read, total| show::advance(&bar, read, total);
        let rounds = write_whole(file.as_deref(), async |out| {
            let names = config.load_names()?.now();
            rimba_scorer::export_csv(&store, self.include_tracked, self.features, names, out, progress).await
        })
        .await?;
        drop(bar);
        eprintln!("Exported {rounds} rounds.");
        Ok(())
    }
}

async fn write_lines(store: &Store, out: &mut dyn Write) -> anyhow::Result<Position> {
    let mut write = |line: Line| anyhow::Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?);
    write(Line::RimbaExport { format: FORMAT })?;
    // The ledger's end is fixed first, so the sightings reach at least as far as it has read.
    let rounds = store.head(Stream::Rounds).await?;
    anyhow::ensure!(
        rounds.index > 0,
        "the ledger is empty, so nothing was exported and no earlier export was replaced"
    );
    let sightings = store.head(Stream::Sightings).await?;
    for (stream, from, head) in [(Stream::Sightings, None, sightings), (Stream::Rounds, Some(Position::START), rounds)]
    {
        let (mut reader, progress) = (store.reader(stream, from), show::progress("Exporting", head.index));
        while reader.position().index < head.index {
            let entries = reader.next_stored().await?;
            if entries.is_empty() {
                return Err(Error::Diverged { stream, position: head }.into());
            }
            for stored in entries.iter().take_while(|entry| entry.position.index <= head.index) {
                let (cursor, entry) = (stored.position.to_string(), BASE64_STANDARD.encode(&stored.payload));
                write(match stream {
                    Stream::Sightings => Line::Sightings { cursor, entry },
                    Stream::Rounds => Line::Rounds { cursor, entry },
                })?;
            }
            progress.set_position(reader.position().index);
        }
    }
    for name in KEYS {
        if let Some(value) = store.get(name).await? {
            write(Line::Key { name: name.into(), value: BASE64_STANDARD.encode(value) })?;
        }
    }
    write(Line::End { sightings: sightings.to_string(), rounds: rounds.to_string() })?;
    Ok(rounds)
}
