//! The ledger, folded: about 220 bytes for each round with its indexes. Whole rounds stay in the store.

mod chunked;
mod legend;
mod notes;
mod totals;
mod wallets;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use foldhash::HashMap;
use hashbrown::HashTable;
use rimba_core::{
    Millis,
    chain::{Coin, Coins, Gap, Tip},
    memory::NoteId,
    rounds::{BotForecast, Call, ChainId, Chance, Entrant, Grader, Origin, Outcome, Record, RoundId, Watched},
    score::ScoredRound,
    wallets::Routine,
};
use rimba_ledger::LedgerEntry;
use rimba_runtime::Config;
use rimba_streams::Position;
use serde::{Deserialize, Serialize};

pub use self::{
    chunked::Chunked,
    legend::Legend,
    notes::NoteSlot,
    totals::{Data, Totals},
    wallets::{Link, Payees, Wallets, narrow},
};
use self::{
    notes::{NoteNumbers, Notes},
    wallets::WalletNumbers,
};

/// Raise it when [`Tables`] changes its shape or meaning, so that older snapshots are ignored.
pub const SNAPSHOT_LAYOUT: u32 = 4;
const GAPS_KEPT: usize = 100;

/// A round, and where the rest of it is. Entry numbers take 32 bits, which outlast any store.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Slot {
    pub round: ScoredRound,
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

/// All that a snapshot holds. A clone is cheap, and stays as it was while the fold goes on.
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
    /// It keeps each round's number.
    grader: Grader<u32>,
    pub submitted: Chunked<Submitted>,
    pub notes: Notes,
    pub chain_id: Option<ChainId>,
    /// The newest checkpoint that the ledger mentions.
    pub tip: Option<Tip>,
    /// Newest first, each with the time of the last checkpoint before it.
    pub gaps: VecDeque<(Gap, Option<Millis>)>,
    pub gap_count: u32,
    pub sightings: u32,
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

    /// Whether a transfer by this wallet at this time is a routine sender's, given its earlier rounds, newest first.
    pub fn is_routine<'a>(earlier: impl Iterator<Item = &'a Slot>, time: Millis) -> bool {
        Routine::follows(earlier.filter(|slot| !slot.round.tracked).map(|slot| slot.round.time), time)
    }
}

/// The tables, with the indexes that are derived from them.
pub struct Fold {
    pub tables: Tables,
    pub totals: Totals,
    /// For the rounds that were stored with no price.
    prices: Coins,
    /// Rounds' numbers, by [`Slot::mark`].
    by_id: HashTable<u32>,
    wallet_numbers: WalletNumbers,
    /// The pending rounds' numbers, by their calls' entry numbers.
    open: BTreeMap<u32, u32>,
    bot_numbers: HashMap<Arc<Entrant>, u32>,
    note_numbers: NoteNumbers,
}

impl Fold {
    pub fn new(tables: Tables, config: &Config) -> Self {
        let mut totals = Totals::new(config.headline);
        let mut by_id = HashTable::with_capacity(tables.rounds.len() as usize);
        let mut open = BTreeMap::new();
        for (slot, number) in tables.rounds.iter().zip(0..) {
            Chance::ALL.into_iter().for_each(|chance| totals.add(&slot.round, chance, 1));
            by_id.insert_unique(slot.mark(), number, |number| tables.rounds.get(*number).map_or(0, Slot::mark));
            if slot.outcome == 0 {
                open.insert(slot.call, number);
            }
        }
        Self {
            totals,
            prices: config.rules.coins.clone(),
            by_id,
            wallet_numbers: WalletNumbers::new(&tables.wallets),
            open,
            bot_numbers: tables.bots.iter().cloned().zip(0..).collect(),
            note_numbers: tables.notes.slots.iter().map(|slot| slot.id).zip(0..).collect(),
            tables,
        }
    }

    pub fn apply(&mut self, position: Position, entry: &LedgerEntry) {
        let number = position.index as u32;
        let tables = &mut self.tables;
        tables.position = position;
        tables.tip = entry.progress.tip.or(tables.tip);
        if matches!(entry.record, Record::Call(_) | Record::Outcome(_) | Record::Forecast(_)) {
            tables.rounds_changed = position;
        }
        match &entry.record {
            Record::Opened(opened) => tables.chain_id = Some(opened.chain_id.clone()),
            Record::Call(call) => self.open_round(number, call),
            Record::Outcome(outcome) => self.resolve_round(number, outcome),
            Record::Forecast(forecast) => self.submit(forecast),
            Record::Gap(gap) => {
                tables.gaps.truncate(GAPS_KEPT - 1);
                tables.gaps.push_front((gap.clone(), tables.tip.map(|tip| tip.time)));
                tables.gap_count += 1;
            }
            Record::Written(written) => tables.notes.add(&mut self.note_numbers, number, &written.note, false),
            Record::Recalled(recalled) => {
                for found in &recalled.notes {
                    tables.notes.add(&mut self.note_numbers, number, &found.note, true);
                }
            }
            Record::Jobs(jobs) => jobs.iter().for_each(|job| tables.notes.update(&self.note_numbers, number, job)),
            Record::Batch(_) | Record::Refused(_) | Record::Mark => {}
        }
        self.grade(position, entry);
    }

