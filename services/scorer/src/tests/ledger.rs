//! Writes made-up ledgers.

use std::sync::Arc;

use rimba_core::{
    MINUTE, Millis, SECOND,
    chain::{Sighting, Tip, Transfer},
    naturalist::{CallInput, Naturalist},
    rounds::{Answer, Call, ChainId, Opened, Outcome, Record, RoundId, Source},
    rules::Rules,
    wallets::RecentTransfers,
};
use rimba_ledger::{LedgerEntry, Progress};
use rimba_streams::{Appended, Entry, Position, Store, Stream};

/// 2027-03-04T00:00:00Z.
pub const START: Millis = 1_804_118_400_000;

pub struct Ledger {
    pub store: Store,
    pub naturalist: Naturalist,
    pub head: Position,
    pub tip: Tip,
    pub traceparent: String,
    unwritten: Vec<Entry>,
    written: Position,
}

impl Ledger {
    pub fn new() -> Self {
        Self::on(Store::temporary().unwrap())
    }

    /// Its calls cite Walrus and come from Tatum, as the headline wants.
    pub fn on(store: Store) -> Self {
        let mut ledger = Self {
            store,
            naturalist: Naturalist::new(Rules::default()),
            head: Position::START,
            tip: Tip { checkpoint: 100, time: START, source: Source::Tatum },
            traceparent: String::new(),
            unwritten: Vec::new(),
            written: Position::START,
        };
        ledger.add(Record::Opened(Opened {
            chain_id: ChainId(ChainId::MAINNET.into()),
            nonce: 1,
            thresholds: 0,
            starter: None,
        }));
        ledger
    }

    pub fn add(&mut self, record: Record) {
        let entry = LedgerEntry::new(record, Progress { input: Position::START, tip: Some(self.tip) });
        let entry = LedgerEntry { traceparent: self.traceparent.clone(), ..entry };
        self.add_bytes(entry.encode().into());
        self.naturalist.apply(self.head.index, &entry.record, Some(self.tip));
    }

    pub fn add_bytes(&mut self, payload: Vec<u8>) {
        self.head = self.head.next(&payload);
        self.unwritten.push(Entry { position: self.head, payload: payload.into() });
    }

    pub async fn flush(&mut self) {
        let appended = self.store.append_entries(Stream::Rounds, self.written, &self.unwritten).await.unwrap();
        assert_eq!(appended, Appended::Written(self.head));
        self.unwritten.clear();
        self.written = self.head;
    }

    pub fn pass(&mut self, span: Millis) {
        self.tip = Tip { checkpoint: self.tip.checkpoint + 1, time: self.tip.time + span, ..self.tip };
    }

    pub fn call(&mut self, id: &str, wallet: u32, change: impl FnOnce(&mut Call)) -> Arc<Call> {
        self.pass(SECOND);
        let coin = self.naturalist.rules().coins.find(if wallet == 7 { "USDC" } else { "SUI" }).unwrap().clone();
        let transfer = Transfer {
            digest: id.into(),
            sender: format!("0x{wallet:x}").parse().unwrap(),
            coin_type: coin.coin_type.clone(),
            amount: coin.threshold + u128::from(wallet),
            recipients: vec!["0xbeef".parse().unwrap()],
            gains: Vec::new(),
        };
        let sighting = Sighting { transfer, coin, checkpoint: self.tip.checkpoint, time: self.tip.time };
        let input = CallInput::sighted(sighting, self.tip.source);
        let mut call = self.naturalist.call(input, &RecentTransfers::default(), None);
        call.labels.memory = rimba_core::rounds::Memory::Walrus;
        change(&mut call);
        let call = Arc::new(call);
        self.add(Record::Call(call.clone()));
        call
    }

    pub fn resolve(&mut self, id: &str, answer: Answer, after: Millis) {
        self.pass(after);
        let round_id = RoundId::new(id);
        let call_entry = self.naturalist.place(&round_id).unwrap().call();
        let Tip { checkpoint, time, source } = self.tip;
        self.add(Record::Outcome(Outcome {
            reading: Default::default(),
            round_id,
            call_entry,
            answer,
            checkpoint,
            time,
            digest: String::new(),
            moved_by: None,
            source,
        }));
    }

    pub fn round(&mut self, id: &str, wallet: u32, answer: Answer, change: impl FnOnce(&mut Call)) -> Arc<Call> {
        let call = self.call(id, wallet, change);
        self.resolve(id, answer, 15 * MINUTE + 1);
        call
    }

    /// Rounds `r0`, `r1` and so on, from 12 wallets in turn, with their notes. Every third is a YES.
    pub fn rounds(&mut self, count: u32) -> Vec<(Arc<Call>, bool)> {
        let round = |number: u32| {
            let moved = number.is_multiple_of(3);
            let call =
                self.round(&format!("r{number}"), number % 12, if moved { Answer::Yes } else { Answer::No }, |_| {});
            self.naturalist.notes_due(self.tip.time).into_iter().for_each(|note| self.add(note));
            (call, moved)
        };
        (0..count).map(round).collect()
    }
}
