//! `/v1/rounds.csv`: every round that `ListRounds` would list, oldest first, a piece at a time.

use std::{io, sync::Arc};

use axum::{
    body::Body,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures::Stream;
use rimba_api::v1 as pb;
use rimba_rounds_csv::Writer;
use tonic::Status;

use super::{
    Scorer,
    list_rounds::{Listing, SCAN},
};
use crate::{
    replica::pieces,
    state::{Slot, Tables},
};

impl Scorer {
    pub async fn rounds_csv(self: Arc<Self>, request: pb::ListRoundsRequest) -> Result<Response, Status> {
        let listing = Listing::new(&request, &self.replica).await?;
        let tables = self.replica.read(|fold| fold.tables.clone()).await?;
        let headers =
            [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=\"rounds.csv\"")];
        Ok((headers, Body::from_stream(self.pieces(tables, listing))).into_response())
    }

    /// A failure breaks the connection, so that no client takes part of the file for all of it.
    fn pieces(self: Arc<Self>, tables: Tables, listing: Listing) -> impl Stream<Item = io::Result<Vec<u8>>> + Send {
        async_stream::try_stream! {
            yield Writer::new(Vec::new())?.finish()?;
            for start in (0..tables.rounds.len()).step_by(SCAN as usize) {
                let span = (start..start.saturating_add(SCAN)).map_while(|number| tables.rounds.get(number));
                let matches: Vec<Slot> = span.filter(|slot| listing.passes(&tables, slot)).copied().collect();
                for piece in pieces(&matches) {
                    let mut writer = Writer::resume(Vec::new());
                    for round in self.replica.fetch(piece).await.map_err(io::Error::other)? {
                        writer.write(&round, &listing.names)?;
                    }
                    yield writer.finish()?;
                }
                tokio::task::yield_now().await;
            }
        }
    }
}
