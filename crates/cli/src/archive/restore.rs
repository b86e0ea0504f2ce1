//! `rimba restore`. Every segment is checked before anything is written.

use anyhow::Context;
use clap::Args;

use crate::{
    settings::{Settings, open_store},
    show,
};

#[derive(Args)]
pub struct Restore {
    /// Copy the whole ledger, so that the store no longer needs the archive [default: archive.keep_entries of it]
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, secrets) = self.settings.load()?;
        let store = open_store(&config, &secrets)?;
        let archive =
            store.archive().context("there is no archive to restore from: set archive.url, or RIMBA_ARCHIVE_URL")?;
        let bar = show::progress("Checking", 0);
        let progress = |checked, total| {
            bar.set_length(total);
            bar.set_position(checked);
        };
        let head = archive.restore(self.all, progress).await?;
        drop(bar);
        show::say(format_args!(
            "Restored the ledger up to {head}.\nStart the services, and ingest fetches the checkpoints since. \
             A subscriber with a later cursor should go on from this one."
        ))
    }
}
