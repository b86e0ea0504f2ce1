//! `GetFlows`. It reads the rounds of its period, newest first.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use rimba_api::v1 as pb;
use rimba_core::{
    DAY, Millis, SECOND,
    chain::{Coin, amount},
    wallets::{Movement, Owner, Pages, Party, narrow},
};
use rimba_runtime::api::{field, view};
use tonic::Status;

use super::{
    Scorer,
    sum::{Sum, to_the_cent},
};
use crate::{
    filter::Filter,
    state::{Fold, Tables},
};

const NOTE: &str = "These flows count only sightings, which are the transfers at or above a coin's threshold. Money counts \
                    once, as it enters or leaves an owner, and money between hubs is not in the net. Deposit addresses and \
                    hubs with no name are inferred. Dollars are estimates.";
const MOST_STEPS: Millis = 1_000;
/// The steps of all rows together, which keeps a reply under the 4 MiB that gRPC clients take.
const MOST_POINTS: usize = 25_000;

/// A name in lower case with its kind, or a hub that has no name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Who<'a> {
    Named(&'a str, &'a str),
    Hub(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    In,
    Out,
    FromHubs,
    ToHubs,
}

/// One owner's sums in one coin.
struct Row {
    /// Any one of its addresses.
    party: Party,
    /// By [`Side`].
    sums: [Sum; 4],
    /// In and out, by the start of the step.
    series: BTreeMap<Millis, [Sum; 2]>,
}

struct Asked {
    period: Range<Millis>,
    step: Option<Millis>,
    owner: Owner,
    filter: Filter,
}

impl Scorer {
    pub async fn flows(&self, request: pb::GetFlowsRequest) -> Result<pb::GetFlowsResponse, Status> {
        let coins = self.replica.feed.coins().await?;
        let filter = Filter::new(&coins, &request.coin_type, request.start_time, request.end_time)?;
        // A round can arrive just before the news of its checkpoint.
        let newest = |fold: &Fold| fold.tables.rounds.iter().next_back().map_or(0, |newest| newest.round.time);
        let now = self.replica.read(newest).await?.max(self.now()?);
        let end = filter.end.unwrap_or((now + 1).max(filter.start.unwrap_or(0)));
        let start = filter.start.unwrap_or(end - DAY);
        let step = request.interval.map(|interval| interval.seconds.saturating_mul(SECOND));
        if step.is_some_and(|step| step < SECOND || (end - start - 1) / step >= MOST_STEPS) {
            return Err(field::invalid(
                "interval",
                format_args!("must be at least 1 s, and give at most {MOST_STEPS} steps"),
            ));
        }
        let asked = Asked { period: start..end, step, owner: Owner::new(&request.name, &request.kind), filter };
        let (warning, rows) = (self.replica.names.now().doubt(&asked.owner), move |tables: &Tables, pages: &Pages| {
            rows(tables, pages, &asked)
        });
        let mut rows = self.aside(rows).await?;
        if rows.iter().map(|row| row.series.len()).sum::<usize>() > MOST_POINTS {
            return Err(field::invalid(
                "interval",
                format_args!("gives over {MOST_POINTS} steps in all rows: make it longer, or give a name"),
            ));
        }
        let mut owners = owners(&rows);
        let moved =
            |row: &pb::Flow| row.inflow.iter().chain(&row.outflow).filter_map(|total| total.usd_value).sum::<f64>();
        rows.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        owners.sort_by(|a, b| (b.inflow_usd + b.outflow_usd).total_cmp(&(a.inflow_usd + a.outflow_usd)));
        Ok(pb::GetFlowsResponse {
            rows,
            owners,
            start_time: Some(view::timestamp(start)),
            end_time: Some(view::timestamp(end)),
            note: warning.unwrap_or_else(|| NOTE.into()),
            chain: Some(self.chain()),
        })
    }
}

