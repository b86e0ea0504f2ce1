//! The ledger, folded: about 170 bytes for each round with its indexes. Whole rounds stay in the store.

mod chunked;
mod names;
mod notes;
mod totals;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use foldhash::HashMap;
use rimba_core::{
    Millis,
    chain::{Address, Gap, Tip},
    memory::NoteId,
    rounds::{BotForecast, Call, ChainId, Chance, Entrant, Grader, Labels, Origin, Outcome, Record, RoundId, Watched},
    score::ScoredRound,
    wallets::Routine,
};
use rimba_ledger::LedgerEntry;
use rimba_streams::Position;
use serde::{Deserialize, Serialize};

use self::notes::{NoteNumbers, Notes};
pub use self::{
    chunked::Chunked,
    names::Names,
    notes::NoteSlot,
    totals::{Data, Totals},
};

/// Raise it when [`Tables`] changes its shape or meaning, so that older snapshots are ignored.
pub const SNAPSHOT_LAYOUT: u32 = 3;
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
    /// The number of the sender's previous round.
    pub previous: Option<u32>,
}

impl Slot {
    /// The numbers of its call's entry and its outcome's.
    pub fn place(&self) -> (u64, Option<u64>) {
        (self.call.into(), (self.outcome > 0).then_some(self.outcome.into()))
    }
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
    pub names: Names,
    /// The fingerprint of each wallet's address.
    wallets: Chunked<u64>,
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

/// The tables, with the indexes that are derived from them.
pub struct Fold {
    pub tables: Tables,
    pub totals: Totals,
    by_id: HashMap<[u8; 16], u32>,
    wallet_numbers: HashMap<u64, u32>,
    /// By wallet number.
    newest_rounds: Vec<u32>,
    /// The pending rounds' numbers, by their calls' entry numbers.
    open: BTreeMap<u32, u32>,
    bot_numbers: HashMap<Arc<Entrant>, u32>,
    note_numbers: NoteNumbers,
}

impl Fold {
    pub fn new(tables: Tables, headline: Labels) -> Self {
        let mut totals = Totals::new(headline);
        let mut by_id = HashMap::default();
        by_id.reserve(tables.rounds.len() as usize);
        let mut newest_rounds = vec![0; tables.wallets.len() as usize];
        let mut open = BTreeMap::new();
        for (slot, number) in tables.rounds.iter().zip(0..) {
            Chance::ALL.into_iter().for_each(|chance| totals.add(&slot.round, chance, 1));
            by_id.insert(slot.id, number);
            newest_rounds[slot.round.wallet as usize] = number;
            if slot.outcome == 0 {
                open.insert(slot.call, number);
            }
        }
        Self {
            totals,
            by_id,
            wallet_numbers: tables.wallets.iter().copied().zip(0..).collect(),
            newest_rounds,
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
        self.tables.rounds.get(*self.by_id.get(&round_id.fingerprint())?)
    }

    pub fn note(&self, id: NoteId) -> Option<u32> {
        self.note_numbers.get(&id).copied()
    }

    pub fn wallet(&self, sender: &Address) -> Option<u32> {
        self.wallet_numbers.get(&sender.fingerprint()).copied()
    }

    pub fn newest_round_of(&self, wallet: u32) -> Option<u32> {
        self.newest_rounds.get(wallet as usize).copied()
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
        let sender = call.sighting.transfer.sender.fingerprint();
        let wallet = *self.wallet_numbers.entry(sender).or_insert_with(|| tables.wallets.push(sender));
        let previous = self.newest_rounds.get_mut(wallet as usize).map(|newest| std::mem::replace(newest, number));
        if previous.is_none() {
            self.newest_rounds.push(number);
        }
        let coin = tables.names.add_coin(&call.sighting.coin.coin_type, call.sighting.coin.symbol.as_str());
        let mut round = ScoredRound::of_call(call, wallet, coin, tables.names.add_question(&call.question));
        if call.outlook.is_empty() {
            // Release 0.1.0 did not mark routine senders.
            let earlier = std::iter::successors(previous.and_then(|number| tables.rounds.get(number)), |slot| {
                tables.rounds.get(slot.previous?)
            });
            let oldest = earlier.filter(|slot| !slot.round.tracked).nth(Routine::SIGHTINGS - 1);
            round.routine = oldest.is_some_and(|oldest| round.time - oldest.round.time <= Routine::SPAN);
        }
        if call.origin == Origin::Sighting {
            tables.names.newest_question = Some(call.question.clone());
            tables.sightings += 1;
        }
        let id = call.round_id.fingerprint();
        tables.rounds.push(Slot { round, id, call: entry, outcome: 0, previous });
        self.by_id.insert(id, number);
        self.open.insert(entry, number);
    }

    fn resolve_round(&mut self, entry: u32, outcome: &Outcome) {
        let number = self.open.remove(&(outcome.call_entry as u32));
        if let Some(slot) = number.and_then(|number| self.tables.rounds.get_mut(number)) {
            slot.outcome = entry;
            slot.round.resolve(outcome);
            self.totals.add(&slot.round, Chance::Main, 1);
        }
    }

    fn submit(&mut self, forecast: &BotForecast) {
        let Some(&round) = self.by_id.get(&forecast.round_id.fingerprint()) else { return };
        let name = Arc::new(forecast.entrant.clone());
        let bot = *self.bot_numbers.entry(name.clone()).or_insert_with(|| self.tables.bots.push(name));
        self.tables.submitted.push(Submitted { round, bot, probability: forecast.probability.get() });
    }
}
