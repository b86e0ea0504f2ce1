//! Counts Tatum's credits. They are written to the store before they are spent, a block at a time,
//! so a crash can only overcount.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use chrono::{Datelike, Months, NaiveDate, Utc};
use prometheus_client::metrics::gauge::Gauge;
use rimba_ledger::follow::patiently;
use rimba_streams::{CREDITS as KEY, Error, Store};
use serde::{Deserialize, Serialize};

use crate::trouble::Trouble;

/// For each call, and for each streamed message.
const PRICE: i64 = 2;
/// Measured on mainnet's stream.
const CREDITS_PER_HOUR: f64 = 30_000.0;
const BLOCK: u64 = 200;
/// Kept paid for, since a stream's messages are billed before they are read.
const IN_FLIGHT: i64 = 20 * PRICE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Reading {
    /// The billing cycle's first day. It comes first, so that the greater reading is the newer.
    cycle: NaiveDate,
    used: u64,
}

pub(crate) struct Meter {
    store: Store,
    cap: u64,
    cycle_day: u32,
    /// The last reading that was written or seen.
    booked: tokio::sync::Mutex<Reading>,
    /// Credits that are booked and not yet spent.
    balance: AtomicI64,
    used: Gauge,
}

impl Meter {
    pub fn new(store: Store, cap: u64, cycle_day: u32, used: Gauge) -> Self {
        Self { store, cap, cycle_day, booked: tokio::sync::Mutex::default(), balance: AtomicI64::new(0), used }
    }

    /// Pays for this many calls or messages, unless the cap forbids it.
    pub async fn spend(&self, count: u32) -> Result<(), Trouble> {
        self.spend_on(Utc::now().date_naive(), PRICE * i64::from(count)).await
    }

    /// Counts messages that were not paid for first, such as those sent to a stream that was dropped
    /// unread. A negative number gives back messages that were paid for and never came.
    pub fn correct(&self, messages: i64) {
        self.balance.fetch_sub(PRICE * messages, Relaxed);
        self.used.inc_by(PRICE * messages);
    }

    /// Books whatever was written off beyond the balance.
    pub async fn settle(&self) -> Result<(), Error> {
        let mut booked = self.booked.lock().await;
        if self.balance.load(Relaxed) < 0 { self.book(&mut booked, 0).await } else { Ok(()) }
    }

    /// What is left of the cap, in words.
    pub async fn outlook(&self, feeds_headline: bool) -> Result<String, Error> {
        let fresh = Reading { cycle: cycle_of(Utc::now().date_naive(), self.cycle_day), used: 0 };
        let Reading { cycle, used } = fresh.max(parse(patiently(|| self.store.get(KEY)).await?.as_deref())?);
        self.used.set(used as i64);
        let then = if feeds_headline { "The headline stops growing there" } else { "Tatum is left there" };
        Ok(format!(
            "Tatum: {used} of {} credits are used in the cycle from {cycle}, and the rest will last about {:.1} hours. \
             {then}, until the next cycle or a higher tatum.credit_cap",
            self.cap,
            self.cap.saturating_sub(used) as f64 / CREDITS_PER_HOUR,
        ))
    }

    async fn spend_on(&self, today: NaiveDate, price: i64) -> Result<(), Trouble> {
        let mut booked = self.booked.lock().await;
        let cycle = cycle_of(today, self.cycle_day);
        if cycle > booked.cycle {
            *booked = Reading { cycle, used: 0 };
            self.balance.fetch_min(0, Relaxed);
        }
        let is_short = || self.balance.load(Relaxed) < price + IN_FLIGHT;
        if is_short() {
            self.book(&mut booked, BLOCK * (price + IN_FLIGHT).cast_unsigned().div_ceil(BLOCK))
                .await
                .map_err(|cause| Trouble::Unmetered(cause.to_string()))?;
        }
        if is_short() {
            return Err(Trouble::Capped(self.cap));
        }
        let left = self.balance.fetch_sub(price, Relaxed) - price;
        self.used.set(booked.used as i64 - left);
        Ok(())
    }

    /// Books any debt, and as much of `block` as the cap allows.
    async fn book(&self, booked: &mut Reading, block: u64) -> Result<(), Error> {
        loop {
            let stored = patiently(|| self.store.get(KEY)).await?;
            // A store that lost its last writes holds less than this process remembers.
            let known = parse(stored.as_deref())?.max(*booked);
            let debt = self.balance.load(Relaxed).min(0).unsigned_abs();
            let added = debt + block.min(self.cap.saturating_sub(known.used + debt));
            let reading = Reading { used: known.used + added, ..known };
            let json = serde_json::to_vec(&reading).map_err(|cause| Error::Refused(cause.to_string()))?;
            if patiently(|| self.store.swap(KEY, stored.as_deref(), &json)).await? {
                *booked = reading;
                self.balance.fetch_add(added as i64, Relaxed);
                return Ok(());
            }
        }
    }
}

fn parse(stored: Option<&[u8]>) -> Result<Reading, Error> {
    stored.map_or(Ok(Reading::default()), serde_json::from_slice).map_err(|cause| {
        Error::Refused(format!("the key rimba:{KEY} is damaged ({cause}): delete it to count from zero"))
    })
}

/// `day` is at most 28, so every month has it.
fn cycle_of(today: NaiveDate, day: u32) -> NaiveDate {
    let this_month = today.with_day(day).unwrap_or(today);
    if this_month <= today { this_month } else { this_month - Months::new(1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meter(store: &Store) -> Meter {
        Meter::new(store.clone(), 1_000, 15, Gauge::default())
    }

    async fn calls_allowed(meter: &Meter, day: &str, most: usize) -> usize {
        let mut calls = 0;
        while calls < most && meter.spend_on(day.parse().unwrap(), PRICE).await.is_ok() {
            calls += 1;
        }
        calls
    }

    #[tokio::test]
    async fn the_cap_holds_across_restarts_until_the_next_cycle() {
        let store = Store::temporary().unwrap();
        assert_eq!(calls_allowed(&meter(&store), "2026-12-15", 150).await, 150);
        let restarted = meter(&store);
        assert_eq!(calls_allowed(&restarted, "2027-01-14", 999).await, 280);
        assert_eq!(calls_allowed(&meter(&store), "2027-01-14", 999).await, 0);
        assert_eq!(calls_allowed(&restarted, "2027-01-15", 999).await, 480);
    }

    #[tokio::test]
    async fn a_store_that_lost_the_reading_gets_it_back_with_what_was_written_off() {
        let store = Store::temporary().unwrap();
        let meter = meter(&store);
        calls_allowed(&meter, "2026-12-20", 150).await;
        store.put(KEY, br#"{"cycle":"2026-12-15","used":2}"#.into()).await.unwrap();
        meter.correct(100);
        meter.settle().await.unwrap();
        assert_eq!(parse(store.get(KEY).await.unwrap().as_deref()).unwrap().used, 500);
    }

    #[tokio::test]
    async fn the_outlook_gives_the_hours_left_and_a_damaged_reading_stops_spending() {
        let store = Store::temporary().unwrap();
        let outlook = Meter::new(store.clone(), 100_000, 1, Gauge::default()).outlook(true).await.unwrap();
        assert!(outlook.contains("about 3.3 hours") && outlook.contains("headline stops growing"), "{outlook}");
        store.put(KEY, b"?".into()).await.unwrap();
        assert!(meter(&store).spend(1).await.unwrap_err().to_string().contains("rimba:tatum:credits is damaged"));
    }
}
