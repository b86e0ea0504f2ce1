//! `ScorerService`, over gRPC and as JSON. Each method has its own file.

mod get_flows;
mod get_leaderboard;
mod get_round;
mod get_scorecard;
mod get_status;
mod get_wallet;
mod list_names;
mod list_notes;
mod list_rounds;
mod paging;
mod rounds_csv;
mod sum;
mod trace_round;

use std::sync::Arc;

use axum::{Extension, routing::get};
use rimba_api::v1 as pb;
use rimba_core::{Millis, chain::Coins, rounds::Labels, wallets::Pages};
use rimba_runtime::api::field;
use rimba_runtime::{
    Config,
    server::{Method, backlog, failure::Failure, json::Message},
};
use tonic::Status;

pub use self::get_status::EXPLORER_URL;
use crate::{cache::Cache, replica::Replica, state::Tables};

pub struct Scorer {
    replica: Arc<Replica>,
    coins: Coins,
    headline: Labels,
    scorecards: Cache<Result<pb::GetScorecardResponse, Status>>,
    leaderboards: Cache<pb::GetLeaderboardResponse>,
    /// Bounds the sums that run at once.
    summing: Arc<tokio::sync::Semaphore>,
    /// Large pages are made one at a time.
    large_pages: tokio::sync::Mutex<()>,
    /// Bounds the CSV downloads that run at once. Others wait after their header.
    downloads: tokio::sync::Semaphore,
}

impl Scorer {
    pub fn new(config: &Config, replica: Arc<Replica>) -> Self {
        let turn = Arc::default();
        Self {
            replica,
            coins: config.rules.coins.clone(),
            headline: config.headline,
            scorecards: Cache::new(Arc::clone(&turn)),
            leaderboards: Cache::new(turn),
            summing: Arc::new(tokio::sync::Semaphore::new(2)),
            large_pages: tokio::sync::Mutex::default(),
            downloads: tokio::sync::Semaphore::new(16),
        }
    }

    pub fn methods(self: &Arc<Self>) -> Vec<Method> {
        macro_rules! reading {
            ($name:literal, $path:literal, $method:ident) => {
                Method::unary(
                    $name,
                    $path,
                    self,
                    |_| false,
                    |scorer: Arc<Self>, _, request| async move { scorer.$method(request).await },
                )
            };
        }
        let scorer = self.clone();
        let csv =
            async move |Extension(caller), Message(request)| scorer.rounds_csv(caller, request).await.map_err(Failure);
        vec![
            reading!("GetScorecard", "/v1/scorecard", scorecard),
            reading!("ListRounds", "/v1/rounds", rounds),
            reading!("GetRound", "/v1/round", round),
            reading!("GetLeaderboard", "/v1/leaderboard", leaderboard),
            reading!("ListNotes", "/v1/notes", notes),
            reading!("GetStatus", "/v1/status", status),
            reading!("GetWallet", "/v1/wallet", wallet),
            reading!("GetFlows", "/v1/flows", flows),
            reading!("TraceRound", "/v1/trace", trace),
            reading!("ListNames", "/v1/names", names),
            Method::http("ListRounds", "/v1/rounds.csv", get(csv)),
            self.replica.feed.over_http("SubscribeCalls", "/v1/calls"),
        ]
    }

    fn chain(&self) -> pb::ChainStatus {
        self.replica.chain.status()
    }

    /// The newest checkpoint's time, or 0 before the first.
    fn now(&self) -> Result<Millis, Status> {
        Ok(field::time("checkpoint_time", self.chain().checkpoint_time)?.unwrap_or(0))
    }

    /// Runs a sum that may be long off the async threads, on a copy of the tables. The copy is made only when
    /// its turn comes, since it keeps every chunk that changes meanwhile.
    async fn aside<T: Send + 'static>(
        &self,
        sum: impl FnOnce(&Tables, &Pages) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let turn = self.summing.clone().acquire_owned().await;
        backlog::room().await;
        let tables = self.replica.read(|fold| fold.tables.clone()).await?;
        let pages = self.replica.pages();
        let summed = tokio::task::spawn_blocking(move || (sum(&tables, &pages), turn).0).await;
        summed.map_err(|panic| Status::internal(panic.to_string()))
    }
}
