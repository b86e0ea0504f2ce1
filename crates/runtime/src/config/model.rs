//! `[model]`.

use std::{io::Read, sync::Arc};

use anyhow::{Context, anyhow, ensure};
use rimba_core::forecast::Starter;
use rimba_ledger::codec::starter;
use serde::Deserialize;

/// Bytes. A starter is about a twentieth of this.
const LARGEST_STARTER: u64 = 4 << 20;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    starter: String,
}

impl ModelConfig {
    /// Reads the starter that the setting names.
    pub fn starter(&self) -> anyhow::Result<Option<Arc<Starter>>> {
        let read = |path: &str| {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(LARGEST_STARTER + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= LARGEST_STARTER, "it is over 4 MiB, and so not a file from `rimba fit`");
            starter::from_file(&bytes).map_err(|cause| anyhow!(cause))
        };
        Ok(match self.starter.trim() {
            "" | "none" => None,
            "built-in" => Some(starter::built_in()),
            path => Some(read(path).with_context(|| format!("config key model.starter: {path:?} cannot be used"))?),
        }
        .map(Arc::new))
    }
}
