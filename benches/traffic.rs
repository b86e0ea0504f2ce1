//! Simulated rounds at mainnet's rate: half from new wallets, and the rest from wallets with habits.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rimba_core::{
    Millis,
    chain::{Address, Checkpoint, Coins, Transfer},
    rounds::{ChainId, Source},
};
use rimba_sim::node::Block;

/// That of the demo, so that the demo can go on from a ledger written here.
pub const CHAIN_ID: &str = "rimba-simulated-1";
/// 140 sightings an hour.
pub const ROUND_EVERY: Millis = 25_700;
pub const CHECKPOINT_EVERY: Millis = 238;
/// In a large ledger, a model's window ends at each multiple of this many outcomes.
pub const REFIT_EVERY: u64 = 2_048;
/// Between two sightings. The real checkpoints have one for every two.
const SMALL_TRANSFERS: u32 = 50;

pub fn address(number: u64) -> Address {
    Address(ChaCha8Rng::seed_from_u64(number).random())
}

pub struct Traffic {
    random: ChaCha8Rng,
    coins: Coins,
    pub number: u64,
    pub time: Millis,
    /// Wallets are numbered from 0 up to this.
    pub wallets: u64,
    pub rounds: u64,
    /// Senders that have yet to make the move that they were drawn for.
    moving: Vec<Address>,
}

impl Traffic {
    pub fn new() -> Self {
        Self {
            random: ChaCha8Rng::seed_from_u64(1),
            coins: Coins::default(),
            number: 400_000_000,
            time: 1_700_000_000_000,
            wallets: 1,
            rounds: 0,
            moving: Vec::new(),
        }
    }

    /// A checkpoint with no transfer.
    pub fn quiet(&mut self, later: Millis) -> Checkpoint {
        (self.number, self.time) = (self.number + 1, self.time + later);
        let empty = Checkpoint::empty(ChainId(CHAIN_ID.into()), self.number, self.time, Source::Simulated);
        Checkpoint { digest: Block::digest(self.number, 0), ..empty }
    }

    /// A checkpoint with all the small transfers from one sighting to the next, among known wallets.
    pub fn small_transfers(&mut self) -> Checkpoint {
        let mut checkpoint = self.quiet(ROUND_EVERY);
        let coin_type = &self.coins.find("SUI").unwrap().coin_type;
        for position in 1..=SMALL_TRANSFERS {
            let sender = (self.wallets as f64).powf(self.random.random::<f64>()) as u64;
            let transfer = Transfer {
                digest: Block::digest(self.number, position),
                sender: address(sender),
                coin_type: coin_type.clone(),
                amount: self.random.random_range(1..1_000_000_000),
                recipients: vec![address(sender + self.random.random_range(1..self.wallets))],
                gains: Vec::new(),
            };
            checkpoint.add_transaction(vec![transfer], &self.coins);
        }
        checkpoint
    }

    /// The next checkpoint at mainnet's pace.
    pub fn next(&mut self, sighted: bool) -> Checkpoint {
        if sighted { self.round(CHECKPOINT_EVERY) } else { self.quiet(CHECKPOINT_EVERY) }
    }

    /// A checkpoint with one sighting, and the moves that have come due.
    pub fn round(&mut self, later: Millis) -> Checkpoint {
        let mut checkpoint = self.quiet(later);
        let random = &mut self.random;
        let new = random.random_bool(0.5);
        let wallet = if new { self.wallets } else { (self.wallets as f64).powf(random.random::<f64>()) as u64 };
        self.wallets += u64::from(new);
        self.rounds += 1;
        let coin = self.coins.find(if wallet % 4 == 0 { "USDC" } else { "SUI" }).unwrap();
        let amount = (coin.threshold as f64 * 40f64.powf(random.random::<f64>().powi(2))) as u128 + 1;
        let amount = if random.random_bool(0.2) { amount.next_multiple_of(10 * coin.unit()) } else { amount };
        let usual = if random.random_bool(0.6) { wallet % 97 } else { random.random_range(0..self.wallets) };
        let recipients = (0..[1, 1, 1, 1, 1, 1, 1, 1, 2, 5][random.random_range(0..10)])
            .map(|offset| usual + offset)
            .filter(|other| *other != wallet);
        let recipients: Vec<Address> = recipients.map(address).collect();
        let recipients = if recipients.is_empty() { vec![address(u64::MAX)] } else { recipients };
        let sighted = Transfer {
            digest: String::new(),
            sender: address(wallet),
            coin_type: coin.coin_type.clone(),
            amount,
            recipients,
            gains: Vec::new(),
        };
        let moves = self.moving.extract_if(.., |_| random.random_bool(0.2)).collect::<Vec<_>>().into_iter();
        let moves = moves.map(|sender| Transfer {
            sender,
            amount: 1_000,
            recipients: vec![address(u64::MAX)],
            ..sighted.clone()
        });
        for (position, transfer) in (1..).zip([sighted.clone()].into_iter().chain(moves)) {
            checkpoint.add_transaction(
                vec![Transfer { digest: Block::digest(self.number, position), ..transfer }],
                &self.coins,
            );
        }
        if random.random_bool(if new { 0.09 } else { [0.05, 0.3, 0.9][wallet as usize % 3] }) {
            self.moving.push(sighted.sender);
        }
        checkpoint
    }
}
