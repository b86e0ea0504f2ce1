//! Applies the ledger's entries to the tables.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use hashbrown::HashTable;
use rimba_core::{
    Millis,
    chain::Coins,
    memory::NoteId,
    rounds::{BotForecast, Call, Chance, Entrant, Grader, Origin, Outcome, Record, RoundId, Watched},
    score::ScoredRound,
    wallets::{Floods, narrow},
};
use rimba_ledger::LedgerEntry;
use rimba_runtime::Config;
use rimba_streams::Position;

use super::{Link, Saved, Slot, Submitted, Tables, Totals, mark, notes::NoteNumbers, wallets::WalletNumbers};

const GAPS_KEPT: usize = 100;

/// The tables, with the indexes that are derived from them.
pub struct Fold {
    pub tables: Tables,
    pub totals: Totals,
    grader: Grader<u32>,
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
    pub fn new(Saved { tables, grader }: Saved, config: &Config) -> Self {
        let mut totals = Totals::new(config.headline);
        totals.begin_era(tables.legend.eras.at(Millis::MAX).start);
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
            grader,
            prices: config.rules.coins.clone(),
            by_id,
            wallet_numbers: WalletNumbers::new(&tables.wallets),
            open,
            bot_numbers: tables.bots.iter().cloned().zip(0..).collect(),
            note_numbers: tables.notes.slots.iter().map(|slot| slot.id).zip(0..).collect(),
            tables,
        }
    }

    pub fn saved(&self) -> Saved {
        Saved { tables: self.tables.clone(), grader: self.grader.clone() }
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
            Record::Thresholds(thresholds) if thresholds.changed => {
                tables.legend.eras.begin(tables.tip.map_or(0, |tip| tip.time + 1));
                tables.rounds_changed = position;
            }
            Record::Thresholds(_) | Record::Quotes(_) | Record::Batch(_) | Record::Refused(_) | Record::Mark => {}
        }
        self.totals.begin_era(self.tables.legend.eras.at(Millis::MAX).start);
        self.grade(position, entry);
        let now = match &entry.record {
            Record::Call(call) => Some(call.sighting.time),
            Record::Outcome(outcome) => Some(outcome.time),
            _ => entry.progress.tip.map(|tip| tip.time),
        };
        now.into_iter().for_each(|now| self.settle(now));
    }

    /// Lets the windows that ended before this time be scored.
    fn settle(&mut self, now: Millis) {
        let Tables { rounds, settled, rounds_changed, position, .. } = &mut self.tables;
        for (chance, next) in Chance::ALL.into_iter().zip(settled) {
            while rounds.get(*next).is_some_and(|slot| slot.round.deadline(chance) < now)
                && let Some(Slot { round, .. }) = rounds.get_mut(*next)
            {
                round.settle(chance);
                self.totals.add(round, chance, 1);
                (*next, *rounds_changed) = (*next + 1, *position);
            }
        }
    }

    fn grade(&mut self, position: Position, entry: &LedgerEntry) {
        let Self { tables: Tables { rounds, rounds_changed, .. }, totals, grader, .. } = self;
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
            tables.legend.eras.sighted(&call.sighting.coin.coin_type, call.sighting.coin.threshold, round.time);
        }
        let id = call.round_id.fingerprint();
        let (amount, usd_value) = (narrow(call.sighting.transfer.amount), call.dollars(&self.prices).unwrap_or(-1.0));
        tables.rounds.push(Slot {
            round,
            number,
            id,
            call: entry,
            outcome: 0,
            previous,
            payees,
            amount,
            usd_value,
            wait: 0,
        });
        self.by_id.insert_unique(mark(id), number, |number| tables.rounds.get(*number).map_or(0, Slot::mark));
        self.open.insert(entry, number);
        if call.flood && call.origin == Origin::Sighting {
            self.count_apart(wallet, call.sighting.time);
        }
    }

    /// Takes the sightings that led up to a wallet's newest, which is a flood's, out of the scores.
    fn count_apart(&mut self, wallet: u32, time: Millis) {
        let earlier = self.tables.sent(wallet).filter(|slot| !slot.round.tracked).skip(1);
        let lead_up = earlier.take_while(|slot| !slot.round.flood && time - slot.round.time <= Floods::SPAN);
        let mut had_last_headline_round = false;
        for number in lead_up.map(|slot| slot.number).collect::<Vec<u32>>() {
            if let Some(Slot { round, .. }) = self.tables.rounds.get_mut(number) {
                Chance::ALL.into_iter().for_each(|chance| self.totals.add(round, chance, -1));
                had_last_headline_round |= self.totals.last_headline_round == Some(round.time);
                round.flood = true;
            }
        }
        if had_last_headline_round {
            self.totals.find_last_headline_round(self.tables.rounds.iter().rev().map(|slot| &slot.round));
        }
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
