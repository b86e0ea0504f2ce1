//! One budget of the relayer's points for all replicas, kept in the store. The relayer does not
//! say what is left, so it is counted here, before each request is sent.

use std::{sync::Arc, time::Duration};

use prometheus_client::metrics::counter::Counter;
use rimba_core::{HOUR, MINUTE, Millis, SECOND};
use rimba_runtime::{clock, config::WalrusConfig};
use rimba_streams::{Error, Store};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

const KEY: &str = "walrus-points";
/// A request reaches the relayer after it is counted, and so leaves its windows later.
const MARGIN: Millis = 5 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Sighting,
    Writing,
    /// Warming up, catching up, and refreshing behind Predict.
    Background,
}

impl Purpose {
    /// The percent of the minute's and of the hour's points past which it must leave the rest.
    fn shares(self) -> [u64; 2] {
        match self {
            Self::Sighting => [100, 100],
            Self::Writing => [80, 90],
            Self::Background => [40, 60],
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Meter {
    /// The last hour's, by the wall clock, added up for each second.
    spends: Vec<(Millis, u32)>,
    paused_until: Millis,
}

impl Meter {
    /// Says whether that lengthened the pause. A shorter one never ends a longer.
    fn pause(&mut self, until: Millis) -> bool {
        (until > self.paused_until).then(|| self.paused_until = until).is_some()
    }

    fn spend(&mut self, points: u32, purpose: Purpose, limits: [u32; 2], now: Millis) -> bool {
        self.spends.retain(|(time, _)| now - time < HOUR + MARGIN);
        let used = |window: Millis| {
            self.spends
                .iter()
                .filter(|(time, _)| now - time < window + MARGIN)
                .map(|(_, spent)| u64::from(*spent))
                .sum::<u64>()
        };
        let mut windows = [MINUTE, HOUR].into_iter().zip(limits).zip(purpose.shares());
        let fits = now >= self.paused_until
            && windows
                .all(|((window, limit), share)| (used(window) + u64::from(points)) * 100 <= u64::from(limit) * share);
        match self.spends.last_mut() {
            _ if !fits => {}
            Some((time, spent)) if *time / SECOND == now / SECOND => {
                (*time, *spent) = (now, spent.saturating_add(points))
            }
            _ => self.spends.push((now, points)),
        }
        fits
    }
}

#[derive(Clone)]
pub(super) struct Points {
    /// Locked, so that a burst of recalls does not race itself for the key.
    store: Arc<Mutex<Store>>,
    limits: [u32; 2],
    spent: Counter,
}

impl Points {
    pub fn new(store: Store, config: &WalrusConfig, spent: Counter) -> Self {
        Self { store: Arc::new(Mutex::new(store)), limits: [config.points_per_minute, config.points_per_hour], spent }
    }

    /// Whether the request may be sent. It may not while the store is away.
    pub async fn spend(&self, points: u32, purpose: Purpose) -> bool {
        let granted =
            self.update(|meter| meter.spend(points, purpose, self.limits, clock::now())).await.unwrap_or(false);
        self.spent.inc_by(if granted { points.into() } else { 0 });
        granted
    }

    /// Stops every request for as long as a refusal asks.
    pub async fn heed(&self, error: &walrus_memory::Error) {
        if let Some(wait) = error.retry_after() {
            let until = clock::now() + clock::millis(wait.min(Duration::from_secs(3_600)));
            _ = self.update(|meter| meter.pause(until)).await;
        }
    }

    /// Stores the meter if `change` says that it changed it.
    async fn update(&self, change: impl Fn(&mut Meter) -> bool) -> Result<bool, Error> {
        let store = self.store.lock().await;
        loop {
            let old = store.get(KEY).await?;
            let mut meter: Meter = old.as_ref().and_then(|bytes| postcard::from_bytes(bytes).ok()).unwrap_or_default();
            if !change(&mut meter) {
                return Ok(false);
            }
            let new = postcard::to_stdvec(&meter).map_err(|cause| Error::Refused(cause.to_string()))?;
            if store.swap(KEY, old.as_deref(), &new).await? {
                return Ok(true);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(meter: &mut Meter, purpose: Purpose, now: Millis) -> usize {
        (0..100).filter(|_| meter.spend(1, purpose, [30, 500], now)).count()
    }

    #[test]
    fn bots_and_writes_leave_points_for_sightings() {
        let mut meter = Meter::default();
        assert_eq!(
            [Purpose::Background, Purpose::Writing, Purpose::Sighting].map(|purpose| granted(&mut meter, purpose, 0)),
            [12, 12, 6]
        );
        assert_eq!(granted(&mut meter, Purpose::Sighting, MINUTE), 0);
        assert_eq!(granted(&mut meter, Purpose::Sighting, MINUTE + MARGIN), 30);
    }

    #[test]
    fn an_hour_grants_no_more_than_its_points() {
        let mut meter = Meter::default();
        assert_eq!(
            (0..3_600).map(|second| granted(&mut meter, Purpose::Sighting, second * SECOND)).sum::<usize>(),
            500
        );
    }

    #[test]
    fn nothing_is_granted_during_a_pause() {
        let mut meter = Meter::default();
        assert!(meter.pause(MINUTE) && !meter.pause(SECOND));
        assert_eq!([MINUTE - 1, MINUTE].map(|now| granted(&mut meter, Purpose::Sighting, now)), [0, 30]);
    }
}
