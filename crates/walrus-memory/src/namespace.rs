//! Calls on a namespace as a whole.

use serde::Deserialize;
use serde_json::json;

use crate::{Client, Error, limits, transport::Call};

/// The size of a namespace.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Texts in the index.
    pub memory_count: u64,
    /// Their size in storage.
    pub storage_bytes: u64,
    /// The address that owns the account.
    pub owner: String,
}

/// What a restore did, in blobs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Restored {
    /// Put back into the index.
    pub restored: u64,
    /// Already there.
    pub skipped: u64,
    /// Could not be put back.
    #[serde(default)]
    pub failed: u64,
    /// Seen in all.
    pub total: u64,
    /// Whether more may be missing.
    #[serde(default)]
    pub truncated: bool,
}

impl Client {
    /// Measures a namespace, which is also the cheapest test of the credentials. Costs
    /// [`cost::STATS`](crate::cost::STATS).
    pub async fn stats(&self, namespace: &str) -> Result<Stats, Error> {
        limits::check_namespace(namespace)?;
        self.signed(Call::post("/api/stats", &json!({ "namespace": namespace }))?).await
    }

    /// Indexes again up to `limit` blobs that are on Walrus but missing from the index. Costs
    /// [`cost::RESTORE`](crate::cost::RESTORE).
    ///
    /// It takes seconds for each blob, so allow a [long timeout](Self::with_timeout). The relayer
    /// sees only about 100 of the owner's blobs, so this is no backup.
    pub async fn restore(&self, namespace: &str, limit: usize) -> Result<Restored, Error> {
        limits::check_namespace(namespace)?;
        if limit == 0 {
            return Err(Error::invalid("limit", "it must be at least 1"));
        }
        let call = Call::post("/api/restore", &json!({ "namespace": namespace, "limit": limit }))?;
        self.sealed(call, |done: &Restored| done.restored == 0 && done.failed > 0).await
    }
}