/// By owner, and then by coin.
fn rows(tables: &Tables, pages: &Pages, asked: &Asked) -> Vec<pb::Flow> {
    let who = |party: Party| {
        let named = pages.names.owner(party).map(|owner| Who::Named(&owner.key, &owner.kind));
        named
            .or((party.hub != 0).then_some(Who::Hub(party.hub)))
            .filter(|_| asked.owner.is_empty() || pages.names.is_owned(party, &asked.owner))
    };
    let (mut rows, mut shares) = (HashMap::<(Who<'_>, u32), Row>::default(), HashMap::default());
    let recent = tables
        .rounds
        .iter()
        .rev()
        .filter(|slot| !slot.round.tracked)
        .take_while(|slot| slot.round.time >= asked.period.start);
    let test = asked.filter.test(&tables.legend);
    for slot in recent.filter(|slot| slot.round.time < asked.period.end && test(&slot.round)) {
        let payer = tables.payer(slot, pages);
        let paying = who(payer).filter(|_| !payer.is_deposit_address());
        // One round counts once for an owner, however many of its addresses were paid.
        for (_, paid) in tables.payees(slot, pages) {
            let (received, sent) = match paid.movement {
                Movement::Internal | Movement::Sweep => continue,
                Movement::BetweenHubs => (Side::FromHubs, Side::ToHubs),
                Movement::Deposit | Movement::Withdrawal | Movement::Other => (Side::In, Side::Out),
            };
            for (who, party, side) in [(who(paid.payee), paid.payee, received), (paying, payer, sent)] {
                if let Some(who) = who {
                    shares.entry((who, side)).or_insert((party, 0)).1 += paid.share.unwrap_or(0);
                }
            }
        }
        for ((who, side), (party, share)) in shares.drain() {
            let row = rows.entry((who, slot.round.coin)).or_insert(Row {
                party,
                sums: Default::default(),
                series: BTreeMap::new(),
            });
            // An old round does not say what each payee got, but all of it left the payer.
            let share = if share == 0 && side == Side::Out { slot.amount } else { narrow(share).min(slot.amount) };
            row.sums[side as usize].add(slot, share);
            if let Some(step) = asked.step.filter(|_| matches!(side, Side::In | Side::Out)) {
                let start = slot.round.time - (slot.round.time - asked.period.start) % step;
                row.series.entry(start).or_default()[side as usize].add(slot, share);
            }
        }
    }
    let rows = BTreeMap::from_iter(rows).into_iter();
    rows.filter_map(|((_, coin), row)| Some(show(&row, tables.coins.get(coin as usize)?, pages))).collect()
}

fn show(row: &Row, coin: &Coin, pages: &Pages) -> pb::Flow {
    let owner = pages.names.owner(row.party);
    let [inflow, outflow, from_hubs, to_hubs] = row.sums.map(|sum| Some(sum.show(coin)));
    let (net_amount_raw, net_amount, net_usd_value) = net(row.sums[0], row.sums[1], coin);
    let step = |(start, [inflow, outflow]): (&Millis, &[Sum; 2])| {
        let (_, net_amount, net_usd_value) = net(*inflow, *outflow, coin);
        let [inflow, outflow] = [inflow, outflow].map(|sum| Some(sum.show(coin)));
        pb::FlowStep { start_time: Some(view::timestamp(*start)), inflow, outflow, net_amount, net_usd_value }
    };
    pb::Flow {
        name: owner.map(|owner| owner.name.clone()).unwrap_or_default(),
        kind: owner.map(|owner| owner.kind.clone()).unwrap_or_default(),
        hub: pages.hub(row.party.hub).filter(|_| owner.is_none()).map(|hub| hub.to_hex()).unwrap_or_default(),
        coin_type: coin.coin_type.to_string(),
        symbol: coin.symbol.to_string(),
        decimals: coin.decimals.into(),
        inflow,
        outflow,
        from_hubs,
        to_hubs,
        net_amount_raw,
        net_amount,
        net_usd_value,
        series: row.series.iter().map(step).collect(),
    }
}

/// In base units, in whole coins and in dollars.
fn net(inflow: Sum, outflow: Sum, coin: &Coin) -> (String, String, Option<f64>) {
    let (net, sign) = (inflow.amount.abs_diff(outflow.amount), if inflow.amount < outflow.amount { "-" } else { "" });
    let dollars = inflow.dollars.unwrap_or(0.0) - outflow.dollars.unwrap_or(0.0);
    (
        format!("{sign}{net}"),
        format!("{sign}{}", amount::format_whole(net, coin.decimals)),
        inflow.dollars.or(outflow.dollars).map(|_| to_the_cent(dollars)),
    )
}

/// An owner's rows must stand together.
fn owners(rows: &[pb::Flow]) -> Vec<pb::OwnerFlow> {
    let owner = |rows: &[pb::Flow]| {
        let sides = rows.iter().flat_map(|row| row.inflow.iter().zip(&row.outflow));
        let (inflow, outflow, unpriced) = sides.fold((0.0, 0.0, 0), |sums, (inflow, outflow)| {
            (sums.0 + inflow.usd_value(), sums.1 + outflow.usd_value(), sums.2 + inflow.unpriced + outflow.unpriced)
        });
        let [inflow_usd, outflow_usd, net_usd] = [inflow, outflow, inflow - outflow].map(to_the_cent);
        let pb::Flow { name, kind, hub, .. } = &rows[0];
        pb::OwnerFlow {
            name: name.clone(),
            kind: kind.clone(),
            hub: hub.clone(),
            inflow_usd,
            outflow_usd,
            net_usd,
            unpriced,
        }
    };
    rows.chunk_by(|a, b| (a.name.to_lowercase(), &a.kind, &a.hub) == (b.name.to_lowercase(), &b.kind, &b.hub))
        .map(owner)
        .collect()
}
