//! Numbers and flags, in the spellings that spreadsheets give them.

use rimba_core::{Invalid, forecast::Probability, rounds::Answer};

/// Marks that only ever group digits.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Never read through a float, which would lose an amount's last digits.
pub fn whole<T: TryFrom<u128>>(text: &str) -> Result<T, Invalid> {
    let digits = if is_digits(text) { text } else { &plain_digits(text)? };
    let number = digits.parse::<u128>().ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| Invalid::new(text, "is too large for this column: restore it from the original file"))
}

fn plain_digits(text: &str) -> Result<String, Invalid> {
    if text.contains(['e', 'E']) && text.replace(',', ".").parse::<f64>().is_ok() {
        return Err(Invalid::new(
            text,
            "is in scientific notation, so a spreadsheet may have dropped its last digits: take the original \
             file, and import this column as text",
        ));
    }
    let without_zero_fraction = text.rsplit_once(['.', ',']).and_then(|(whole, fraction)| {
        let mark = &text[whole.len()..=whole.len()];
        (is_digits(fraction) && fraction.bytes().all(|digit| digit == b'0') && !whole.contains(mark)).then_some(whole)
    });
    match (ungrouped(text), without_zero_fraction.and_then(ungrouped)) {
        (Some(_), Some(_)) => Err(Invalid::new(
            text,
            "is ambiguous, as its mark may group thousands or start decimals: write digits only",
        )),
        (Some(digits), None) | (None, Some(digits)) => Ok(digits),
        (None, None) => Err(Invalid::new(text, "is not a whole number: give digits only")),
    }
}

/// The digits of `1234567` or `1,234,567`, grouped by any one mark.
fn ungrouped(text: &str) -> Option<String> {
    let Some(mark) = text.chars().find(|c| !c.is_ascii_digit()) else {
        return is_digits(text).then(|| text.to_owned());
    };
    let groups: Vec<&str> = text.split(mark).collect();
    // A lone point or comma before other digits than zeros is as likely to start a fraction.
    let may_group = SPACERS.contains(&mark) || matches!(mark, '.' | ',') && (groups.len() > 2 || groups[1] == "000");
    let in_threes = groups[0].len() <= 3 && !text.starts_with('0') && groups[1..].iter().all(|group| group.len() == 3);
    (may_group && in_threes && groups.iter().all(|group| is_digits(group))).then(|| groups.concat())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn probability(text: &str) -> Result<Probability, Invalid> {
    // Moving the point in the text keeps 35.0295% the very same float as 0.350295.
    let number = text.strip_suffix('%').map_or_else(|| text.to_owned(), |percent| format!("{}e-2", percent.trim()));
    let value = number.replace(',', ".").parse().ok().and_then(|value| Probability::new(value).ok());
    value.ok_or_else(|| Invalid::new(text, "is not a probability: give a number from 0 to 1"))
}

/// A figure whose last digits do not matter, so a spreadsheet may have rounded it.
pub fn rough(text: &str) -> Result<f64, Invalid> {
    // Of two kinds of mark, the last one starts the decimals.
    let (whole, fraction) = text.rsplit_once(['.', ',']).unwrap_or((text, ""));
    let plain =
        ungrouped(text).unwrap_or_else(|| format!("{}.{fraction}", whole.replace(['.', ','], "").replace(SPACERS, "")));
    let number = text.parse().ok().or_else(|| plain.parse().ok());
    number
        .filter(|number| (0.0..f64::MAX).contains(number))
        .ok_or_else(|| Invalid::new(text, "is not a number from 0 up"))
}

pub fn flag(text: &str) -> Result<bool, Invalid> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "t" | "y" | "wahr" | "vrai" | "verdadero" | "verdadeiro" | "vero" | "waar" => Ok(true),
        "false" | "no" | "f" | "n" | "falsch" | "faux" | "falso" | "onwaar" => Ok(false),
        _ => match text.replace(',', ".").parse::<f64>() {
            Ok(1.0) => Ok(true),
            Ok(0.0) => Ok(false),
            _ => Err(Invalid::new(text, "is neither true nor false: give one of them, or 1 or 0")),
        },
    }
}

/// `None` while the round is pending.
pub fn outcome(text: &str) -> Result<Option<Answer>, Invalid> {
    if text.is_empty() || text.eq_ignore_ascii_case("pending") {
        return Ok(None);
    }
    if text.eq_ignore_ascii_case("void") {
        return Ok(Some(Answer::Void));
    }
    let moved =
        flag(text).map_err(|_| Invalid::new(text, "is not an outcome: give 1, 0, void, or nothing while pending"))?;
    Ok(Some(if moved { Answer::Yes } else { Answer::No }))
}

pub fn abstains(text: &str) -> Result<bool, Invalid> {
    if text.eq_ignore_ascii_case("abstain") {
        return Ok(true);
    }
    flag(text).map(|_| false).map_err(|_| Invalid::new(text, "is not a call: give yes, no or abstain"))
}
