//! Simulated rounds at mainnet's rate: half from new wallets, and the rest from wallets with habits.

use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rimba_core::{
    Millis, SECOND,
    address::Address,
    coin::Coins,
    input::{Checkpoint, Input},
    labels::{ChainId, Source},
    naturalist::{Ask, Naturalist},
    record::{Opened, Record},
    round::{Origin, RoundId},
    rules::Rules,
    trail::Trail,
    transfer::Transfer,
};
use rimba_ledger::{InputEntry, LedgerEntry, Progress};
use rimba_sim::node::Block;
use rimba_streams::{Appended, Position, Store, Stream};

/// That of the demo, so that the demo can go on from a ledger written here.
pub const CHAIN_ID: &str = "rimba-simulated-1";
/// 140 sightings an hour.
pub const ROUND_EVERY: Millis = 25_700;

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
            moving: Vec::new(),
        }
    }

    /// A checkpoint with no transfer.
    pub fn quiet(&mut self, later: Millis) -> Checkpoint {
        (self.number, self.time) = (self.number + 1, self.time + later);
        let (chain_id, digest) = (ChainId(CHAIN_ID.into()), Block::digest(self.number, 0));
        Checkpoint {
            chain_id,
            number: self.number,
            digest,
            time: self.time,
            source: Source::Simulated,
            node_time: self.time,
            sightings: vec![],
            others: vec![],
        }
    }

    /// A checkpoint with one sighting, and the moves that have come due.
    pub fn round(&mut self, later: Millis) -> Checkpoint {
        let mut checkpoint = self.quiet(later);
        let random = &mut self.random;
        let new = random.random_bool(0.5);
        let wallet = if new { self.wallets } else { (self.wallets as f64).powf(random.random::<f64>()) as u64 };
        self.wallets += u64::from(new);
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

/// Writes the ledger that the naturalist would, by its own code, but with no model fitted on the
/// way: that would take minutes, and changes no entry's size. Returns the traffic, to go on with,
/// and the count of outcomes.
pub async fn write_ledger(store: &Store, rounds: u64) -> (Traffic, u64) {
    let (mut traffic, mut naturalist, mut trail) =
        (Traffic::new(), Naturalist::new(Rules::default()), Trail::default());
    let (mut head, mut batch, mut outcomes) = (Position::START, Vec::new(), 0);
    let mut write = |naturalist: &mut Naturalist, batch: &mut Vec<_>, head: Position, record: Record| {
        outcomes += u64::from(matches!(record, Record::Outcome(_)));
        naturalist.apply(head.index + batch.len() as u64 + 1, &record);
        let tip =
            rimba_core::input::Tip { checkpoint: 400_000_000, time: 1_700_000_000_000, source: Source::Simulated };
        batch.push(LedgerEntry::new(record, Progress { input: Position::START, tip: Some(tip) }).encode());
    };
    write(&mut naturalist, &mut batch, head, Record::Opened(Opened { chain_id: ChainId(CHAIN_ID.into()), nonce: 1 }));
    for round in 1..=rounds {
        let checkpoint = traffic.round(ROUND_EVERY);
        trail.observe(checkpoint.number, checkpoint.time, checkpoint.transfers());
        trail.advance_to(checkpoint.time);
        for outcome in naturalist.resolver().settle(&checkpoint) {
            write(&mut naturalist, &mut batch, head, Record::Outcome(outcome));
        }
        for note in naturalist.notes_due(checkpoint.time) {
            write(&mut naturalist, &mut batch, head, note);
        }
        for sighting in checkpoint.sightings {
            let round_id = RoundId::new(&sighting.transfer.digest);
            let ask = Ask {
                round_id,
                origin: Origin::Sighting,
                sighting,
                source: checkpoint.source,
                just_recalled: false,
                now: checkpoint.time,
                recorded: None,
            };
            let call = Record::Call(Arc::new(naturalist.call(ask, &trail, None)));
            write(&mut naturalist, &mut batch, head, call);
        }
        if batch.len() >= 1_000 || round == rounds {
            head = append(store, Stream::Rounds, head, std::mem::take(&mut batch)).await;
        }
    }
    let last = traffic.quiet(SECOND);
    let tip = Some(last.tip());
    let input = append(
        store,
        Stream::Sightings,
        Position::START,
        vec![InputEntry { input: Input::Checkpoint(last), traceparent: String::new() }.encode()],
    )
    .await;
    append(store, Stream::Rounds, head, vec![LedgerEntry::new(Record::Mark, Progress { input, tip }).encode()]).await;
    (traffic, outcomes)
}

async fn append(store: &Store, stream: Stream, after: Position, payloads: Vec<bytes::Bytes>) -> Position {
    match store.append(stream, after, payloads).await.unwrap() {
        Appended::Written(head) => head,
        conflict => panic!("the store is not empty: {conflict:?}"),
    }
}
