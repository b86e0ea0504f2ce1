//! Two replicas of each service on a Redis Cluster with a replica and an S3 server, and the faults that they meet.

use std::{sync::Arc, time::Duration};

use rand::Rng;
use rimba_sim::node::{Cut, Node};
use rimba_streams::{Position, Stream};
use rustix::process::Signal;
use tokio::time::sleep;

use super::subscriber::Subscriber;
use crate::harness::*;

/// Longer than a lease lasts.
const PAUSE: Duration = Duration::from_millis(3_500);
/// Longer than RIMBA waits for the archive.
const OUTAGE: Duration = Duration::from_secs(24);
const SLOW: Mode = Mode::Slow(Duration::from_millis(500));
/// Where each service's two replicas are among the servers.
const NATURALISTS: usize = 0;
const INGESTS: usize = 2;
pub const SCORERS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash(usize),
    PauseLeader,
    RestartRedis,
    FailOver,
    KillWhileArchiving,
    RepeatCheckpoints,
    SkipCheckpoints,
    /// Redis goes back to a backup, while the archive is in this mode.
    LoseTail(Mode),
    /// The archive is in this mode past its timeouts, and the leader restarts meanwhile.
    Archive(Mode),
    /// A restored copy runs beside production.
    Drill,
}

impl Fault {
    /// Those that take seconds or less.
    pub const QUICK: [Self; 13] = [
        Self::Crash(NATURALISTS),
        Self::Crash(NATURALISTS),
        Self::Crash(INGESTS),
        Self::Crash(INGESTS),
        Self::Crash(SCORERS),
        Self::PauseLeader,
        Self::RestartRedis,
        Self::FailOver,
        Self::KillWhileArchiving,
        Self::RepeatCheckpoints,
        Self::SkipCheckpoints,
        Self::LoseTail(Mode::WELL),
        Self::Drill,
    ];
    pub const LONG: [Self; 4] =
        [Self::LoseTail(SLOW), Self::LoseTail(Mode::Away), Self::Archive(Mode::Away), Self::Archive(Mode::Hidden)];
}

pub struct Deployment {
    pub redis: Redis,
    standby: Redis,
    pub node: Node,
    pub servers: Vec<Server>,
    pub subscriber: Arc<Subscriber>,
    s3: S3,
    gateway: Gateway,
    /// The newest checkpoint that is released, counted from the first.
    pub released: u64,
    /// How often the operator had to say that the store wins.
    pub take_overs: u32,
}

impl Deployment {
    pub async fn start(s3: S3, node: Node) -> Self {
        let (redis, gateway) = (Redis::cluster().await, Gateway::before(&s3).await);
        let (standby, subscriber) = (redis.replica().await, Arc::default());
        let mut all =
            Self { redis, standby, node, servers: Vec::new(), subscriber, s3, gateway, released: 0, take_overs: 0 };
        for service in ["naturalist", "naturalist", "ingest", "ingest", "scorer", "scorer"] {
            let command = all.gateway.archive(all.rimba(service));
            all.servers.push(command.start().await);
        }
        all.announce();
        all
    }

    /// A command that reaches the archive whatever the gateway does.
    pub fn rimba(&self, command: &str) -> Rimba {
        self.on(&self.redis, command)
    }

    fn on(&self, redis: &Redis, command: &str) -> Rimba {
        self.s3
            .archive(redis.rimba(command))
            .env("RIMBA_ARCHIVE_KEEP_ENTRIES", "40")
            .args(&["--chain-url", &self.node.url()])
    }

    fn announce(&self) {
        *self.subscriber.addresses.lock() = self.servers[..2].iter().map(|server| server.grpc.clone()).collect();
    }

    pub fn release(&mut self, checkpoints: u64) {
        self.released += checkpoints;
        self.node.release(FIRST + self.released);
    }

    async fn leader(&self, first: usize, lease: &str) -> usize {
        let metrics = self.servers[first].get("/metrics").await.unwrap().1;
        first + usize::from(!metrics.contains(&format!("rimba_lease_held{{lease=\"{lease}\"}} 1")))
    }

    async fn head(&self) -> Position {
        eventually("Redis", async || self.redis.store().head(Stream::Rounds).await.ok()).await
    }

    /// Restores the archive into a new Redis.
    pub async fn restored(&self) -> Redis {
        let copy = Redis::start().await;
        eventually("a restore", async || (self.on(&copy, "restore").run().await.code == 0).then_some(())).await;
        copy
    }

