//! A wallet's profile, and flows by name.

use rimba_api::v1::{Counterparty, Flow, GetFlowsResponse, GetWalletResponse, Total, WalletCoin};

use super::{
    card, round_line, table, time,
    transfer::{about, coins, in_full},
};

const UTC: &str = "%F %T UTC";

pub fn wallet(wallet: &GetWalletResponse) -> String {
    let totals = |side: fn(&WalletCoin) -> Option<&Total>| {
        let line = |coin: &WalletCoin| Some(total(side(coin).filter(|total| total.sightings > 0)?, &coin.symbol));
        wallet.coins.iter().filter_map(line).collect::<Vec<_>>().join("\n")
    };
    let tally = wallet.moved_again.unwrap_or_default();
    let wait = wallet
        .median_time_to_move
        .map(|wait| format!(", with a median wait of {} s", wait.seconds))
        .unwrap_or_default();
    let other = |other: &Counterparty| {
        let who = in_full(&other.address, &other.name, &other.kind);
        format!("{who}: {} to it, {} from it", other.sightings_sent_to, other.sightings_received_from)
    };
    let mut open: Vec<String> = wallet.open_rounds.iter().filter_map(round_line).collect();
    let more = wallet.open_round_count as usize - open.len();
    open.extend((more > 0).then(|| format!("and {more} more")));
    card([
        ("wallet", in_full(&wallet.address, &wallet.name, &wallet.kind)),
        (
            "sightings",
            format!(
                "{} sent, {} received. Smaller transfers are not counted",
                wallet.sightings_sent, wallet.sightings_received
            ),
        ),
        ("first", time(wallet.first_sighting_time, UTC)),
        ("last", time(wallet.last_sighting_time, UTC)),
        ("sent", totals(|coin| coin.sent.as_ref())),
        ("received", totals(|coin| coin.received.as_ref())),
        (
            "moves again",
            if tally.total > 0 {
                format!("in {} of {} graded rounds{wait}", tally.yes, tally.total)
            } else {
                String::new()
            },
        ),
        ("routine", if wallet.routine { "yes: 10 or more sightings in the last 24 h" } else { "no" }.into()),
        ("deals with", wallet.counterparties.iter().map(other).collect::<Vec<_>>().join("\n")),
        ("open rounds", open.join("\n")),
    ])
}

pub fn flows(flows: &GetFlowsResponse) -> String {
    let row = |row: &Flow| {
        let [inflow, outflow] = [&row.inflow, &row.outflow]
            .map(|side| side.as_ref().map(|side| total(side, &row.symbol)).unwrap_or_default());
        let net = format!("{} {}{}", coins(&row.net_amount), row.symbol, about(row.net_usd_value));
        vec![row.name.clone(), row.kind.clone(), inflow, outflow, net]
    };
    let rows = table(&["name", "kind", "in", "out", "net"], flows.rows.iter().map(row));
    format!("From {} to {}\n{rows}\n{}", time(flows.start_time, UTC), time(flows.end_time, UTC), flows.note)
}

fn total(total: &Total, symbol: &str) -> String {
    let left_out =
        |count: u32, lacking: &str| if count > 0 { format!(", {count} with no {lacking}") } else { String::new() };
    let unpriced = left_out(total.usd_value.map_or(0, |_| total.unpriced), "price");
    let (sum, unknown) = (coins(&total.amount), left_out(total.unknown_amounts, "known amount"));
    format!("{sum} {symbol}{} in {}{unpriced}{unknown}", about(total.usd_value), total.sightings)
}
