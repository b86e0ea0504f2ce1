//! A trace as a tree, with whole addresses.

use itertools::Itertools;
use rimba_api::v1::{Hop, TraceRoundResponse};

use super::{
    time,
    transfer::{self, coins, in_full},
};

pub fn trace(trace: &TraceRoundResponse) -> String {
    let Some((first, start)) = trace.hops.first().and_then(|hop| Some((hop.depth, hop.transfer.as_ref()?))) else {
        return String::new();
    };
    let symbol = &start.symbol;
    let hop = |hop: &Hop| {
        let (paid, indent) = (hop.transfer.as_ref()?, "   ".repeat((hop.depth - first) as usize));
        let mut text = format!("{indent}└─ {}  ", time(paid.checkpoint_time, "%F %T"));
        text += &format!("{}{}", transfer::amount(paid), transfer::worth(paid));
        if let Some(words) = transfer::movement(paid.movement()) {
            text += &format!(", {words}");
        }
        if hop.depth > 0 && hop.traced_amount != paid.amount {
            text += &format!(", with {} of it", coins(&hop.traced_amount));
        }
        text += &format!("  {}{}", hop.round_id, if hop.depth == 0 { "  <- this round" } else { "" });
        text.extend(paid.payees.iter().map(|payee| format!("\n{indent}   to {}", in_full(payee))));
        if paid.payees_left_out > 0 {
            text += &format!("\n{indent}   and {} more", paid.payees_left_out);
        }
        if hop.unseen_amount != "0" {
            text += &format!("\n{indent}   {} {symbol} was not seen leaving", coins(&hop.unseen_amount));
        }
        Some(text)
    };
    format!(
        "{}\n{}\n{} {symbol} reached a hub, and {} {symbol} was not seen leaving.{} Only sightings are followed, and the way is inferred.",
        start.payer.as_ref().map(in_full).unwrap_or_default(),
        trace.hops.iter().filter_map(hop).join("\n"),
        coins(&trace.reached_hubs_amount),
        coins(&trace.unseen_amount),
        if trace.truncated { " The trace stopped at its limit." } else { "" },
    )
}
