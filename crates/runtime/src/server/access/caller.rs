//! A caller and its allowances.

use std::{num::NonZeroU32, sync::Arc};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use prometheus_client::metrics::{counter::Counter, family::Family};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

use crate::config::AccessConfig;

/// Requests by the name of their key.
pub(super) type KeyRequests = Family<[(&'static str, String); 1], Counter>;

#[derive(Clone)]
pub struct Caller(Option<Arc<Account>>);

struct Account {
    /// `None` for anonymous callers, who share one account.
    name: Option<String>,
    asked: Counter,
    limits: AccessConfig,
    requests: DefaultDirectRateLimiter,
    writes: DefaultDirectRateLimiter,
    streams: Arc<Semaphore>,
    waits: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
}

/// One of a caller's open streams, waiting calls or downloads, until it is dropped.
pub struct Slot {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Caller {
    /// Someone on this machine, when no keys are set. Everything is allowed.
    pub const LOCAL: Self = Self(None);

    pub(super) fn new(name: Option<String>, limits: &AccessConfig, asked: &KeyRequests) -> Self {
        let label = name.as_deref().unwrap_or_default().replace('\\', "\\\\").replace('"', "\\\"");
        let slots = |count: NonZeroU32| Arc::new(Semaphore::new(count.get() as usize));
        Self(Some(Arc::new(Account {
            asked: asked.get_or_create_owned(&[("key", label)]),
            name,
            requests: RateLimiter::direct(Quota::per_second(limits.requests_per_second.min(MAX_RATE))),
            writes: RateLimiter::direct(Quota::per_hour(limits.writes_per_hour)),
            streams: slots(limits.streams),
            waits: slots(limits.waiting_calls),
            downloads: Arc::new(Semaphore::new(DOWNLOADS)),
            limits: limits.clone(),
        })))
    }

    /// The name of its key, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.0.as_ref()?.name.as_deref()
    }

    pub(super) fn spend_request(&self) -> Result<(), Status> {
        let Some(account) = &self.0 else { return Ok(()) };
        account.asked.inc();
        account
            .requests
            .check()
            .map_err(|_| exhausted("requests a second", "requests_per_second", account.limits.requests_per_second))
    }

    /// Fails for an anonymous caller.
    pub fn may_write(&self) -> Result<(), Status> {
        match &self.0 {
            Some(account) if account.name.is_none() => {
                Err(Status::unauthenticated("writing to the ledger needs a key: send `authorization: Bearer KEY`"))
            }
            _ => Ok(()),
        }
    }

    /// Takes a write of this many bytes from the caller's quota: one, and one more for each whole KiB.
    /// No write costs more than the whole quota.
    pub fn spend_write(&self, bytes: usize) -> Result<(), Status> {
        self.may_write()?;
        let Some(account) = &self.0 else { return Ok(()) };
        let (quota, cost) = (account.limits.writes_per_hour, NonZeroU32::MIN.saturating_add((bytes >> 10) as u32));
        let spent = account.writes.check_n(cost.min(quota)).is_ok_and(|allowed| allowed.is_ok());
        spent.then_some(()).ok_or_else(|| {
            exhausted("writes an hour, of which each KiB of a request counts as one", "writes_per_hour", quota)
        })
    }

    pub fn open_stream(&self) -> Result<Slot, Status> {
        let take = |account: &Arc<Account>| {
            account
                .streams
                .clone()
                .try_acquire_owned()
                .map_err(|_| exhausted("open streams", "streams", account.limits.streams))
        };
        Ok(Slot { _permit: self.0.as_ref().map(take).transpose()? })
    }

    pub fn start_waiting(&self) -> Result<Slot, Status> {
        let take = |account: &Arc<Account>| {
            account
                .waits
                .clone()
                .try_acquire_owned()
                .map_err(|_| exhausted("waiting calls", "waiting_calls", account.limits.waiting_calls))
        };
        Ok(Slot { _permit: self.0.as_ref().map(take).transpose()? })
    }

    /// Waits until fewer than [`DOWNLOADS`] of its downloads run.
    pub async fn start_download(&self) -> Slot {
        let Some(account) = &self.0 else { return Slot { _permit: None } };
        Slot { _permit: account.downloads.clone().acquire_owned().await.ok() }
    }
}

/// A share of those that a replica sends at once, so that one slow caller cannot hold up the others.
const DOWNLOADS: usize = 4;
/// The limiter counts in nanoseconds.
const MAX_RATE: NonZeroU32 = NonZeroU32::new(1_000_000_000).unwrap();

fn exhausted(what: &str, key: &str, limit: NonZeroU32) -> Status {
    Status::resource_exhausted(format!("over the limit of {limit} {what} (access.{key})"))
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, future::join_all};

    use super::*;

    #[tokio::test]
    async fn a_callers_downloads_wait_for_its_own_and_for_no_others() {
        let limits = crate::Config::from_toml("").unwrap().access;
        let [slow, other] = ["slow", "other"].map(|name| Caller::new(Some(name.into()), &limits, &Family::default()));
        let mut running = join_all((0..DOWNLOADS).map(|_| slow.start_download())).await;
        assert!(slow.start_download().now_or_never().is_none());
        assert!(other.start_download().now_or_never().is_some());
        running.pop();
        assert!(slow.start_download().now_or_never().is_some());
    }
}
