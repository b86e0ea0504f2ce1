//! `ScorerService`, over gRPC and as JSON. Each method has its own file.

mod get_leaderboard;
mod get_round;
mod get_scorecard;
mod get_status;
mod list_notes;
mod list_rounds;
mod paging;
mod rounds_csv;

use std::sync::Arc;

use axum::{
    Router,
    routing::{MethodRouter, get},
};
use rimba_api::v1::{self as pb, scorer_service_server::ScorerService};
use rimba_core::{coin::Coins, labels::Labels};
use rimba_runtime::{
    Config,
    json::{self, Failure, Message},
};
use serde::{Serialize, de::DeserializeOwned};
use tonic::{Request, Response, Status};

use crate::{cache::Cache, replica::Replica};

pub struct Scorer {
    replica: Arc<Replica>,
    coins: Coins,
    headline: Labels,
    scorecards: Cache<pb::GetScorecardResponse>,
    leaderboards: Cache<pb::GetLeaderboardResponse>,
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
        }
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        let scorer = self.clone();
        let csv = async move |Message(request)| scorer.rounds_csv(request).await.map_err(Failure);
        Router::new()
            .route("/v1/scorecard", self.json(|scorer, request| async move { scorer.get_scorecard(request).await }))
            .route("/v1/rounds", self.json(|scorer, request| async move { scorer.list_rounds(request).await }))
            .route("/v1/round", self.json(|scorer, request| async move { scorer.get_round(request).await }))
            .route("/v1/leaderboard", self.json(|scorer, request| async move { scorer.get_leaderboard(request).await }))
            .route("/v1/notes", self.json(|scorer, request| async move { scorer.list_notes(request).await }))
            .route("/v1/status", self.json(|scorer, request| async move { scorer.get_status(request).await }))
            .route("/v1/rounds.csv", get(csv))
    }

    fn json<M, R, F>(self: &Arc<Self>, method: fn(Arc<Self>, Request<M>) -> F) -> MethodRouter
    where
        M: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Future<Output = Reply<R>> + Send + 'static,
    {
        let scorer = self.clone();
        json::route(move |request| method(scorer.clone(), request))
    }

    fn chain(&self) -> pb::ChainStatus {
        self.replica.chain.status()
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl ScorerService for Scorer {
    async fn get_scorecard(&self, request: Request<pb::GetScorecardRequest>) -> Reply<pb::GetScorecardResponse> {
        self.scorecard(request.into_inner()).await.map(Response::new)
    }

    async fn list_rounds(&self, request: Request<pb::ListRoundsRequest>) -> Reply<pb::ListRoundsResponse> {
        self.rounds(request.into_inner()).await.map(Response::new)
    }

    async fn get_round(&self, request: Request<pb::GetRoundRequest>) -> Reply<pb::GetRoundResponse> {
        self.round(request.into_inner()).await.map(Response::new)
    }

    async fn get_leaderboard(&self, request: Request<pb::GetLeaderboardRequest>) -> Reply<pb::GetLeaderboardResponse> {
        self.leaderboard(request.into_inner()).await.map(Response::new)
    }

    async fn list_notes(&self, request: Request<pb::ListNotesRequest>) -> Reply<pb::ListNotesResponse> {
        self.notes(request.into_inner()).await.map(Response::new)
    }

    async fn get_status(&self, _: Request<pb::GetStatusRequest>) -> Reply<pb::GetStatusResponse> {
        self.status().await.map(Response::new)
    }
}
