//! A wallet's profile, and flows by owner.

use itertools::Itertools;
use rimba_api::v1::{Counterparty, Flow, GetFlowsResponse, GetWalletResponse, OwnerFlow, Party, Total, WalletCoin};

use super::{
    Focus, UTC, card, round_line, table, time,
    transfer::{about, coins, dollars, in_full},
};

pub fn wallet(wallet: &GetWalletResponse) -> String {
    let totals = |coins: &[WalletCoin], side: fn(&WalletCoin) -> Option<&Total>| -> Vec<String> {
        let line = |coin: &WalletCoin| Some(total(side(coin).filter(|total| total.sightings > 0)?, &coin.symbol));
        coins.iter().filter_map(line).collect()
    };
    let tally = wallet.moved_again.unwrap_or_default();
    let wait = wallet.median_time_to_move.map(|wait| format!(", with a median wait of {} s", wait.seconds));
    let moves_again = format!("in {} of {} graded rounds{}", tally.yes, tally.total, wait.unwrap_or_default());
    let other = |other: &Counterparty| {
        let Counterparty { address, name, kind, role, hub, .. } = other.clone();
        let sent = totals(&other.coins, |coin| coin.sent.as_ref()).into_iter().map(|sum| format!("\n  to it {sum}"));
        let received =
            totals(&other.coins, |coin| coin.received.as_ref()).into_iter().map(|sum| format!("\n  from it {sum}"));
        in_full(&Party { address, name, kind, role, hub, ..Party::default() })
            + &sent.chain(received).collect::<String>()
    };
    let mut open: Vec<String> =
        wallet.open_rounds.iter().filter_map(|round| round_line(round, &Focus::default())).collect();
    let more = wallet.open_round_count as usize - open.len();
    open.extend((more > 0).then(|| format!("and {more} more")));
    let GetWalletResponse { address, name, kind, role, hub, sightings_sent, sightings_received, .. } = wallet.clone();
    let subject = if address.is_empty() { "owner" } else { "wallet" };
    let sightings = format!("{sightings_sent} sent, {sightings_received} received. Smaller transfers are not counted");
    card([
        (subject, in_full(&Party { address, name, kind, role, hub, ..Party::default() })),
        ("sightings", sightings),
        ("first", time(wallet.first_sighting_time, UTC)),
        ("last", time(wallet.last_sighting_time, UTC)),
        ("sent", totals(&wallet.coins, |coin| coin.sent.as_ref()).join("\n")),
        ("received", totals(&wallet.coins, |coin| coin.received.as_ref()).join("\n")),
        ("moves again", if tally.total > 0 { moves_again } else { String::new() }),
        ("routine", if wallet.routine { "yes: 10 or more sightings in the last 24 h" } else { "no" }.into()),
        ("deals with", wallet.counterparties.iter().map(other).join("\n")),
        ("open rounds", open.join("\n")),
    ])
}

pub fn flows(flows: &GetFlowsResponse) -> String {
    let name = |name: &str, hub: &str| if name.is_empty() { format!("the inferred hub {hub}") } else { name.into() };
    let owner = |owner: &OwnerFlow| {
        let unpriced = if owner.unpriced > 0 { owner.unpriced.to_string() } else { String::new() };
        vec![
            name(&owner.name, &owner.hub),
            owner.kind.clone(),
            dollars(owner.inflow_usd),
            dollars(owner.outflow_usd),
            dollars(owner.net_usd),
            unpriced,
        ]
    };
    let rows = |row: &Flow| {
        let side = |side: &Option<Total>| {
            side.as_ref().filter(|side| side.sightings > 0).map(|side| total(side, &row.symbol)).unwrap_or_default()
        };
        let net = |amount: &str, dollars| format!("{} {}{}", coins(amount), row.symbol, about(dollars));
        let whole = vec![
            name(&row.name, &row.hub),
            side(&row.inflow),
            side(&row.outflow),
            net(&row.net_amount, row.net_usd_value),
            side(&row.from_hubs),
            side(&row.to_hubs),
        ];
        let steps = row.series.iter().map(|step| {
            vec![
                time(step.start_time, "  %F %T"),
                side(&step.inflow),
                side(&step.outflow),
                net(&step.net_amount, step.net_usd_value),
            ]
        });
        std::iter::once(whole).chain(steps).collect::<Vec<_>>()
    };
    format!(
        "From {} to {}\n{}\n\n{}\n{}",
        time(flows.start_time, UTC),
        time(flows.end_time, UTC),
        table(&["name", "kind", "in, about", "out, about", "net, about", "unpriced"], flows.owners.iter().map(owner)),
        table(&["by coin", "in", "out", "net", "from other hubs", "to other hubs"], flows.rows.iter().flat_map(rows)),
        flows.note
    )
}

fn total(total: &Total, symbol: &str) -> String {
    let left_out =
        |count: u32, lacking: &str| if count > 0 { format!(", {count} with no {lacking}") } else { String::new() };
    let unpriced = left_out(total.usd_value.map_or(0, |_| total.unpriced), "price");
    let (sum, unknown) = (coins(&total.amount), left_out(total.unknown_amounts, "known amount"));
    format!("{sum} {symbol}{} in {}{unpriced}{unknown}", about(total.usd_value), total.sightings)
}
