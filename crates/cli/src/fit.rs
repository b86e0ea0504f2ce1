//! `rimba fit`.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Args;
use rimba_core::offline::fit;
use rimba_ledger::codec::starter;

use crate::{
    output::{check_apart, write_whole},
    score::read_rows,
    settings::ConfigFile,
    show,
};

#[derive(Args)]
#[command(after_help = "The same file and settings always give the same bytes. To use the model, set model.starter \
                        or RIMBA_MODEL_STARTER to its path.")]
pub struct Fit {
    /// A rounds CSV
    file: PathBuf,
    /// Where to write the model
    #[arg(long, value_name = "FILE", default_value = "starter.bin")]
    out: PathBuf,
    #[command(flatten)]
    config: ConfigFile,
}

impl Fit {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, rows) = (self.config.load()?, read_rows(&self.file)?);
        check_apart(&self.out, &self.file)?;
        let bar = show::progress("Fitting", 0);
        let fitted = fit::starter(&rows, &config.rules, |done, all| show::advance(&bar, done as u64, all as u64));
        drop(bar);
        let fitted = fitted.map_err(|cause| anyhow!(cause)).with_context(|| self.file.display().to_string())?;
        write_whole(Some(&self.out), async |out| Ok(out.write_all(&starter::to_file(&fitted))?)).await?;
        eprintln!(
            "Fitted a starter on {} rounds, for sightings after checkpoint {}. Use it with RIMBA_MODEL_STARTER={}",
            fitted.rounds,
            fitted.last_checkpoint,
            self.out.display()
        );
        Ok(())
    }
}
