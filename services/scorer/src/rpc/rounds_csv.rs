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
use rimba_runtime::server::access::Caller;
use tonic::Status;

use super::{Scorer, list_rounds::Listing};
use crate::{
    replica::pieces,
    state::{Fold, Slot},
};

/// Rounds looked at for one piece. A download that has stalled holds their matches.
const SCAN: u32 = 256;

impl Scorer {
    pub async fn rounds_csv(
        self: Arc<Self>,
        caller: Caller,
        request: pb::ListRoundsRequest,
    ) -> Result<Response, Status> {
        let listing = Listing::new(&request, &self.replica).await?;
        let end = self.replica.read(|fold| fold.tables.rounds.len()).await?;
        let headers =
            [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=\"rounds.csv\"")];
        Ok((headers, Body::from_stream(self.pieces(caller, end, listing, request.features))).into_response())
    }

    /// A failure breaks the connection, so that no client takes part of the file for all of it.
    fn pieces(
        self: Arc<Self>,
        caller: Caller,
        end: u32,
        listing: Listing,
        features: bool,
    ) -> impl Stream<Item = io::Result<Vec<u8>>> + Send {
        async_stream::try_stream! {
            yield Writer::new(Vec::new(), features)?.finish()?;
            let _turn = (caller.start_download().await, self.downloads.acquire().await);
            for start in (0..end).step_by(SCAN as usize) {
                let matching = |Fold { tables, .. }: &Fold| -> Vec<Slot> {
                    let span = (start..end.min(start + SCAN)).map_while(|number| tables.rounds.get(number));
                    let book = self.replica.feed.book();
                    span.filter(|slot| listing.share(tables, &book.pages, slot).is_some()).copied().collect()
                };
                let matches = self.replica.read(matching).await.map_err(io::Error::other)?;
                for piece in pieces(&matches) {
                    let mut writer = Writer::resume(Vec::new(), features);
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
