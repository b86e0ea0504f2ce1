//! What coins are worth, by the swaps of the last minutes.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    DAY, MINUTE, Millis,
    chain::{CoinType, Coins, Swap},
};

/// An older swap has no vote.
const WINDOW: Millis = 10 * MINUTE;
/// Each signer has one vote, its newest swap, however much it trades.
const LEAST_SIGNERS: usize = 5;
const MOST_SIGNERS: usize = 31;
/// If the middle half of the votes differ by more than this factor, the market is moving fast, and only the
/// newest few count.
const MOST_SPREAD: f64 = 1.1;
const FAST_SIGNERS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// For one base unit.
    pub price: f64,
    /// That of the newest swap behind it.
    pub time: Millis,
}

impl Quote {
    /// A quiet market keeps its last price for a day.
    pub fn holds_at(&self, time: Millis) -> bool {
        time - self.time <= DAY
    }

    pub fn newest(quotes: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        quotes.into_iter().flatten().reduce(|newest, quote| if quote.time > newest.time { quote } else { newest })
    }
}

/// One coin against dollars, or against SUI.
#[derive(Debug, Default)]
struct Market {
    /// By signer, newest first.
    votes: VecDeque<(u64, Quote)>,
    /// Each with the checkpoint that made it, oldest first.
    quotes: VecDeque<(u64, Quote)>,
}

impl Market {
    fn observe(&mut self, checkpoint: u64, time: Millis, swap: &Swap) {
        self.votes.retain(|(signer, vote)| *signer != swap.signer && vote.time >= time - WINDOW);
        self.votes.push_front((swap.signer, Quote { price: swap.price, time }));
        self.votes.truncate(MOST_SIGNERS);
        if self.votes.len() >= LEAST_SIGNERS {
            let [low, all, high] = self.quartiles(MOST_SIGNERS);
            let price = if high <= low * MOST_SPREAD { all } else { self.quartiles(FAST_SIGNERS)[1] };
            self.quotes.pop_back_if(|(made_by, _)| *made_by == checkpoint);
            self.quotes.push_back((checkpoint, Quote { price, time }));
        }
    }

    /// Of this many of the newest votes.
    fn quartiles(&self, count: usize) -> [f64; 3] {
        let mut prices: Vec<f64> = self.votes.iter().take(count).map(|(_, vote)| vote.price).collect();
        prices.sort_by(f64::total_cmp);
        let last = prices.len() - 1;
        [last / 4, last / 2, last - last / 4].map(|place| prices[place])
    }
}

/// Markets by their coin's fingerprint, and whether they are against SUI.
#[derive(Debug, Default)]
pub struct Prices(HashMap<(u64, bool), Market>);

impl Prices {
    /// Checkpoints come in order.
    pub fn observe(&mut self, checkpoint: u64, time: Millis, swaps: &[Swap]) {
        for swap in swaps {
            self.0.entry((swap.coin, swap.in_sui)).or_default().observe(checkpoint, time, swap);
        }
    }

    /// Drops what no price from `time` on can depend on.
    pub fn advance_to(&mut self, time: Millis) {
        for Market { quotes, .. } in self.0.values_mut() {
            while quotes.get(1).is_some_and(|(_, quote)| quote.time < time) {
                quotes.pop_front();
            }
        }
    }

    /// The newest price in dollars from checkpoints before this one, whether direct or through SUI. It may be old.
    pub fn before(&self, coin_type: &CoinType, coins: &Coins, checkpoint: u64) -> Option<Quote> {
        let quote = |coin_type: &CoinType, in_sui: bool| {
            let quotes = &self.0.get(&(coin_type.fingerprint(), in_sui))?.quotes;
            Some(quotes[quotes.partition_point(|(number, _)| *number < checkpoint).checked_sub(1)?].1)
        };
        let through_sui = quote(coin_type, true).and_then(|in_sui| {
            let sui = CoinType::from_canonical(CoinType::SUI);
            let sui = coins.fixed_price(&sui).map(|price| Quote { price, ..in_sui }).or(quote(&sui, false))?;
            Some(Quote { price: in_sui.price * sui.price, time: in_sui.time.min(sui.time) })
        });
        Quote::newest([quote(coin_type, false), through_sui])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sui() -> CoinType {
        CoinType::from_canonical(CoinType::SUI)
    }

    fn trade(prices: &mut Prices, coin: &CoinType, checkpoint: u64, time: Millis, swaps: &[(u64, f64)]) {
        let swap =
            |&(signer, price): &(u64, f64)| Swap { coin: coin.fingerprint(), signer, price, in_sui: *coin != sui() };
        prices.observe(checkpoint, time, &swaps.iter().map(swap).collect::<Vec<_>>());
    }

    /// The price at this checkpoint and time, after these signers swapped in checkpoint 1 at time 0.
    fn price(swaps: &[(u64, f64)], checkpoint: u64, time: Millis) -> Option<f64> {
        let mut prices = Prices::default();
        trade(&mut prices, &sui(), 1, 0, swaps);
        prices.advance_to(time);
        let quote = prices.before(&sui(), &Coins::default(), checkpoint);
        quote.filter(|quote| quote.holds_at(time)).map(|quote| quote.price)
    }

    const MARKET: [(u64, f64); 5] = [(1, 1.98), (2, 2.0), (3, 2.0), (4, 2.0), (5, 2.03)];

    #[test]
    fn one_wallet_cannot_move_the_price_however_much_it_trades() {
        for its_price in [0.001, 500.0] {
            let flooded = [&MARKET[..], &[(9, its_price); 1_000]].concat();
            assert_eq!(price(&flooded, 2, 0), Some(2.0));
            assert_eq!(price(&flooded[5..], 2, 0), None);
        }
    }

    #[test]
    fn a_thin_or_later_market_gives_no_price_and_a_quiet_one_keeps_its_last_for_a_day() {
        assert_eq!(price(&MARKET, 2, DAY), Some(2.0));
        assert_eq!(price(&MARKET, 2, DAY + 1), None);
        assert_eq!(price(&MARKET[1..], 2, 0), None);
        assert_eq!(price(&MARKET, 1, 0), None);

        let mut prices = Prices::default();
        trade(&mut prices, &sui(), 1, 0, &MARKET);
        trade(&mut prices, &sui(), 2, WINDOW + 1, &[(9, 500.0); 100]);
        assert_eq!(prices.before(&sui(), &Coins::default(), 3), Some(Quote { price: 2.0, time: 0 }));
    }

    #[test]
    fn a_falling_market_goes_by_its_newest_swaps() {
        let swaps: Vec<_> = (0..31).map(|signer| (signer, if signer < 21 { 2.0 } else { 1.76 })).collect();
        assert_eq!(price(&swaps, 2, 0), Some(1.76));
    }

    #[test]
    fn a_coin_that_trades_only_against_sui_is_priced_through_it_and_is_as_old_as_the_older_price() {
        let (mut prices, deep) = (Prices::default(), "0xd::deep::DEEP".parse().unwrap());
        trade(&mut prices, &deep, 1, 0, &MARKET.map(|(signer, price)| (signer, price * 4.0)));
        assert_eq!(prices.before(&deep, &Coins::default(), 2), None);
        trade(&mut prices, &sui(), 2, MINUTE, &MARKET);
        assert_eq!(prices.before(&deep, &Coins::default(), 3), Some(Quote { price: 16.0, time: 0 }));
    }
}