    fn grade(&mut self, position: Position, entry: &LedgerEntry) {
        let (Tables { grader, rounds, rounds_changed, .. }, totals) = (&mut self.tables, &mut self.totals);
        let newest = rounds.len().saturating_sub(1);
        let changed = &mut |watched: &Watched<u32>, answered: Option<Chance>| {
            let Some(Slot { round, .. }) = rounds.get_mut(watched.kept) else { return };
            let affected =
                || Chance::ALL.into_iter().filter(|chance| answered.is_none_or(|answered| answered == *chance));
            affected().for_each(|chance| totals.add(round, chance, -1));
            (round.grades, *rounds_changed) = (watched.grades, position);
            affected().for_each(|chance| totals.add(round, chance, 1));
        };
        grader.apply(position.index, &entry.record, entry.progress.tip, |_| newest, changed);
        if let Some(finished) = entry.progress.tip {
            grader.advance(finished.time, changed);
        }
    }

    pub fn round(&self, round_id: &RoundId) -> Option<&Slot> {
        self.tables.rounds.get(self.number(round_id)?)
    }

    fn number(&self, round_id: &RoundId) -> Option<u32> {
        let id = round_id.fingerprint();
        self.by_id.find(mark(id), |number| self.tables.rounds.get(*number).is_some_and(|slot| slot.id == id)).copied()
    }

    pub fn note(&self, id: NoteId) -> Option<u32> {
        self.note_numbers.get(&id).copied()
    }

    /// The number of the wallet whose address has this fingerprint.
    pub fn wallet(&self, fingerprint: u64) -> Option<u32> {
        self.wallet_numbers.find(&self.tables.wallets, fingerprint)
    }

    /// The newest pending round that is older than this one, or than every round.
    pub fn pending_before(&self, slot: Option<&Slot>) -> Option<u32> {
        self.open.range(..slot.map_or(u32::MAX, |slot| slot.call)).next_back().map(|(_, number)| *number)
    }

    pub fn pending(&self) -> impl Iterator<Item = &Slot> {
        self.open.values().filter_map(|number| self.tables.rounds.get(*number))
    }

    fn open_round(&mut self, entry: u32, call: &Call) {
        let tables = &mut self.tables;
        let number = tables.rounds.len();
        let (wallet, previous, payees) = self.wallet_numbers.link(&mut tables.wallets, number, &call.sighting.transfer);
        let coin = tables.legend.add_coin(&call.sighting.coin.coin_type, call.sighting.coin.symbol.as_str());
        if coin as usize == tables.coins.len() {
            tables.coins.push(call.sighting.coin.clone());
        }
        let mut round = ScoredRound::of_call(call, wallet, coin, tables.legend.add_question(&call.question));
        if call.outlook.is_empty() {
            // A call from before there were outlooks does not mark a routine sender.
            let at = |link: Link| tables.rounds.get(link.round()?);
            round.routine =
                Tables::is_routine(std::iter::successors(at(previous), |slot| at(slot.previous)), round.time);
        }
        if call.origin == Origin::Sighting {
            tables.legend.newest_question = Some(call.question.clone());
            tables.sightings += 1;
        }
        let id = call.round_id.fingerprint();
        let (amount, usd_value) = (narrow(call.sighting.transfer.amount), call.dollars(&self.prices).unwrap_or(-1.0));
        tables.rounds.push(Slot { round, id, call: entry, outcome: 0, previous, payees, amount, usd_value, wait: 0 });
        self.by_id.insert_unique(mark(id), number, |number| tables.rounds.get(*number).map_or(0, Slot::mark));
        self.open.insert(entry, number);
    }

    fn resolve_round(&mut self, entry: u32, outcome: &Outcome) {
        let number = self.open.remove(&(outcome.call_entry as u32));
        if let Some(slot) = number.and_then(|number| self.tables.rounds.get_mut(number)) {
            slot.outcome = entry;
            slot.wait = (outcome.time - slot.round.time).try_into().unwrap_or(0);
            slot.round.resolve(outcome);
            self.totals.add(&slot.round, Chance::Main, 1);
        }
    }

    fn submit(&mut self, forecast: &BotForecast) {
        let Some(round) = self.number(&forecast.round_id) else { return };
        let name = Arc::new(forecast.entrant.clone());
        let bot = *self.bot_numbers.entry(name.clone()).or_insert_with(|| self.tables.bots.push(name));
        self.tables.submitted.push(Submitted { round, bot, probability: forecast.probability.get() });
    }
}
