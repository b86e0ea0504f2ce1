//! `GetScorecard`.

use rimba_api::v1 as pb;
use tonic::Status;

use super::Scorer;
use crate::{filter::Filter, report};

impl Scorer {
    pub async fn scorecard(&self, request: pb::GetScorecardRequest) -> Result<pb::GetScorecardResponse, Status> {
        let (filter, pair) = (Filter::of_scorecard(&request, &self.coins)?, self.headline);
        let scored = self.scorecards.get(&self.replica, filter, move |tables, filter| {
            report::scorecard(tables.rounds.iter().map(|slot| &slot.round), &tables.names, filter, pair)
        });
        let (scorecard, head) = scored.await?;
        Ok(pb::GetScorecardResponse {
            ledger_head: head.to_string(),
            chain: Some(self.chain()),
            ..(*scorecard).clone()
        })
    }
}
