//! Keeps the leader from writing other entries in the place of archived ones that the store has lost.

use std::sync::atomic::Ordering::Relaxed;

use rimba_ledger::{follow::patiently, throttle::Throttle};
use rimba_streams::{Error, Standing, Stream};

use super::Fold;

impl Fold<'_> {
    /// Asks the archive after a start or a rebuild, and on taking the lead: a standby may have missed
    /// both the entries and their loss.
    pub(super) async fn repair(&mut self, leads: bool) -> Result<(), Error> {
        let (store, gate) = (&self.replica.context.store, &self.replica.gate);
        let is_due = self.replica.needs_repair.swap(!leads, Relaxed) && leads;
        let Some(archive) = store.archive().filter(|_| is_due) else { return Ok(()) };
        if !gate.is_open() {
            gate.close("comparing the store with its archive");
        }
        let mut complaints = Throttle::for_warnings();
        let waiting = |cause: &str| {
            complaints.warn(format_args!("no call is written until the store is compared with its archive: {cause}"));
        };
        if let Standing::Away(cause) = archive.repair(waiting).await? {
            tracing::warn!("calls go on without the archive: {cause}");
        }
        self.compare(patiently(|| store.head(Stream::Rounds)).await?)
    }
}
