//! Chains that a test writes one checkpoint at a time.

use rand::{Rng, SeedableRng};
use rimba_core::{Millis, SECOND, chain::Address, rounds::ChainId};
use rimba_runtime::clock;
use rimba_sim::node::{Block, Chain, Node, Pace};

use super::{Rimba, Server, eventually, rimba};

/// In MIST: 500 SUI is a sighting, and 1,000 MIST only a move.
pub const LARGE: u128 = 500_000_000_000;
pub const DUST: u128 = 1_000;
pub const FIRST: u64 = 400_000_000;

pub fn wallet(number: u8) -> Address {
    Address([number; 32])
}

pub struct Script {
    pub node: Node,
    pub number: u64,
    pub time: Millis,
}

impl Script {
    /// Only its own checkpoints move its clock.
    pub async fn simulated() -> Self {
        Self::new("rimba-simulated-test", 1_800_000_000_000).await
    }

    /// It claims to be mainnet, so the wall clock decides what is late. It starts `age` ago.
    pub async fn as_mainnet(age: Millis) -> Self {
        Self::new(ChainId::MAINNET, clock::now() - age).await
    }

    async fn new(chain_id: &str, time: Millis) -> Self {
        let chain = Chain::list([Block::new(FIRST, time)]).unwrap().with_id(chain_id);
        Self { node: Node::start(chain, Pace::Manual).await.unwrap(), number: FIRST, time }
    }

    pub fn follow(&self, command: Rimba) -> Rimba {
        command.args(&["--chain-url", &self.node.url()])
    }

    /// Releases the first checkpoint once an ingest is listening, and waits until `server` has it.
    pub async fn begin(&self, server: &Server) {
        self.node.until(|counts| counts.streams > 0).await;
        self.node.release(self.number);
        self.seen_by(server).await;
    }

    /// A server that wants a key is not waited for.
    pub async fn seen_by(&self, server: &Server) {
        let newest = format!("\"checkpoint\":\"{}\"", self.number);
        let path = "/v1/predict?sender=0x1&coin_type=SUI&amount_raw=1";
        eventually("the newest checkpoint", async || {
            server.get(path).await.filter(|(status, body)| *status == 401 || body.contains(&newest))
        })
        .await;
    }

    pub async fn up(&self) -> Server {
        self.up_with(rimba(&["up"])).await
    }

    pub async fn up_with(&self, command: Rimba) -> Server {
        let server = self.follow(command).start().await;
        self.begin(&server).await;
        server
    }

    /// A checkpoint this much later, in which each sender pays its amount. Returns the digests.
    pub fn add(&mut self, later: Millis, payments: &[(u8, u128)]) -> Vec<String> {
        (self.number, self.time) = (self.number + 1, self.time + later);
        let pay = |block: Block, (sender, amount): &(u8, u128)| block.pay(wallet(*sender), wallet(255), *amount);
        self.node.push(payments.iter().fold(Block::new(self.number, self.time), pay)).unwrap();
        self.node.release(self.number);
        (1..=payments.len() as u32).map(|position| Block::digest(self.number, position)).collect()
    }

    /// The next checkpoint, a second later, with whatever `fill` puts in it. Returns its first digest.
    pub fn add_with(&mut self, fill: impl FnOnce(Block) -> Block) -> String {
        (self.number, self.time) = (self.number + 1, self.time + SECOND);
        self.node.push(fill(Block::new(self.number, self.time))).unwrap();
        self.node.release(self.number);
        Block::digest(self.number, 1)
    }

    pub fn sight(&mut self, sender: u8) -> String {
        self.add(SECOND, &[(sender, LARGE)]).remove(0)
    }
}

/// Checkpoints 20 s apart with seeded payments, and a last one late enough to close every round.
/// Ingest takes it from its start. Returns it with the count of sightings up to each checkpoint.
pub fn seeded_chain(seed: u64, checkpoints: u64) -> (Chain, Vec<usize>) {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let (mut blocks, mut sightings, mut count) = (Vec::new(), Vec::new(), 0);
    for step in 0..checkpoints {
        let mut block = Block::new(FIRST + step, 1_800_000_000_000 + 20 * SECOND * step as Millis);
        for _ in 0..random.random_range(0..3) {
            let large = random.random_bool(0.5);
            let sender = random.random_range(1..=12) * random.random_range(1..=12);
            block = block.pay(
                wallet(sender),
                wallet(random.random_range(200..210)),
                if large { LARGE * random.random_range(1..9) } else { DUST },
            );
            count += usize::from(large);
        }
        blocks.push(block);
        sightings.push(count);
    }
    blocks.push(Block::new(FIRST + checkpoints, 1_800_000_000_000 + 20 * SECOND * (checkpoints as Millis + 100)));
    sightings.push(count);
    (Chain::list(blocks).unwrap().with_id(&format!("{}test", ChainId::REPLAY_PREFIX)), sightings)
}
