//! Amounts as text. They outgrow floats, so they are never parsed through one.

use crate::Invalid;

/// Reads an amount in base units, such as `282910000000`.
pub fn parse_raw(text: &str) -> Result<u128, Invalid> {
    digits(text.trim())
        .ok_or_else(|| Invalid::new(text, "is not an amount in base units: give digits only, below 2^128"))
}

/// Reads an amount in whole coins, such as `282.91`, into base units.
pub fn parse_whole(text: &str, decimals: u8) -> Result<u128, Invalid> {
    let trimmed = text.trim();
    let (whole, fraction) = trimmed.split_once('.').unwrap_or((trimmed, ""));
    let places = usize::from(decimals);
    let significant = fraction.trim_end_matches('0');
    let amount = digits(&format!("0{whole}{significant:0<places$}"))
        .filter(|_| !(whole.is_empty() && fraction.is_empty()))
        .ok_or_else(|| Invalid::new(text, "is not an amount in coins: give a number such as 282.91"))?;
    if significant.len() > places {
        return Err(Invalid::new(text, format_args!("has more than the coin's {decimals} decimals")));
    }
    Ok(amount)
}

/// Writes base units as whole coins, exactly, with no trailing zeros.
pub fn format_whole(amount: u128, decimals: u8) -> String {
    let places = usize::from(decimals);
    let padded = format!("{amount:0>width$}", width = places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        fraction => [whole, ".", fraction].concat(),
    }
}

fn digits(text: &str) -> Option<u128> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_coins_convert_exactly_both_ways() {
        for (text, decimals, raw) in
            [("282.91", 9, 282_910_000_000), ("70", 6, 70_000_000), ("0.000001", 6, 1), ("5", 0, 5)]
        {
            assert_eq!(parse_whole(text, decimals), Ok(raw));
            assert_eq!(format_whole(raw, decimals), text);
        }
        assert_eq!(parse_whole(".50000000", 1), Ok(5));
    }

    #[test]
    fn anything_but_plain_digits_is_refused() {
        for text in ["", "-1", "+1", "2.88E+11", "1,000", "1.5", &"9".repeat(40)] {
            assert!(parse_raw(text).is_err(), "{text}");
        }
        for text in ["", ".", "-1", "1e3", "1,5", "1.2.3", "0.0000001"] {
            assert!(parse_whole(text, 6).is_err(), "{text}");
        }
    }
}
