//! The whole service, against stand-in nodes on loopback and the embedded store.

mod backfill;
mod failover;
mod limits;
mod list;
mod store;
mod stream;

use std::{io, ops::RangeInclusive, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rimba_core::{
    Millis,
    chain::{Address, Checkpoint, Gap, Input},
    rounds::{ChainId, Source},
};
use rimba_ledger::InputEntry;
use rimba_runtime::{
    Config, Context, Secrets, clock,
    config::{Sources, secrets::Secret},
};
use rimba_sim::node::{Block, Chain, Counts, Cut, ListSupport, Method, Node, Options, Pace, Refusal};
use rimba_streams::{Store, Stream};
use tokio::task::JoinHandle;

const KEY: &str = "sesame";
/// Only a failing test waits this long.
const GIVE_UP: Duration = Duration::from_secs(60);
/// Whatever a test does not shorten never runs out.
const SETTINGS: [(&str, &str); 5] = [
    ("CHAIN_FIRST_BACKOFF", "5ms"),
    ("CHAIN_MAX_SILENCE", "10m"),
    ("CHAIN_CALL_TIMEOUT", "10m"),
    ("BACKFILL_RETRY_FOR", "10m"),
    ("BACKFILL_CALLS_PER_SECOND", "100000"),
];

/// Checkpoints 1 to `count` under mainnet's id. Every tenth has a sighting.
fn chain(count: u64, first_time: Millis, step: Millis) -> Chain {
    let block = |number: u64| {
        let amount = if number.is_multiple_of(10) { 1 << 40 } else { 1 };
        Block::new(number, first_time + number as Millis * step).pay(Address([1; 32]), Address([2; 32]), amount)
    };
    Chain::list((1..=count).map(block)).unwrap().with_id(ChainId::MAINNET)
}

/// A node that does not offer List.
async fn node(count: u64, pace: Pace) -> Node {
    let node = Node::start(chain(count, clock::now(), 1), pace).await.unwrap();
    node.faults(|faults| faults.list.support = ListSupport::Unimplemented);
    node
}

async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(GIVE_UP, poll).await.expect("the condition never held");
}

async fn until(node: &Node, condition: impl FnMut(&Counts) -> bool) {
    tokio::time::timeout(GIVE_UP, node.until(condition)).await.expect("the counts never came");
}

struct Running {
    context: Context,
    task: JoinHandle<anyhow::Result<()>>,
}

impl Running {
    /// With two nodes the first stands for Tatum. The last stands for the public node.
    fn start(store: &Store, nodes: &[&Node], settings: &[(&str, &str)]) -> Self {
        let context = Self::context(store, nodes, settings);
        Self { task: tokio::spawn(crate::service(&context).task), context }
    }

    fn context(store: &Store, nodes: &[&Node], settings: &[(&str, &str)]) -> Context {
        let (first, last) = (nodes[0].url(), nodes[nodes.len() - 1].url());
        let urls = [("CHAIN_TATUM_URL", &first[..]), ("CHAIN_PUBLIC_URL", &last[..])];
        let named = SETTINGS.iter().chain(&urls).chain(settings);
        let variables: std::collections::BTreeMap<String, String> =
            named.map(|(name, value)| (format!("RIMBA_{name}"), value.to_string())).collect();
        let config =
            Config::load(&Sources { variables: variables.into_iter().collect(), ..Sources::default() }).unwrap();
        let secrets = Secrets { tatum_key: (nodes.len() > 1).then(|| Secret::new(KEY)), ..Secrets::default() };
        assert!(
            crate::endpoints(&config, &secrets).iter().all(|endpoint| endpoint.url().starts_with("http://127.0.0.1:"))
        );
        Context::new(config, secrets, store.clone()).unwrap()
    }

    fn fresh(nodes: &[&Node], settings: &[(&str, &str)]) -> Self {
        Self::start(&Store::temporary().unwrap(), nodes, settings)
    }

