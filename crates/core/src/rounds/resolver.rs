//! Open rounds, and how checkpoints settle them. Only checkpoint time counts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    chain::{Address, Checkpoint, Coins, Gap, Tip},
    rounds::{Answer, Call, Entrant, Move, Origin, Outcome},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenRound {
    pub call: Arc<Call>,
    /// The bots that have a forecast on it.
    pub bots: Vec<Entrant>,
}

/// Rounds are keyed by the number of their call's ledger entry.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resolver {
    open: BTreeMap<u64, OpenRound>,
    by_sender: HashMap<Address, BTreeSet<u64>>,
    by_deadline: BTreeSet<(Millis, u64)>,
}

impl Resolver {
    pub fn open(&mut self, entry: u64, call: Arc<Call>) {
        self.by_sender.entry(call.sighting.transfer.sender).or_default().insert(entry);
        self.by_deadline.insert((call.deadline(), entry));
        self.open.insert(entry, OpenRound { call, bots: Vec::new() });
    }

    pub fn close(&mut self, entry: u64) -> Option<Arc<Call>> {
        let call = self.open.remove(&entry)?.call;
        self.by_deadline.remove(&(call.deadline(), entry));
        let sender = &call.sighting.transfer.sender;
        let others = self.by_sender.get_mut(sender)?;
        others.remove(&entry);
        if others.is_empty() {
            self.by_sender.remove(sender);
        }
        Some(call)
    }

    pub fn get(&self, entry: u64) -> Option<&OpenRound> {
        self.open.get(&entry)
    }

    pub fn get_mut(&mut self, entry: u64) -> Option<&mut OpenRound> {
        self.open.get_mut(&entry)
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    /// The calls of the sender's open sightings, newest first. Tracked rounds are left out.
    pub fn sightings_of(&self, sender: &Address) -> impl Iterator<Item = &Arc<Call>> {
        self.entries_of(sender).rev().map(|(_, call)| call).filter(|call| call.origin == Origin::Sighting)
    }

    /// The outcomes that a checkpoint decides: moves first, then expiries. `coins` name the moves' coins.
    pub fn settle(&self, checkpoint: &Checkpoint, coins: &Coins) -> Vec<Outcome> {
        let mut moved: BTreeMap<u64, Outcome> = BTreeMap::new();
        let in_window = |(_, call): &(u64, &Arc<Call>)| {
            checkpoint.number > call.sighting.checkpoint && checkpoint.time <= call.deadline()
        };
        // Each sender's rounds that no transfer has decided yet.
        let mut undecided: HashMap<Address, Vec<(u64, &Arc<Call>)>> = HashMap::default();
        for transfer in checkpoint.transfers().filter(|transfer| self.by_sender.contains_key(&transfer.sender)) {
            let rounds = undecided
                .entry(transfer.sender)
                .or_insert_with(|| self.entries_of(&transfer.sender).filter(in_window).collect());
            for (entry, call) in rounds.extract_if(.., |(_, call)| call.question.rule.counts(transfer)) {
                let moved_by = Move { transfer: transfer.clone(), coin: coins.get(&transfer.coin_type).cloned() };
                moved.insert(entry, outcome(entry, call, Answer::Yes, checkpoint.tip(), Some(moved_by)));
            }
        }
        let expired = self.by_deadline.range(..(checkpoint.time, 0));
        let expired =
            expired.map(|(_, entry)| outcome(*entry, &self.open[entry].call, Answer::No, checkpoint.tip(), None));
        moved.into_values().chain(expired).map(|outcome| Outcome { reading: checkpoint.reading, ..outcome }).collect()
    }

    /// A gap could hide any open round's move, so it voids them all. `time` is the last one seen.
    pub fn void(&self, gap: &Gap, time: Millis) -> Vec<Outcome> {
        let void = |(entry, round): (&u64, &OpenRound)| {
            let time = time.max(round.call.sighting.time);
            let at = Tip { checkpoint: gap.first, time, source: round.call.labels.stream };
            outcome(*entry, &round.call, Answer::Void, at, None)
        };
        self.open.iter().map(void).collect()
    }

    fn entries_of(&self, sender: &Address) -> impl DoubleEndedIterator<Item = (u64, &Arc<Call>)> {
        self.by_sender.get(sender).into_iter().flatten().map(|entry| (*entry, &self.open[entry].call))
    }
}

fn outcome(call_entry: u64, call: &Call, answer: Answer, at: Tip, moved_by: Option<Move>) -> Outcome {
    Outcome {
        round_id: call.round_id.clone(),
        call_entry,
        answer,
        checkpoint: at.checkpoint,
        time: at.time,
        digest: moved_by.as_ref().map(|moved| moved.transfer.digest.clone()).unwrap_or_default(),
        moved_by: moved_by.map(Arc::new),
        source: at.source,
        reading: call.reading,
    }
}
