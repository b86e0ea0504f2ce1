//! Resolve, and the look-ups and waits that the other methods share with it.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use rimba_api::v1::{ResolveRequest, ResolveResponse};
use rimba_core::{
    naturalist::Place,
    rounds::{Call, Origin, Round, RoundId},
    wallets::Roles,
};
use rimba_ledger::lookup;
use rimba_runtime::api::{field, view};
use rimba_runtime::server::access::Caller;
use tonic::Status;

use super::Api;

/// The longest that Resolve may be asked to wait.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(3_600);

impl Api {
    pub(super) async fn resolve(&self, caller: Caller, request: ResolveRequest) -> Result<ResolveResponse, Status> {
        let round_id = field::round_id("round_id", &request.round_id)?;
        let wait = Duration::try_from(request.wait.unwrap_or_default())
            .ok()
            .filter(|wait| *wait <= MAX_WAIT)
            .ok_or_else(|| field::invalid("wait", "must be from 0 to the limit of 1 h"))?;
        self.replica.gate.pass().await?;
        let unknown = || Status::not_found(format!("round_id: this ledger has no round {round_id}"));
        let mut round = self.round(&round_id).await?.ok_or_else(unknown)?;
        if round.outcome.is_none() && !wait.is_zero() {
            let _waiting = caller.start_waiting()?;
            self.until(wait, || self.place(&round_id).is_none_or(|place| place.outcome().is_some())).await;
            self.replica.gate.pass().await?;
            round = self.round(&round_id).await?.ok_or_else(unknown)?;
            if round.outcome.is_none() && self.replica.context.shutdown.is_cancelled() {
                return Err(Status::unavailable("this replica is stopping; ask again"));
            }
        }
        Ok(ResolveResponse {
            round: Some(view::round(&round, &self.replica.context.names.now(), &[])),
            chain: Some(self.replica.chain.status()),
        })
    }

    pub(super) fn place(&self, round_id: &RoundId) -> Option<Place> {
        self.replica.state.read().naturalist.place(round_id)
    }

    /// Those of its round, or for a hypothetical those that it would have.
    pub(super) fn roles(&self, call: &Call) -> Roles {
        let place = if call.origin == Origin::Hypothetical { None } else { self.place(&call.round_id) };
        let book = self.replica.feed.book();
        place.map_or_else(
            || book.foresee(&call.sighting.transfer, call.sighting.time),
            |place| book.pages.roles_of_entry(place.call()),
        )
    }

    pub(super) async fn call(&self, round_id: &RoundId) -> Result<Option<Arc<Call>>, Status> {
        Ok(self.find(round_id, false).await?.map(|round| round.call))
    }

    async fn round(&self, round_id: &RoundId) -> Result<Option<Round>, Status> {
        self.find(round_id, true).await
    }

    /// It catches up with the store before it says that there is none.
    async fn find(&self, round_id: &RoundId, with_outcome: bool) -> Result<Option<Round>, Status> {
        if self.place(round_id).is_none() {
            self.replica.feed.catch_up().await?;
        }
        // Read before the grades, so that they hold every record up to that time.
        let finished = self.replica.finished_time.load(Ordering::Acquire);
        let (place, open) = {
            let naturalist = &self.replica.state.read().naturalist;
            let Some(place) = naturalist.place(round_id) else { return Ok(None) };
            (place, naturalist.resolver().get(place.call()).map(|open| Round::new(open.call.clone(), None)))
        };
        let outcome = place.outcome().filter(|_| with_outcome);
        let round = match open {
            Some(open) => Some(open),
            None => lookup::rounds(&self.replica.context.store, &[(place.call(), outcome)])
                .await
                .map_err(field::store_status)?
                .pop(),
        };
        let graded = |round: Round| Round {
            grades: place.grades.as_of(&round.call, finished),
            roles: self.roles(&round.call),
            ..round
        };
        Ok(round.filter(|round| round.call.round_id == *round_id).map(graded))
    }

    /// Waits until the ledger makes `done` true, the time is up, or the replica stops.
    pub(super) async fn until(&self, wait: Duration, done: impl Fn() -> bool) {
        let mut changes = self.replica.feed.changes();
        let waiting = async { while !done() && changes.changed().await.is_ok() {} };
        self.replica.context.shutdown.run_until_cancelled(tokio::time::timeout(wait, waiting)).await;
    }
}
