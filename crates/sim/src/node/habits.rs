//! Simulated wallets, with habits that a forecaster can learn.
//!
//! The rates add up to mainnet's in November 2026: about 1,190 transfers and 140 sightings an hour,
//! half of them from wallets never seen before, of which 9% move again, against 57% of the others.

use std::{cmp::Reverse, collections::BinaryHeap};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rimba_core::{
    HOUR, MINUTE, Millis, SECOND,
    chain::{Address, Coin, Coins, Transfer},
};

use super::block::{hash, payment};

const HOT_WALLETS: u64 = 4;
const TRADERS: u64 = 60;
/// The first so many traders have a deposit address.
const CUSTOMERS: u64 = 12;
/// Each bot's period. Only the first is back within 15 minutes.
const BOT_PERIODS: [Millis; 4] = [10 * MINUTE, 20 * MINUTE, 30 * MINUTE, 45 * MINUTE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Act {
    /// Someone sends a small amount, and is not seen again.
    Crowd,
    /// An exchange empties a deposit address into its hot wallet.
    Sweep,
    /// It empties dozens within a minute.
    SweepRun,
    SweepOnce,
    /// A customer pays its own deposit address.
    Deposit(u64),
    /// That address is swept a few minutes later: whose it is, and how much it got.
    SweepDeposit(u64, u128),
    /// A hot wallet tops up another.
    Rebalance,
    /// A new wallet sends a test amount, then the rest, and often the change.
    PassThrough,
    PassOn(Address),
    /// A hot wallet pays out a withdrawal, now and then a large one.
    Withdrawal(u64),
    /// A bot pays the same several wallets a round amount.
    Payout(u64),
    /// One of the wallets that come back every few hours.
    Trade,
    Small(Address),
}

enum Role {
    Bot = 1,
    Payee,
    Trader,
    DepositAddress,
}

/// The same for every seed, so that the built-in list of names can know it.
fn hot_wallet(index: u64) -> Address {
    let mut address = Address([0xde; 32]);
    address.0[31] = index as u8;
    address
}

#[derive(Clone)]
pub(super) struct Wallets {
    seed: u64,
    rng: ChaCha8Rng,
    /// SUI, then USDC.
    coins: Vec<Coin>,
    /// By time since the start.
    agenda: BinaryHeap<Reverse<(Millis, Act)>>,
    now: Millis,
}

impl Wallets {
    pub fn new(seed: u64, first_checkpoint: u64) -> Self {
        let rng = ChaCha8Rng::from_seed(hash([seed, first_checkpoint, u64::MAX - 1]));
        let coins = Coins::default().iter().cloned().collect();
        let mut wallets = Self { seed, rng, coins, agenda: BinaryHeap::new(), now: 0 };
        // The first minute has sightings, one of them soon followed by a move.
        let opening =
            [(1, Act::Crowd), (12, Act::Sweep), (20, Act::PassThrough), (45, Act::Trade), (9_000, Act::SweepRun)];
        opening.into_iter().for_each(|(seconds, act)| wallets.plan(seconds * SECOND, act));
        wallets.plan(50 * SECOND, Act::Small(wallets.resident(Role::Bot, 0)));
        (0..HOT_WALLETS).for_each(|hot| wallets.recur(15.0, Act::Withdrawal(hot)));
        (0..).zip(BOT_PERIODS).for_each(|(bot, period)| wallets.plan(period / 20, Act::Payout(bot)));
        wallets.plan(30 * SECOND, Act::Deposit(1));
        wallets.plan(40 * MINUTE, Act::Rebalance);
        wallets
    }

    /// The next transfer and its time, if that is no later than `limit`.
    pub fn next_by(&mut self, limit: Millis) -> Option<(Millis, Transfer)> {
        self.agenda.peek().filter(|Reverse((at, _))| *at <= limit)?;
        let Reverse((at, act)) = self.agenda.pop()?;
        self.now = at;
        Some((at, self.perform(act)))
    }

    fn perform(&mut self, act: Act) -> Transfer {
        let (stranger, other) = (Address(self.rng.random()), Address(self.rng.random()));
        match act {
            Act::Crowd => {
                self.recur(980.0, act);
                self.small(stranger, other)
            }
            Act::Small(sender) => self.small(sender, other),
            Act::Sweep => {
                self.recur(52.0, act);
                self.perform(Act::SweepOnce)
            }
            Act::SweepRun => {
                self.recur(1.0 / 6.0, act);
                for _ in 0..self.rng.random_range(15..42) {
                    let delay = self.rng.random_range(0..MINUTE);
                    self.plan(delay, Act::SweepOnce);
                }
                self.perform(Act::SweepOnce)
            }
            Act::SweepOnce => {
                let hot = self.rng.random_range(0..HOT_WALLETS);
                self.perhaps_again(0.02, stranger);
                self.large(stranger, vec![hot_wallet(hot)], hot as usize % 2, 8.0, false)
            }
            Act::Deposit(customer) => {
                let next = self.rng.random_range(0..CUSTOMERS);
                self.recur(8.0, Act::Deposit(next));
                let (holder, address) =
                    (self.resident(Role::Trader, customer), self.resident(Role::DepositAddress, customer));
                self.perhaps_again(0.1, holder);
                let paid = self.large(holder, vec![address], customer as usize % 2, 4_000.0, true);
                let delay = self.rng.random_range(MINUTE..8 * MINUTE);
                self.plan(delay, Act::SweepDeposit(customer, paid.amount));
                paid
            }
            Act::SweepDeposit(customer, amount) => {
                let (address, hot) =
                    (self.resident(Role::DepositAddress, customer), hot_wallet(customer % HOT_WALLETS));
                self.perhaps_again(0.05, address);
                Transfer { amount, ..self.large(address, vec![hot], customer as usize % 2, 1.0, false) }
            }
            Act::Rebalance => {
                self.recur(1.0, act);
                let to = self.rng.random_range(1..HOT_WALLETS);
                self.large(hot_wallet(0), vec![hot_wallet(to)], to as usize % 2, 10_000.0, true)
            }
            Act::PassThrough => {
                self.recur(10.0, act);
                let delay = self.rng.random_range(10 * SECOND..100 * SECOND);
                self.plan(delay, Act::PassOn(stranger));
                self.small(stranger, other)
            }
            Act::PassOn(sender) => {
                self.perhaps_again(0.5, sender);
                self.large(sender, vec![other], 1, 40.0, true)
            }
            Act::Withdrawal(hot) => {
                self.recur(17.0, act);
                let sender = hot_wallet(hot);
                if self.rng.random_bool(0.42) {
                    self.large(sender, vec![other], hot as usize % 2, 25.0, false)
                } else {
                    self.small(sender, other)
                }
            }
            Act::Payout(bot) => {
                let jitter = self.rng.random_range(-5 * SECOND..5 * SECOND);
                self.plan(BOT_PERIODS[bot as usize] + jitter, act);
                let payees = (0..3 + bot).map(|payee| self.resident(Role::Payee, bot * 10 + payee)).collect();
                self.large(self.resident(Role::Bot, bot), payees, bot as usize % 2, 2.0, true)
            }
            Act::Trade => {
                self.recur(20.0, act);
                let trader = self.rng.random_range(0..TRADERS);
                let (sender, restless) = (self.resident(Role::Trader, trader), trader % 4 == 0);
                self.perhaps_again(if restless { 0.55 } else { 0.03 }, sender);
                let recipient = if restless { other } else { hot_wallet(trader % HOT_WALLETS) };
                self.large(sender, vec![recipient], usize::from(trader % 3 == 0), 400.0, trader % 2 == 1)
            }
        }
    }

    fn plan(&mut self, delay: Millis, act: Act) {
        self.agenda.push(Reverse((self.now + delay, act)));
    }

    /// Plans the next of a Poisson process.
    fn recur(&mut self, per_hour: f64, act: Act) {
        let wait = -(1.0 - self.rng.random::<f64>()).ln() * HOUR as f64 / per_hour;
        self.plan(wait as Millis, act);
    }

    /// A log-logistic delay, near mainnet's: 40 s, 132 s and 597 s at the 10th, 50th and 90th percentile.
    fn perhaps_again(&mut self, chance: f64, sender: Address) {
        if self.rng.random_bool(chance) {
            let quantile: f64 = self.rng.random_range(0.01..0.96);
            self.plan((132e3 * (quantile / (1.0 - quantile)).powf(0.6)) as Millis, Act::Small(sender));
        }
    }

    /// A wallet that is the same in every run of this seed.
    fn resident(&self, role: Role, index: u64) -> Address {
        Address(hash([self.seed, index, u64::MAX - 2 - role as u64]))
    }

    fn small(&mut self, sender: Address, recipient: Address) -> Transfer {
        let coin = &self.coins[usize::from(self.rng.random_bool(0.08))];
        let amount = (coin.threshold as f64 * 10f64.powf(self.rng.random_range(-6.0..-0.1))) as u128;
        payment(sender, coin.coin_type.clone(), amount, vec![recipient])
    }

    /// From one threshold up to `most` of them.
    fn large(&mut self, sender: Address, recipients: Vec<Address>, coin: usize, most: f64, round: bool) -> Transfer {
        let coin = &self.coins[coin];
        let amount = (coin.threshold as f64 * most.powf(self.rng.random())) as u128;
        let amount = amount.next_multiple_of(if round { 10 * coin.unit() } else { 1 });
        payment(sender, coin.coin_type.clone(), amount, recipients)
    }
}
