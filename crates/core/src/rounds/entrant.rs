//! Who is on the leaderboard: a bot, or one of its several models, and the names that they may have.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::forecast::Forecaster;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entrant {
    pub bot: String,
    /// Empty for a bot that names no model.
    pub model: String,
}

/// Refuses a name that would mislead someone who reads the leaderboard.
pub fn check_name(name: &str) -> Result<(), &'static str> {
    // Zero-width and direction marks would let one name pass for another.
    let hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    if !(1..=64).contains(&name.chars().take(65).count()) || name.contains(hidden) {
        return Err("must be 1 to 64 characters, none of them a control character");
    }
    let shown: String = name.nfkc().filter(|c| !is_invisible(*c)).collect();
    // Unicode's skeleton maps characters that look alike to one of them, in one case at a time.
    let letters = |text: &str| -> String { unicode_security::skeleton(text).filter(|c| c.is_alphanumeric()).collect() };
    let readings = [letters(&shown.to_lowercase()), letters(&letters(&shown).to_lowercase())];
    // The page shows two of them under these names.
    let ours = Forecaster::ALL.iter().map(|ours| ours.into_str()).chain(["rimba", "frequency table"]);
    if shown.is_empty() {
        Err("is blank: give a name that shows")
    } else if ours.into_iter().any(|ours| readings.contains(&letters(ours))) {
        Err("is or looks like that of one of RIMBA's own forecasters")
    } else {
        Ok(())
    }
}

/// White space, the blank Braille pattern, and what Unicode says to show as nothing.
fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || matches!(c as u32,
            0xad | 0x34f | 0x61c | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x2060..=0x206f | 0x2800 | 0x3164
            | 0xfe00..=0xfe0f | 0xffa0 | 0xfff0..=0xfffb | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_blank_or_looks_like_ours_is_refused() {
        for name in [
            "bl\u{435}nd",
            "ble\u{ad}nd",
            "bIend",
            "ｂｌｅｎｄ",
            "base rate",
            "RIMBA",
            "Frequency table",
            "Wallet rate",
            "rnemory",
            "ВLEND",
            "\u{3164}",
            "\u{2800} \u{ad}",
        ] {
            assert!(check_name(name).is_err(), "{name}");
        }
        for name in ["blend2", "my blend", "частота", "🐋", "a"] {
            assert_eq!(check_name(name), Ok(()), "{name}");
        }
    }
}
