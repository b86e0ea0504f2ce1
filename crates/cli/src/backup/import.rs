//! `rimba import`. The whole file is checked before anything is written.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use rimba_ledger::{InputEntry, LedgerEntry};
use rimba_streams::{Appended, Entry, Position, Store, Stream};

use super::{FORMAT, KEYS, Line};
use crate::{
    settings::{Settings, open_store},
    show,
};

const BATCH: usize = 1_000;
/// Far above the largest entry: a checkpoint cut down to its transfers.
const MAX_LINE: u64 = 128 << 20;

#[derive(Args)]
pub struct Import {
    /// A file from `rimba export` [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

impl Import {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, secrets) = self.settings.load()?;
        let path = self.file.unwrap_or_else(|| "-".into());
        let file = rereadable(&path).with_context(|| format!("cannot read {}", path.display()))?;
        read(&file, None)
            .await
            .with_context(|| format!("{} was not imported, and nothing was written", path.display()))?;
        let store = open_store(&config, &secrets)?;
        for stream in Stream::ALL {
            let entries = store.head(stream).await?.index;
            ensure!(
                entries == 0,
                "the store is not empty: {stream} ends at entry {entries}. Import into a new folder or an empty Redis"
            );
        }
        let head =
            read(&file, Some(&store)).await.context("the import stopped part way; empty the store and import again")?;
        show::say(format_args!("Imported {} ledger entries, up to {head}.", head.index))
    }
}

fn rereadable(path: &Path) -> std::io::Result<File> {
    let mut source: Box<dyn Read> = match path {
        _ if path == Path::new("-") => Box::new(std::io::stdin()),
        _ if path.is_file() => return File::open(path),
        _ => Box::new(File::open(path)?),
    };
    let mut copy = tempfile::tempfile()?;
    std::io::copy(&mut source, &mut copy)?;
    Ok(copy)
}

/// Checks the file, and with a store also writes it there. Returns the ledger's head.
async fn read(mut file: &File, store: Option<&Store>) -> anyhow::Result<Position> {
    file.rewind()?;
    let progress = show::progress(if store.is_some() { "Importing" } else { "Checking" }, file.metadata()?.len());
    let mut lines = BufReader::new(progress.wrap_read(file));
    let [mut sightings, mut rounds] = Stream::ALL.map(|stream| Incoming {
        stream,
        written: Position::START,
        last: Position::START,
        batch: Vec::new(),
    });
    let (mut bytes, mut started, mut ended) = (Vec::new(), false, false);
    for number in 1u64.. {
        bytes.clear();
        if lines.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        if text.is_empty() {
            continue;
        }
        let take = async {
            match serde_json::from_slice(text) {
                Ok(Line::RimbaExport { format }) if !started => {
                    ensure!(
                        format <= FORMAT,
                        "the export has format {format}, and this release reads format {FORMAT}. Upgrade RIMBA"
                    );
                    started = true;
                }
                _ if !started => bail!(
                    "it is not a file from `rimba export`. A rounds CSV holds too little to import; use `rimba up --replay`"
                ),
                Ok(Line::RimbaExport { .. }) => bail!("a second export starts here"),
                _ if ended => bail!("it comes after the export's end"),
                Ok(Line::Sightings { cursor, entry }) => sightings.take(&cursor, &entry, store).await?,
                Ok(Line::Rounds { cursor, entry }) => {
                    sightings.flush(store).await?;
                    rounds.take(&cursor, &entry, store).await?;
                }
                Ok(Line::Key { name, value }) => {
                    ensure!(KEYS.contains(&name.as_str()), "{name:?} is not a key that RIMBA exports");
                    let value = BASE64_STANDARD.decode(value)?;
                    if let Some(store) = store {
                        store.put(&name, value).await?;
                    }
                }
                Ok(Line::End { sightings: last_sighting, rounds: last_round }) => {
                    ensure!(
                        last_sighting == sightings.last.to_string() && last_round == rounds.last.to_string(),
                        "entries are missing before the end"
                    );
                    ended = true;
                }
                Err(cause) => bail!("it is damaged or cut short: {cause}"),
            }
            Ok(())
        };
        take.await.with_context(|| format!("line {number}"))?;
    }
    ensure!(ended, "it is cut short: it has no end line");
    sightings.flush(store).await?;
    rounds.flush(store).await?;
    Ok(rounds.last)
}

struct Incoming {
    stream: Stream,
    written: Position,
    last: Position,
    batch: Vec<Entry>,
}

impl Incoming {
    async fn take(&mut self, cursor: &str, payload: &str, store: Option<&Store>) -> anyhow::Result<()> {
        let position: Position = cursor.parse().map_err(|problem| anyhow!("its cursor {problem}"))?;
        let entry =
            Entry { position, payload: BASE64_STANDARD.decode(payload).context("its entry is not base64")?.into() };
        // The sightings are trimmed, so they may start anywhere.
        let trimmed = self.stream == Stream::Sightings && self.last == Position::START && position.index > 1;
        ensure!(
            trimmed || self.last.next(&entry.payload) == position,
            "entry {} of {} was changed, or the one before it is missing",
            position.index,
            self.stream
        );
        match self.stream {
            Stream::Sightings => drop(InputEntry::decode(&entry)?),
            Stream::Rounds => drop(LedgerEntry::decode(&entry)?),
        }
        self.last = position;
        self.batch.push(entry);
        if self.batch.len() >= BATCH { self.flush(store).await } else { Ok(()) }
    }

    async fn flush(&mut self, store: Option<&Store>) -> anyhow::Result<()> {
        let batch = std::mem::take(&mut self.batch);
        if let Some(store) = store.filter(|_| !batch.is_empty()) {
            let appended = store.append_entries(self.stream, self.written, &batch).await?;
            ensure!(appended == Appended::Written(self.last), "a service is writing to {}; stop it first", self.stream);
            self.written = self.last;
        }
        Ok(())
    }
}
