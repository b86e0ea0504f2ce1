//! `GetFlows`. It reads the rounds of its period, newest first.

use std::{collections::BTreeMap, ops::Range};

use rimba_api::v1 as pb;
use rimba_core::{
    DAY, Millis,
    chain::{Coin, amount},
    wallets::{Directory, Owner},
};
use rimba_runtime::api::view;
use tonic::Status;

use super::{
    Scorer,
    sum::{Sum, to_the_cent},
};
use crate::{
    filter::Filter,
    state::{Fold, Tables},
};

const NOTE: &str = "These flows count only sightings, which are the transfers at or above a coin's threshold, and only named \
                    addresses. An exchange has many addresses with no name. Dollars are estimates.";

/// What went in and out, by lower-case name, kind and coin.
type Flows<'a> = BTreeMap<(&'a str, &'a str, u32), (&'a Owner, Sum, Sum)>;

impl Scorer {
    pub async fn flows(&self, request: pb::GetFlowsRequest) -> Result<pb::GetFlowsResponse, Status> {
        let coins = self.replica.feed.coins().await?;
        let filter = Filter::new(&coins, &request.coin_type, request.start_time, request.end_time)?;
        let names = self.replica.names.now();
        // A round can arrive just before the news of its checkpoint.
        let newest = |fold: &Fold| fold.tables.rounds.iter().next_back().map_or(0, |newest| newest.round.time);
        let now = self.replica.read(newest).await?.max(self.now()?);
        let end = filter.end.unwrap_or((now + 1).max(filter.start.unwrap_or(0)));
        let start = filter.start.unwrap_or(end - DAY);

        let wanted = Owner::new(&request.name, &request.kind);
        let rows = self.aside(move |tables| {
            let shown = |((.., coin), (owner, inflow, outflow)): ((&str, &str, u32), (&Owner, Sum, Sum))| {
                let coin = tables.coins.get(coin as usize)?;
                let is_wanted =
                    owner.fits(&wanted) && filter.coin_type.as_ref().is_none_or(|one| *one == coin.coin_type);
                is_wanted.then(|| row(owner, coin, inflow, outflow))
            };
            sum(tables, &names, start..end).into_iter().filter_map(shown).collect::<Vec<_>>()
        });
        let mut rows = rows.await?;
        let moved =
            |row: &pb::Flow| row.inflow.iter().chain(&row.outflow).filter_map(|total| total.usd_value).sum::<f64>();
        rows.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        Ok(pb::GetFlowsResponse {
            rows,
            start_time: Some(view::timestamp(start)),
            end_time: Some(view::timestamp(end)),
            note: NOTE.into(),
            chain: Some(self.chain()),
        })
    }
}

fn sum<'a>(tables: &Tables, names: &'a Directory, period: Range<Millis>) -> Flows<'a> {
    let (mut flows, wallets) = (Flows::new(), &tables.wallets);
    let owner = |wallet: u32| names.get(wallets.fingerprint(wallet));
    let sightings = tables.rounds.iter().rev().filter(|slot| !slot.round.tracked);
    for slot in sightings.take_while(|slot| slot.round.time >= period.start).filter(|slot| slot.round.time < period.end)
    {
        let payer = owner(slot.round.wallet);
        // One round counts once for a name, however many of its addresses were paid.
        let mut shares = BTreeMap::new();
        for payee in wallets.payees(slot) {
            let owner = owner(payee.wallet);
            let (_, share) = shares.entry(owner.map(|owner| (&*owner.key, &*owner.kind))).or_insert((owner, 0u64));
            *share = share.saturating_add(payee.amount);
        }
        let parties = shares.len();
        shares.retain(|payee, _| payer.zip(*payee).is_none_or(|(payer, (name, _))| payer.key != name));
        let empty = |owner| (owner, Sum::default(), Sum::default());
        if let Some(payer) = payer.filter(|_| !shares.is_empty()) {
            let to_others = shares.values().fold(0u64, |sum, (_, share)| sum.saturating_add(*share));
            let left = if shares.len() < parties { to_others.min(slot.amount) } else { slot.amount };
            flows.entry((&payer.key, &payer.kind, slot.round.coin)).or_insert(empty(payer)).2.add(slot, left);
        }
        for (payee, share) in shares.into_values().filter_map(|(owner, share)| Some((owner?, share))) {
            flows.entry((&payee.key, &payee.kind, slot.round.coin)).or_insert(empty(payee)).1.add(slot, share);
        }
    }
    flows
}

fn row(owner: &Owner, coin: &Coin, inflow: Sum, outflow: Sum) -> pb::Flow {
    let (net, sign) = (inflow.amount.abs_diff(outflow.amount), if inflow.amount < outflow.amount { "-" } else { "" });
    let net_dollars = inflow.dollars.unwrap_or(0.0) - outflow.dollars.unwrap_or(0.0);
    pb::Flow {
        name: owner.name.clone(),
        kind: owner.kind.clone(),
        coin_type: coin.coin_type.to_string(),
        symbol: coin.symbol.to_string(),
        decimals: coin.decimals.into(),
        inflow: Some(inflow.show(coin)),
        outflow: Some(outflow.show(coin)),
        net_amount_raw: format!("{sign}{net}"),
        net_amount: format!("{sign}{}", amount::format_whole(net, coin.decimals)),
        net_usd_value: inflow.dollars.or(outflow.dollars).map(|_| to_the_cent(net_dollars)),
    }
}
