//! The ledger, folded: about 220 bytes for each round with its indexes. Whole rounds stay in the store.

mod fold;
mod legend;
mod notes;
mod totals;
mod wallets;

use std::{collections::VecDeque, sync::Arc};

pub use rimba_core::chunked::Chunked;
use rimba_core::{
    Millis,
    chain::{Coin, Gap, Tip},
    forecast::Forecaster,
    rounds::{ChainId, Chance, Entrant, Grader},
    score::ScoredRound,
    wallets::{Pages, Party, Routine},
};
use rimba_runtime::api::filter::{Facts, Paid, RoundFilter};
use rimba_streams::Position;
use serde::{Deserialize, Serialize};

pub use self::{
    fold::Fold,
    legend::Legend,
    notes::NoteSlot,
    totals::{Data, Totals},
    wallets::{Link, Payees, Wallets},
};
use self::{notes::Notes, wallets::Payee};

/// Raise it when [`Saved`] changes its shape or meaning, so that older snapshots are ignored.
pub const SNAPSHOT_LAYOUT: u32 = 6;

/// A round, and where the rest of it is. Entry numbers take 32 bits, which outlast any store.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Slot {
    pub round: ScoredRound,
    /// Its place among the rounds.
    pub number: u32,
    /// The fingerprint of its id.
    pub id: [u8; 16],
    call: u32,
    /// 0 while pending.
    outcome: u32,
    /// The sender's previous round.
    pub previous: Link,
    pub payees: Payees,
    /// In base units.
    pub amount: u64,
    /// Negative if there is none.
    usd_value: f64,
    /// Milliseconds from the sighting to its outcome.
    pub wait: u32,
}

impl Slot {
    pub fn usd_value(&self) -> Option<f64> {
        Some(self.usd_value).filter(|dollars| *dollars >= 0.0)
    }

    /// The first half of its id's fingerprint.
    pub fn mark(&self) -> u64 {
        mark(self.id)
    }

    /// The numbers of its call's entry and its outcome's.
    pub fn place(&self) -> (u64, Option<u64>) {
        (self.call.into(), (self.outcome > 0).then_some(self.outcome.into()))
    }
}

fn mark(id: [u8; 16]) -> u64 {
    u128::from_le_bytes(id) as u64
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Submitted {
    pub round: u32,
    pub bot: u32,
    pub probability: f64,
}

/// All that a snapshot holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Saved {
    pub tables: Tables,
    /// It keeps each round's number. It is large after a busy hour, and no query reads it.
    grader: Grader<u32>,
}

/// What queries read. A clone is cheap, and stays as it was while the fold goes on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tables {
    /// Of the last entry applied.
    pub position: Position,
    /// Of the last entry that changed a round or added a bot's forecast. Scores depend on nothing later.
    pub rounds_changed: Position,
    /// In the order of their calls. A round's number is its place here.
    pub rounds: Chunked<Slot>,
    pub legend: Legend,
    /// By the legend's numbers.
    pub coins: Vec<Coin>,
    pub wallets: Wallets,
    pub bots: Chunked<Arc<Entrant>>,
    pub submitted: Chunked<Submitted>,
    pub notes: Notes,
    pub chain_id: Option<ChainId>,
    /// The newest checkpoint that the ledger mentions.
    pub tip: Option<Tip>,
    /// Newest first, each with the time of the last checkpoint before it.
    pub gaps: VecDeque<(Gap, Option<Millis>)>,
    pub gap_count: u32,
    pub sightings: u32,
    /// For each chance, how many of the oldest rounds have had their whole window.
    settled: [u32; Chance::ALL.len()],
}

impl Tables {
    /// The rounds that a wallet sent, newest first, tracked ones too.
    pub fn sent(&self, wallet: u32) -> impl Iterator<Item = &Slot> {
        let at = |link: Link| self.rounds.get(link.round()?);
        std::iter::successors(
            self.wallets.get(wallet).and_then(|wallet| at(wallet.sent)),
            move |slot| at(slot.previous),
        )
    }

    /// The sightings that paid a wallet, newest first.
    pub fn received(&self, wallet: u32) -> impl Iterator<Item = &Slot> {
        let at = |link: Link| self.rounds.get(link.round()?);
        let newest = self.wallets.get(wallet).and_then(|wallet| at(wallet.received));
        let rounds = std::iter::successors(newest, move |slot| at(self.wallets.payee(slot, wallet)?.previous));
        rounds.filter(|slot| !slot.round.tracked)
    }

    pub fn payer(&self, slot: &Slot, pages: &Pages) -> Party {
        Party { wallet: self.wallets.fingerprint(slot.round.wallet), hub: pages.payer_hub(slot.number) }
    }

    /// Each with its wallet's number.
    pub fn payees<'a>(&'a self, slot: &Slot, pages: &'a Pages) -> impl Iterator<Item = (u32, Paid)> + use<'a> {
        let paid = |(payee, (hub, movement)): (&Payee, _)| {
            let share = (payee.amount > 0).then_some(payee.amount.into());
            (
                payee.wallet,
                Paid { payee: Party { wallet: self.wallets.fingerprint(payee.wallet), hub }, share, movement },
            )
        };
        self.wallets.payees(slot).zip(pages.payees(slot.number)).map(paid)
    }

    /// How much of a round a filter asks for, in base units. `None` if it does not pass.
    pub fn share(&self, slot: &Slot, filter: &RoundFilter, pages: &Pages) -> Option<u128> {
        let round = &slot.round;
        let facts = Facts {
            payer: self.payer(slot, pages),
            payees: self.payees(slot, pages).map(|(_, paid)| paid),
            coin_type: &self.coins.get(round.coin as usize)?.coin_type,
            amount: slot.amount.into(),
            usd_value: slot.usd_value(),
            probability: round.forecasts.probability(Forecaster::Blend).unwrap_or_default(),
            hub_chance: round.outlook.get(Chance::Hub60, Forecaster::Blend),
            routine: round.routine,
            seen_before: round.seen_before,
            tracked: round.tracked,
        };
        filter.share(facts, &pages.names)
    }

    /// Whether a transfer by this wallet at this time is a routine sender's, given its earlier rounds, newest first.
    pub fn is_routine<'a>(earlier: impl Iterator<Item = &'a Slot>, time: Millis) -> bool {
        Routine::follows(earlier.filter(|slot| !slot.round.tracked).map(|slot| slot.round.time), time)
    }
}
