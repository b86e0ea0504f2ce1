//! The names of addresses, kept in step with `names.file`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Context as _;
use parking_lot::RwLock;
use rimba_core::{chain::Coins, wallets::Directory};

const POLL: Duration = Duration::from_secs(1);

/// When a file was last changed, and its length. `None` if it cannot be read.
pub(crate) fn stamp(file: &Path) -> Option<(SystemTime, u64)> {
    let about = std::fs::metadata(file).ok()?;
    Some((about.modified().ok()?, about.len()))
}

#[derive(Clone)]
pub struct Names {
    file: Option<PathBuf>,
    loaded: Option<(SystemTime, u64)>,
    directory: Arc<RwLock<Arc<Directory>>>,
}

impl Names {
    pub fn load(file: Option<&Path>, coins: &Coins) -> anyhow::Result<Self> {
        let loaded = file.and_then(stamp);
        Ok(Self { file: file.map(Into::into), loaded, directory: Arc::new(RwLock::new(read(file, coins)?)) })
    }

    pub fn now(&self) -> Arc<Directory> {
        self.directory.read().clone()
    }

    /// Reads the file again whenever it has changed and then stood still, so never while it is being saved.
    pub async fn follow(mut self) {
        let Some(file) = self.file else { return };
        let mut seen = self.loaded;
        loop {
            tokio::time::sleep(POLL).await;
            if std::mem::replace(&mut seen, stamp(&file)) != seen || seen == self.loaded {
                continue;
            }
            self.loaded = seen;
            let (file, coins) = (file.clone(), self.directory.read().coins.clone());
            match tokio::task::spawn_blocking(move || read(Some(&file), &coins)).await.map_err(Into::into).flatten() {
                Ok(directory) => {
                    tracing::info!("read names.file again: {} addresses have names", directory.count());
                    *self.directory.write() = directory;
                }
                Err(error) => tracing::warn!("{error:#}. The last good names stay in use"),
            }
        }
    }
}

fn read(file: Option<&Path>, coins: &Coins) -> anyhow::Result<Arc<Directory>> {
    let mut directory =
        rimba_rounds_csv::directory(file).with_context(|| format!("names.file {:?}", file.unwrap_or(Path::new(""))))?;
    directory.coins = coins.clone();
    Ok(Arc::new(directory))
}
