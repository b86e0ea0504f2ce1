//! `GetStatus`.

use rimba_api::v1 as pb;
use rimba_core::{
    chain::{Coin, Coins},
    rounds::ChainId,
};
use rimba_runtime::api::view;
use tonic::Status;

use super::Scorer;
use crate::state::Fold;

pub const EXPLORER_URL: &str = "https://suiscan.xyz/mainnet/tx/{digest}";

impl Scorer {
    pub async fn status(&self, _: pb::GetStatusRequest) -> Result<pb::GetStatusResponse, Status> {
        let status = |fold: &Fold| {
            let tables = &fold.tables;
            let newest = tables.rounds.len().checked_sub(1).and_then(|number| tables.rounds.get(number));
            let on_mainnet = tables.chain_id.as_ref().is_some_and(ChainId::is_mainnet);
            pb::GetStatusResponse {
                chain: None,
                chain_id: tables.chain_id.as_ref().map(|id| id.0.clone()).unwrap_or_default(),
                coins: self.coins.iter().map(|watched| coin(watched, &self.coins)).collect(),
                gaps: tables.gaps.iter().map(|(gap, before)| view::gap(gap, *before)).collect(),
                gap_count: tables.gap_count,
                headline_labels: Some(view::labels(self.headline)),
                current_labels: newest.map(|slot| view::labels(slot.round.labels)),
                rounds: tables.sightings,
                open_rounds: fold.pending().filter(|slot| !slot.round.tracked).count() as u32,
                ledger_head: tables.position.to_string(),
                explorer_url: if on_mainnet { EXPLORER_URL.into() } else { String::new() },
                server_time: Some(view::timestamp(chrono::Utc::now().timestamp_millis())),
            }
        };
        let status = self.replica.read(status).await?;
        Ok(pb::GetStatusResponse { chain: Some(self.chain()), ..status })
    }
}

fn coin(coin: &Coin, coins: &Coins) -> pb::WatchedCoin {
    pb::WatchedCoin {
        coin_type: coin.coin_type.to_string(),
        symbol: coin.symbol.to_string(),
        decimals: coin.decimals.into(),
        threshold_raw: coin.threshold.to_string(),
        usd_price: coins.fixed_price(&coin.coin_type).map(|price| price * coin.unit() as f64),
    }
}