    /// Starts on a hand-paced node, and returns once checkpoint 1 is stored.
    async fn begun(nodes: &[&Node], settings: &[(&str, &str)]) -> Self {
        let running = Self::fresh(nodes, settings);
        until(nodes[0], |counts| counts.streams > 0).await;
        nodes.iter().for_each(|node| node.release(1));
        running.through(1).await;
        running
    }

    async fn entries(&self) -> Vec<InputEntry> {
        let entries = self.context.store.read(Stream::Sightings, 0, 100_000).await.unwrap();
        entries.iter().map(|entry| InputEntry::decode(entry).unwrap()).collect()
    }

    /// Waits until `last` is stored, and checks that every number from 1 is there once, in order.
    async fn through(&self, last: u64) -> (Vec<Checkpoint>, Vec<Gap>) {
        let numbers = |entry: &InputEntry| match &entry.input {
            Input::Checkpoint(checkpoint) => (checkpoint.number..=checkpoint.number).collect(),
            Input::Gap(gap) => (gap.first..=gap.last).collect(),
            Input::Request(_) => Vec::new(),
        };
        eventually(async || self.entries().await.iter().flat_map(numbers).any(|number| number >= last)).await;
        let entries = self.entries().await;
        let stored: Vec<u64> = entries.iter().flat_map(numbers).collect();
        assert!(stored.iter().copied().eq(1..=stored.len() as u64), "{stored:?}");
        let (mut checkpoints, mut gaps) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry.input {
                Input::Checkpoint(checkpoint) => checkpoints.push(checkpoint),
                Input::Gap(gap) => gaps.push(gap),
                Input::Request(_) => {}
            }
        }
        (checkpoints, gaps)
    }

    async fn whole_through(&self, last: u64) -> Vec<Checkpoint> {
        let (checkpoints, gaps) = self.through(last).await;
        assert_eq!(gaps, []);
        checkpoints
    }

    async fn one_gap_through(&self, last: u64, range: RangeInclusive<u64>, reason: &str) {
        let (_, gaps) = self.through(last).await;
        assert!(
            matches!(&gaps[..], [gap] if (gap.first..=gap.last) == range && gap.reason.contains(reason)),
            "{gaps:?}"
        );
    }

    fn metric(&self, name: &str) -> f64 {
        let text = self.context.metrics.text();
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("rimba_{name} ")));
        value.unwrap_or_else(|| panic!("{name} is not in {text}")).parse().unwrap()
    }

    async fn metric_reaches(&self, name: &str, value: f64) {
        eventually(async || self.metric(name) >= value).await;
        assert_eq!(self.metric(name), value, "{name}");
    }

    async fn stop(self) -> Store {
        self.context.shutdown.cancel();
        self.task.await.unwrap().unwrap();
        self.context.store
    }
}

/// Cuts the stream, and moves the tip on before the next one opens.
fn miss_through(node: &Node, last: u64) {
    node.cut(Cut::Clean);
    node.release(last);
}

/// What this thread logs while the guard lives.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    fn capture() -> (Self, impl Sized) {
        use opentelemetry::trace::TracerProvider;
        use tracing_subscriber::layer::SubscriberExt;
        // With one subscriber alone, tracing caches a callsite's interest from whichever thread meets it first.
        let bystander = tracing::Dispatch::new(tracing_subscriber::registry());
        let (log, provider) = (Self::default(), opentelemetry_sdk::trace::SdkTracerProvider::builder().build());
        let writer = log.clone();
        let subscriber = tracing_subscriber::registry()
            .with(tracing_opentelemetry::layer().with_tracer(provider.tracer("test")))
            .with(tracing_subscriber::fmt::layer().with_writer(move || writer.clone()))
            .with(tracing::level_filters::LevelFilter::INFO);
        (log, (tracing::subscriber::set_default(subscriber), bystander))
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
