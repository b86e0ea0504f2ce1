//! `GetRound`.

use rimba_api::v1 as pb;
use rimba_runtime::api::field;
use tonic::Status;

use super::Scorer;
use crate::state::Slot;

impl Scorer {
    pub async fn round(&self, request: pb::GetRoundRequest) -> Result<pb::GetRoundResponse, Status> {
        let round =
            self.replica.show(&[self.find(&request.round_id).await?], &self.replica.names.now(), None).await?.pop();
        Ok(pb::GetRoundResponse { round, chain: Some(self.chain()) })
    }

    pub(super) async fn find(&self, round_id: &str) -> Result<Slot, Status> {
        let round_id = field::round_id("round_id", round_id)?;
        let slot = self.replica.find(|fold| fold.round(&round_id).copied()).await?;
        slot.ok_or_else(|| {
            Status::not_found(format!("round_id: the ledger has no round {round_id}; ListRounds gives those it has"))
        })
    }
}
