//! `ListNames`.

use rimba_api::v1 as pb;
use tonic::Status;

use super::Scorer;

const MOST_NAMES: usize = 100;

impl Scorer {
    pub async fn names(&self, request: pb::ListNamesRequest) -> Result<pb::ListNamesResponse, Status> {
        let directory = self.replica.names.now();
        let found = directory.names_with(&request.text);
        let names = found.iter().take(MOST_NAMES).map(ToString::to_string).collect();
        Ok(pb::ListNamesResponse { names, count: found.len() as u32, chain: Some(self.chain()) })
    }
}
