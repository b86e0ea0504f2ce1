//! A stand-in Sui node that speaks `sui.rpc.v2`, so that the demo and the tests use the real client.
//!
//! It serves a [`Chain`] at a [`Pace`], with [`Faults`] that can change while it runs.

mod block;
mod chain;
mod faults;
mod gateway;
mod habits;
mod list;
mod mask;
mod pages;
mod replay;
mod rpc;
mod shapes;
mod simulation;
mod state;
#[cfg(test)]
mod tests;
mod timeline;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use anyhow::{Context, ensure};
use rimba_core::rounds::ChainId;
use sui_rpc::proto::sui::rpc::v2 as sui;
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::DropGuard;

pub use block::Block;
pub use chain::Chain;
pub use faults::{Counts, Cut, Faults, ListFaults, ListSupport, Method, Refusal};
pub use replay::{Replay, replay_digest};
pub use shapes::Shape;
pub use simulation::Simulation;
use state::Shared;

/// What moves the tip. In every case a new stream starts after it, and [`Node::release`] raises it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    /// The chain's own times, this many times as fast, from the first subscriber on.
    Timed(f64),
    /// As fast as a stream is read, and not at all while none is.
    #[default]
    Reader,
    /// Only [`Node::release`].
    Manual,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A free loopback port if not given.
    pub address: Option<SocketAddr>,
    pub pace: Pace,
    pub faults: Faults,
}

impl From<Pace> for Options {
    fn from(pace: Pace) -> Self {
        Self { pace, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The newest released checkpoint; at the start, the number before the first.
    pub tip: u64,
    /// How many checkpoints are released, and how many a finite chain has.
    pub released: u64,
    pub total: Option<u64>,
}

/// Stops when dropped.
pub struct Node {
    address: SocketAddr,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
    stop: DropGuard,
}

impl Node {
    pub async fn start(chain: Chain, options: impl Into<Options>) -> anyhow::Result<Self> {
        let Options { address, pace, faults } = options.into();
        if let Pace::Timed(speed) = pace {
            ensure!((0.001..=1e9).contains(&speed), "{speed} is not a speed: give a number from 0.001 to 1000000000");
        }
        let address = address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("the stand-in node cannot listen on {address}"))?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared::new(chain, pace, faults));
        let running = shared.clone();
        let task = tokio::spawn(async move {
            tokio::join!(
                gateway::serve(listener, running.clone()),
                running.stop.run_until_cancelled(running.keep_time())
            );
        });
        Ok(Self { address, stop: shared.stop.clone().drop_guard(), shared, task })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn chain_id(&self) -> ChainId {
        self.shared.lock().chain.id.clone()
    }

    pub fn progress(&self) -> Progress {
        self.shared.lock().progress()
    }

    /// Raises the tip to this checkpoint, or to a finite chain's last if that is lower.
    pub fn release(&self, through: u64) {
        self.shared.change(|state| state.release(through));
    }

    /// Adds a checkpoint to the end of a list. It is released at the node's pace.
    pub fn push(&self, checkpoint: impl Into<sui::Checkpoint>) -> anyhow::Result<()> {
        self.shared.change(|state| state.chain.push(checkpoint.into()))
    }

    pub fn faults(&self, change: impl FnOnce(&mut Faults)) {
        self.shared.change(|state| change(&mut state.faults));
    }

    /// Ends every open stream.
    pub fn cut(&self, how: Cut) {
        self.shared.change(|state| state.cuts = (state.cuts.0 + 1, how));
    }

    pub fn counts(&self) -> Counts {
        self.shared.counts.borrow().clone()
    }

    /// Waits until the counts meet a condition.
    pub async fn until(&self, condition: impl FnMut(&Counts) -> bool) {
        // The sender lives as long as the node, so this cannot fail.
        let _ = self.shared.counts.subscribe().wait_for(condition).await;
    }

    /// Like dropping it, but returns once the address is free again.
    pub async fn stop(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}
