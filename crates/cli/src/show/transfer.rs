//! Who paid whom, and how much, in words.

use std::{collections::HashSet, time::Duration};

use super::Focus;
use humantime::format_duration;
use indicatif::HumanCount;
use itertools::Itertools;
use rimba_api::v1::{Call, Movement, Party, Role, Transfer};
use rimba_core::chain::amount::{format_whole, parse_raw};

/// What a party is, such as `an inferred deposit address of Bybit`. Empty if nothing is known.
fn title(party: &Party) -> String {
    match (party.role(), party.name.as_str()) {
        (Role::DepositAddress, "") => format!("an inferred deposit address of the hub {}", short(&party.hub)),
        (Role::DepositAddress, name) => format!("an inferred deposit address of {name}"),
        (Role::Hub, "") => "an inferred hub".into(),
        (_, name) => name.into(),
    }
}

fn short(address: &str) -> String {
    address.get(..6).zip(address.get(62..)).map_or_else(|| address.into(), |(start, end)| format!("{start}…{end}"))
}

/// Such as `Binance (0x935f…1c2d)`.
pub fn who(party: &Party) -> String {
    match title(party) {
        title if title.is_empty() => short(&party.address),
        title => format!("{title} ({})", short(&party.address)),
    }
}

/// With its whole address, to copy.
pub fn in_full(party: &Party) -> String {
    [&party.address, &title(party), &party.kind].into_iter().filter(|part| !part.is_empty()).join(", ")
}

/// `None` for a transfer that is nothing in particular.
pub fn movement(movement: Movement) -> Option<&'static str> {
    match movement {
        Movement::Deposit => Some("deposit"),
        Movement::Withdrawal => Some("withdrawal"),
        Movement::Sweep => Some("sweep"),
        Movement::Internal => Some("internal move"),
        Movement::BetweenHubs => Some("move between hubs"),
        Movement::Other | Movement::Unspecified => None,
    }
}

/// Such as `-$12,500`.
pub fn dollars(value: f64) -> String {
    format!("{}${}", if value < 0.0 { "-" } else { "" }, HumanCount(value.abs().round() as u64))
}

/// Such as ` (about $12,500)`, or nothing.
pub fn about(value: Option<f64>) -> String {
    value.map(|value| format!(" (about {})", dollars(value))).unwrap_or_default()
}

/// Whole coins, cut to two decimals from one coin up.
pub fn coins(amount: &str) -> String {
    let (sign, digits) = amount.strip_prefix('-').map_or(("", amount), |digits| ("-", digits));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let Some(whole) = whole.parse().ok().filter(|whole| *whole > 0) else { return amount.into() };
    let cents = fraction.get(..2).unwrap_or(fraction).trim_end_matches('0');
    format!("{sign}{}{}{cents}", HumanCount(whole), if cents.is_empty() { "" } else { "." })
}

pub fn amount(transfer: &Transfer) -> String {
    match transfer.symbol.as_str() {
        "" => format!("{} base units of {}", transfer.amount_raw, transfer.coin_type),
        symbol => format!("{} {symbol}", coins(&transfer.amount)),
    }
}

/// The largest payee, and the share of the largest other one that has a name.
pub fn payees(transfer: &Transfer) -> String {
    let (first, others) = match &transfer.payees[..] {
        [] => return "nobody named".into(),
        [only] => return who(only),
        [first, others @ ..] => (first, others),
    };
    let mut text = format!("{} and {} more", who(first), others.len() + transfer.payees_left_out as usize);
    if let Some(named) = others.iter().find(|payee| !payee.name.is_empty()) {
        text += &format!(", among them {}", who(named));
        if let Some(share) = parse_raw(&named.amount_raw).ok().filter(|_| !transfer.symbol.is_empty()) {
            text += &format!(" with {} {}", coins(&format_whole(share, transfer.decimals as u8)), transfer.symbol);
        }
    }
    text
}

/// Such as `deposit of 500 SUI (about $600) from 0x0a11…0001 to Binance (0x935f…1c2d)`. If the user asked about only
/// some of its payees, it tells of their share.
pub fn sentence(transfer: &Transfer, focus: &Focus) -> String {
    let Some(asked) = focus.payees(transfer) else {
        let kind = movement(transfer.movement()).map(|words| format!("{words} of ")).unwrap_or_default();
        let payer = transfer.payer.as_ref().map(who).unwrap_or_default();
        let source = transfer.source.as_ref().map(|source| format!(", passing on money from {}", who(source)));
        let sum = amount(transfer) + &worth(transfer);
        return format!("{kind}{sum} from {payer} to {}{}", payees(transfer), source.unwrap_or_default());
    };
    let share: u128 = asked.iter().filter_map(|payee| parse_raw(&payee.amount_raw).ok()).sum();
    let whole = parse_raw(&transfer.amount_raw).unwrap_or(1).max(share);
    let part = Transfer {
        amount: format_whole(share, transfer.decimals as u8),
        usd_value: transfer.usd_value.map(|all| all * share as f64 / whole as f64),
        movement: asked[0].movement,
        payees: asked,
        payees_left_out: 0,
        source: None,
        ..transfer.clone()
    };
    let all = transfer.payees.len() + transfer.payees_left_out as usize;
    format!("{}, as part of {} to {all} payees", sentence(&part, &Focus::default()), amount(transfer))
}

/// Such as ` (about $600, at a price 3h old)`.
pub fn worth(transfer: &Transfer) -> String {
    let minutes = transfer.price_age.map_or(0, |age| age.seconds.unsigned_abs() / 60);
    match transfer.usd_value {
        None => " (unpriced)".into(),
        value if minutes < 10 => about(value),
        Some(value) => {
            format!(" (about {}, at a price {} old)", dollars(value), format_duration(Duration::from_mins(minutes)))
        }
    }
}

/// Says once for each coin how to give it a price.
#[derive(Default)]
pub struct PriceAdvice(HashSet<String>);

impl PriceAdvice {
    pub fn give(&mut self, call: &Call) {
        let unpriced = call.transfer.as_ref().filter(|transfer| transfer.usd_value.is_none());
        if let Some(Transfer { symbol, .. }) = unpriced.filter(|transfer| self.0.insert(transfer.coin_type.clone())) {
            eprintln!(
                "note: a transfer of {} has no price, so it passes any --min-usd. Swaps price a coin once five wallets \
                 have traded it, or set its usd_price in the server's [[extra_coins]]",
                symbol.escape_debug()
            );
        }
    }
}
