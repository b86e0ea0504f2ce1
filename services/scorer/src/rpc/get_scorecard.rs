//! `GetScorecard`.

use std::collections::BTreeSet;

use rimba_api::v1 as pb;
use tonic::Status;

use super::Scorer;
use crate::{filter::Filter, report};

/// It keeps the answer under the 4 MiB that gRPC clients accept by default.
const DEFAULT_DAYS: u32 = 366;

impl Scorer {
    pub async fn scorecard(&self, request: pb::GetScorecardRequest) -> Result<pb::GetScorecardResponse, Status> {
        let (filter, pair) = (
            Filter::of_scorecard(&request, &self.replica.feed.coins().await?, self.replica.pages().names)?,
            self.headline,
        );
        let replica = self.replica.clone();
        let scored = self.scorecards.get(&self.replica, filter, move |tables, filter| {
            let pages = replica.pages();
            let is_listed =
                |slot| filter.listed.as_ref().is_none_or(|(listed, _)| tables.share(slot, listed, &pages).is_some());
            report::scorecard(
                tables.rounds.iter().map(|slot| (&slot.round, is_listed(slot))),
                &tables.legend,
                filter,
                pair,
                &[],
            )
        });
        let (scorecard, head) = scored.await?;
        let mut scorecard = pb::GetScorecardResponse {
            ledger_head: head.to_string(),
            chain: Some(self.chain()),
            ..(*scorecard).clone()?
        };
        let days = if request.max_days == 0 { DEFAULT_DAYS } else { request.max_days };
        for rows in scorecard.headline.iter_mut().map(|headline| &mut headline.rows).chain([&mut scorecard.rows]) {
            keep_newest_days(rows, days as usize);
        }
        Ok(scorecard)
    }
}

fn keep_newest_days(rows: &mut Vec<pb::ScoreRow>, days: usize) {
    let all: BTreeSet<String> = rows.iter().map(|row| row.day.clone()).collect();
    if let Some(oldest) = all.into_iter().nth_back(days - 1) {
        rows.retain(|row| row.day.is_empty() || row.day >= oldest);
    }
}
