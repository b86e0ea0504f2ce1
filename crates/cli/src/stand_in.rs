//! The stand-in Sui node behind `--demo` and `--replay`, and `rimba stand-in`, which runs it alone.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::Args;
use rimba_core::{chain::Tip, rounds::RoundId};
use rimba_runtime::Config;
use rimba_sim::node::{Chain, Node, Options, Pace, Replay, Simulation};

use crate::{settings::ConfigFile, show::say};

const DEMO_SPEED: f64 = 60.0;

#[derive(Args, Default)]
pub struct ChainChoice {
    /// Follow a simulated chain at high speed, with no network
    #[arg(long, group = "stand_in", conflicts_with = "chain_url")]
    pub demo: bool,
    /// Follow a rounds CSV replayed as a chain
    #[arg(long, value_name = "FILE", group = "stand_in", conflicts_with = "chain_url")]
    pub replay: Option<PathBuf>,
    /// How many times faster than real time [default: 60, and a replay as fast as it is read]
    #[arg(long, value_name = "N", requires = "stand_in")]
    speed: Option<f64>,
    /// Hold the replay until a bot has subscribed, and at each round until it has given its forecast or this
    /// much time has passed [default: 10s]
    #[arg(long, value_name = "TIME", requires = "replay", conflicts_with = "speed", num_args = 0..=1, default_missing_value = "10s")]
    pub wait_for_bot: Option<humantime::Duration>,
    /// Picks the simulated chain [default: 1]
    #[arg(long, value_name = "N", requires = "demo")]
    seed: Option<u64>,
}

/// A replayed chain, and how many calls and resolutions it should give.
pub struct Script {
    chain: Chain,
    pub events: u64,
    pub sighted: Vec<(u64, Vec<RoundId>)>,
}

impl Script {
    pub fn read(file: &Path, config: &Config) -> anyhow::Result<Self> {
        let rows = crate::score::read_rows(file)?;
        let replay = Replay::new(&rows, &config.rules.coins)
            .with_context(|| format!("{} cannot be replayed", file.display()))?;
        let (theirs, ours) = (&replay.question, &config.rules.question);
        ensure!(
            theirs == ours,
            "{} asks about {} min and {}, but the config about {} min and {}: set round.horizon and the coins' move_floor to match",
            file.display(),
            theirs.horizon.minutes(),
            theirs.rule,
            ours.horizon.minutes(),
            ours.rule
        );
        Ok(Self {
            chain: replay.chain,
            sighted: replay.sighted,
            events: rows.iter().map(|row| 1 + u64::from(row.resolution.is_some())).sum(),
        })
    }
}

impl ChainChoice {
    pub fn is_stand_in(&self) -> bool {
        self.demo || self.replay.is_some()
    }

    /// A simulation carries on from `tip`, the store's newest checkpoint.
    pub async fn start(&self, script: Option<Script>, tip: Option<Tip>) -> anyhow::Result<Node> {
        let seed = self.seed.unwrap_or(1);
        let (chain, pace) = match script {
            Some(script) if self.wait_for_bot.is_some() => (script.chain, Pace::Manual),
            Some(script) => (script.chain, self.speed.map_or(Pace::Reader, Pace::Timed)),
            None => {
                let simulation =
                    tip.map_or_else(|| Simulation::new(seed), |tip| Simulation::after(seed, tip.checkpoint, tip.time));
                (Chain::simulated(simulation), Pace::Timed(self.speed.unwrap_or(DEMO_SPEED)))
            }
        };
        Node::start(chain, pace).await.context("--speed")
    }
}

#[derive(Args)]
pub struct StandIn {
    #[command(flatten)]
    config: ConfigFile,
    /// Serve this rounds CSV as a chain, and not a simulation
    #[arg(long, value_name = "FILE", group = "source")]
    replay: Option<PathBuf>,
    /// Serve this file of checkpoints, one a line in proto JSON
    #[arg(long, value_name = "FILE", group = "source")]
    checkpoints: Option<PathBuf>,
    /// Picks the simulated chain
    #[arg(long, value_name = "N", default_value_t = 1, group = "source")]
    seed: u64,
    /// How many times faster than real time [default: 60, and a file as fast as it is read]
    #[arg(long, value_name = "N")]
    speed: Option<f64>,
    /// Give the simulated chain this much past, up to 26h, for a new store to read as history
    #[arg(long, value_name = "DURATION", conflicts_with_all = ["replay", "checkpoints"])]
    past: Option<humantime::Duration>,
    /// Where to listen
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9000")]
    listen: SocketAddr,
}

impl StandIn {
    pub async fn run(self) -> anyhow::Result<()> {
        let (simulation, now) = Simulation::with_past(self.seed, self.past.map(Into::into).unwrap_or_default());
        let (chain, speed) = match (&self.replay, &self.checkpoints) {
            (Some(file), _) => (Script::read(file, &self.config.load()?)?.chain, self.speed),
            (_, Some(file)) => (Chain::from_file(file)?, self.speed),
            _ => (Chain::simulated(simulation), self.speed.or(Some(DEMO_SPEED))),
        };
        let stopped = crate::stop::stop_signal()?;
        let options =
            Options { address: Some(self.listen), pace: speed.map_or(Pace::Reader, Pace::Timed), ..Options::default() };
        let node = Node::start(chain, options).await?;
        if self.past.is_some() {
            node.release(now);
        }
        say(format_args!(
            "A stand-in node for the chain {} is at {}. It starts with its first subscriber.",
            node.chain_id(),
            node.url()
        ))?;
        stopped.await;
        Ok(())
    }
}
