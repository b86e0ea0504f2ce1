//! An endless seeded chain. Only its transfers are kept; the rest of a checkpoint follows from its number.

use std::{collections::VecDeque, time::Duration};

use rimba_core::{
    Millis,
    chain::{Address, Transfer},
};
use sui_rpc::proto::sui::rpc::v2 as sui;

use super::{Block, block::hash, habits::Wallets};

/// Mainnet makes 4.2 checkpoints a second.
const MILLIS_PER_CHECKPOINT: u64 = 238;
/// Checkpoints.
const SWAP_EVERY: u64 = 8;
/// About 26 hours of chain, whose transfers take a few megabytes.
pub(super) const RETAINED: u64 = 400_000;

/// The same three values always give the same chain. The seed alone sets the wallets and their habits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simulation {
    pub seed: u64,
    pub first_checkpoint: u64,
    pub first_time: Millis,
}

impl Simulation {
    /// From checkpoint 400,000,000, now.
    pub fn new(seed: u64) -> Self {
        Self { seed, first_checkpoint: 400_000_000, first_time: chrono::Utc::now().timestamp_millis() }
    }

    /// Starts this long ago. Returns it with its checkpoint of now.
    pub fn with_past(seed: u64, past: Duration) -> (Self, u64) {
        let (mut simulation, past) = (Self::new(seed), (past.as_millis() as u64).min(RETAINED * MILLIS_PER_CHECKPOINT));
        simulation.first_time -= past as Millis;
        (simulation, simulation.first_checkpoint + past / MILLIS_PER_CHECKPOINT)
    }

    /// Carries on after a checkpoint of an earlier run.
    pub fn after(seed: u64, checkpoint: u64, time: Millis) -> Self {
        Self { seed, first_checkpoint: checkpoint + 1, first_time: time + MILLIS_PER_CHECKPOINT as Millis }
    }
}

#[derive(Clone)]
pub(super) struct Simulated {
    start: Simulation,
    wallets: Wallets,
    newest: u64,
    /// By checkpoint, ascending.
    pub transfers: VecDeque<(u64, Transfer)>,
}

impl Simulated {
    pub fn new(mut start: Simulation) -> Self {
        start.first_checkpoint = start.first_checkpoint.max(1);
        let wallets = Wallets::new(start.seed, start.first_checkpoint);
        Self { start, wallets, newest: start.first_checkpoint - 1, transfers: VecDeque::new() }
    }

    pub fn first(&self) -> u64 {
        self.start.first_checkpoint
    }

    pub fn floor(&self) -> u64 {
        self.first().max(self.newest.saturating_sub(RETAINED))
    }

    pub fn time(&self, number: u64) -> Millis {
        self.start.first_time + ((number - self.first()) * MILLIS_PER_CHECKPOINT) as Millis
    }

    pub fn grow(&mut self, through: u64) {
        if through <= self.newest {
            return;
        }
        self.newest = through;
        while let Some((at, transfer)) = self.wallets.next_by(self.time(through) - self.start.first_time) {
            self.transfers.push_back((self.first() + (at as u64).div_ceil(MILLIS_PER_CHECKPOINT), transfer));
            let floor = self.floor();
            while self.transfers.pop_front_if(|(number, _)| *number < floor).is_some() {}
        }
    }

    pub fn get(&self, number: u64) -> Option<sui::Checkpoint> {
        if !(self.floor()..=self.newest).contains(&number) {
            return None;
        }
        // Mainnet has some 35 transactions in a checkpoint. One stands for them, so that a demo is light.
        let bystander = Address(hash([self.start.seed, number, u64::MAX]));
        let block = Block::salted(self.start.seed, number, self.time(number)).gas_only(bystander);
        let from = self.transfers.partition_point(|(held, _)| *held < number);
        let transfers = self.transfers.range(from..).take_while(|(held, _)| *held == number);
        let block = transfers.fold(block, |block, (_, transfer)| block.transfer(transfer));
        // A hundred SUI cost about $120, give or take a slow swing and each trader's luck.
        let swing = 4e6 * (number as f64 / 20_000.0).sin();
        let cost = (119_750_000.0 + swing) as u128 + u128::from(bystander.0[0]) * 2_000;
        Some(
            if number.is_multiple_of(SWAP_EVERY) { block.swap(bystander, 100_000_000_000, cost) } else { block }.into(),
        )
    }
}