    /// It releases up to `checkpoints` on the way.
    pub async fn meet(&mut self, fault: Fault, checkpoints: u64, random: &mut impl Rng) {
        let replica = random.random_range(0..2);
        match fault {
            Fault::Crash(service) => self.servers[service + replica].crash().await,
            Fault::PauseLeader => {
                let (first, lease) = [(NATURALISTS, "naturalist"), (INGESTS, "ingest")][replica];
                let leader = self.leader(first, lease).await;
                self.servers[leader].signal(Signal::STOP);
                self.release(checkpoints);
                sleep(PAUSE).await;
                self.servers[leader].signal(Signal::CONT);
            }
            Fault::RestartRedis => {
                self.redis.kill();
                self.redis.revive().await;
            }
            Fault::FailOver => {
                self.standby.take_over().await;
                std::mem::swap(&mut self.redis, &mut self.standby);
            }
            Fault::KillWhileArchiving => {
                // On SIGTERM the leader archives and trims, so the kill lands in that work.
                let leader = self.leader(NATURALISTS, "naturalist").await;
                self.servers[leader].signal(Signal::TERM);
                sleep(Duration::from_millis(random.random_range(0..60))).await;
                self.servers[leader].signal(Signal::KILL);
                self.servers[leader] = self.servers[leader].recipe.spawn().await;
            }
            Fault::RepeatCheckpoints | Fault::SkipCheckpoints => {
                let (repeat, skip) = if matches!(fault, Fault::RepeatCheckpoints) { (7, 0) } else { (0, 3) };
                self.node.faults(|faults| (faults.repeat_on_reconnect, faults.skip_on_reconnect) = (repeat, skip));
                self.node.cut([Cut::Clean, Cut::Error][replica]);
            }
            Fault::LoseTail(mode) => self.lose_tail(mode, checkpoints).await,
            Fault::Archive(mode) => {
                self.gateway.set(mode);
                self.release(checkpoints);
                let leader = self.leader(NATURALISTS, "naturalist").await;
                self.servers[leader].crash().await;
                self.announce();
                sleep(OUTAGE + PAUSE).await;
                self.gateway.set(Mode::WELL);
            }
            Fault::Drill => {
                let (copy, gateway) = (self.restored().await, Gateway::before(&self.s3).await);
                let mut drill = gateway.archive(self.on(&copy, "up")).start().await;
                self.release(checkpoints);
                self.track(&drill).await;
                drill.logs("this store was restored").await;
                drill.stop().await;
                assert_eq!(gateway.writes(), 0);
            }
        }
        self.announce();
    }

    /// A replay that is read again gives the same entries. A tracked round makes a fork differ.
    async fn track(&self, server: &Server) {
        let request = tracked(250);
        eventually("a tracked round", async || server.naturalist().predict(request.clone()).await.ok()).await;
    }

    async fn lose_tail(&mut self, mode: Mode, checkpoints: u64) {
        let (kept, backup) = (self.head().await.index, self.redis.back_up());
        self.track(&self.servers[NATURALISTS]).await;
        self.release(checkpoints);
        // A leader that stops archives what it has, so that Redis then loses archived entries.
        let leader = self.leader(NATURALISTS, "naturalist").await;
        self.servers[leader].stop().await;
        self.servers[leader] = self.servers[leader].recipe.spawn().await;
        self.announce();

        let subscriber = self.subscriber.clone();
        let _losing = subscriber.losing.lock().await;
        self.redis.go_back_to(&backup);
        self.gateway.set(mode);
        let archived = self.restored().await.store().head(Stream::Rounds).await.unwrap();
        // Nothing new can be sent while Redis is down.
        subscriber.excuse_after(if mode == Mode::Away { kept } else { kept.max(archived.index) });
        self.redis.revive().await;
        match mode {
            Mode::Away => sleep(OUTAGE + PAUSE).await,
            _ => eventually("the repair", async || (self.head().await.index >= archived.index).then_some(())).await,
        }
        self.gateway.set(Mode::WELL);
        // The operator's part, if the store went on without entries that the archive has.
        if self.rimba("doctor").run().await.out.contains("have different entries") {
            self.rimba("restore").args(&["--take-over"]).run().await.ok();
            self.take_overs += 1;
        }
    }
}
