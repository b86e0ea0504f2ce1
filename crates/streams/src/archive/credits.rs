//! The count of Tatum's credits, which the archive keeps too: a restored store must not spend them again.

use serde::Deserialize;

use super::Archive;
use crate::Error;

/// The store's key.
pub const CREDITS: &str = "tatum:credits";
const OBJECT: &str = "tatum-credits.json";

/// The cycle is a date, and comes first, so the greater count is the newer.
#[derive(PartialEq, PartialOrd, Deserialize)]
struct Count {
    cycle: String,
    used: u64,
}

impl Archive {
    /// Copies the store's count to the archive, if it has changed. Only for the archive's owner.
    pub async fn save_credits(&self) -> Result<(), Error> {
        let stored = self.store.get(CREDITS).await?;
        if let Some(count) = stored.filter(|count| *count != *self.saved_credits.lock()) {
            self.confirm_ours().await?;
            self.restore_credits().await?;
            let newest = self.store.get(CREDITS).await?.unwrap_or(count);
            self.bucket.put(&OBJECT.into(), newest.clone().into()).await?;
            *self.saved_credits.lock() = newest;
        }
        Ok(())
    }

    /// Gives the store the archive's count, unless its own is greater.
    pub(super) async fn restore_credits(&self) -> Result<(), Error> {
        let Some(archived) = self.bucket.get(&OBJECT.into()).await? else { return Ok(()) };
        let count = |json: &[u8]| serde_json::from_slice::<Count>(json).ok();
        loop {
            let stored = self.store.get(CREDITS).await?;
            if stored.as_deref().and_then(count) >= count(&archived)
                || self.store.swap(CREDITS, stored.as_deref(), &archived).await?
            {
                return Ok(());
            }
        }
    }
}
