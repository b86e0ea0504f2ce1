//! Who paid whom, and how much, in words.

use std::{collections::HashSet, time::Duration};

use humantime::format_duration;
use indicatif::HumanCount;
use rimba_api::v1::{Call, Party, Transfer};
use rimba_core::chain::amount::{format_whole, parse_raw};

/// Such as `Binance (0x935f…1c2d)`.
pub fn who(address: &str, name: &str) -> String {
    let short =
        address.get(..6).zip(address.get(62..)).map_or_else(|| address.into(), |(start, end)| format!("{start}…{end}"));
    if name.is_empty() { short } else { format!("{name} ({short})") }
}

/// With its whole address, to copy.
pub fn in_full(address: &str, name: &str, kind: &str) -> String {
    [address, name, kind].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// Such as ` (about $12,500)`, or nothing.
pub fn about(dollars: Option<f64>) -> String {
    let words = |dollars: f64| {
        format!(" (about {}${})", if dollars < 0.0 { "-" } else { "" }, HumanCount(dollars.abs().round() as u64))
    };
    dollars.map(words).unwrap_or_default()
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
    let Some((first, others)) = transfer.payees.split_first() else { return "nobody named".into() };
    let share = |payee: &Party| {
        let whole = parse_raw(&payee.amount_raw).map(|raw| format_whole(raw, transfer.decimals as u8));
        let share = whole
            .ok()
            .filter(|_| !transfer.symbol.is_empty())
            .map(|whole| format!(" with {} {}", coins(&whole), transfer.symbol));
        format!(", among them {}{}", who(&payee.address, &payee.name), share.unwrap_or_default())
    };
    let named = others.iter().find(|payee| !payee.name.is_empty()).map(share).unwrap_or_default();
    let more = if others.is_empty() { String::new() } else { format!(" and {} more{named}", others.len()) };
    who(&first.address, &first.name) + &more
}

pub fn payer(transfer: &Transfer) -> String {
    who(&transfer.sender, transfer.payer.as_ref().map_or("", |payer| &payer.name))
}

/// Such as `500 SUI (about $600) from 0x0a11…0001 to Binance (0x935f…1c2d)`.
pub fn sentence(transfer: &Transfer) -> String {
    format!("{} from {} to {}", amount(transfer) + &worth(transfer), payer(transfer), payees(transfer))
}

/// Such as ` (about $600, at a price 3h old)`.
pub fn worth(transfer: &Transfer) -> String {
    let minutes = transfer.price_age.map_or(0, |age| age.seconds.unsigned_abs() / 60);
    match transfer.usd_value {
        None => " (unpriced)".into(),
        dollars if minutes < 10 => about(dollars),
        dollars => {
            about(dollars).replace(')', &format!(", at a price {} old)", format_duration(Duration::from_mins(minutes))))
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
