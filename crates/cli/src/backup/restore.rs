//! `rimba restore`. Every segment is checked before anything is written.

use anyhow::Context;
use clap::Args;
use rimba_streams::{Stream, TakenOver};

use crate::{
    settings::{Settings, open_store},
    show,
};

#[derive(Args)]
pub struct Restore {
    /// Copy the whole ledger, so that the store no longer needs the archive [default: archive.keep_entries of it]
    #[arg(long)]
    all: bool,
    /// Make this store the one that writes the archive, as after a disaster. A store that is not empty keeps its
    /// ledger, and what differs in the archive is set aside [default: a copy, which only reads the archive]
    #[arg(long)]
    take_over: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, secrets) = self.settings.load()?;
        let store = open_store(&config, &secrets)?;
        let archive =
            store.archive().context("there is no archive to restore from: set archive.url, or RIMBA_ARCHIVE_URL")?;
        if !self.take_over || self.all || store.last(Stream::Rounds).await?.is_none() {
            let bar = show::progress("Checking", 0);
            let head = archive.restore(self.all, |checked, total| show::advance(&bar, checked, total)).await?;
            drop(bar);
            show::say(format_args!("Restored the ledger up to {head}."))?;
        }
        if !self.take_over {
            return show::say(
                "This store is a copy: it reads the archive, and writes nothing to it. If it replaces the store that \
                 was archived, run `rimba restore --take-over` on it.",
            );
        }
        let TakenOver { head, set_aside } =
            archive.take_over().await.context("the archive was not taken over; this command can be run again")?;
        if set_aside > 0 {
            show::say(format_args!(
                "Moved segments with {set_aside} entries to displaced/, as they differ from this store."
            ))?;
        }
        show::say(format_args!(
            "This store now owns the archive, and its ledger ends at {head}.\nStart the services, and ingest fetches the \
             checkpoints since. A subscriber whose cursor is refused should go on from this one."
        ))
    }
}
