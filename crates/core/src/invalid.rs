//! The error of every constructor that refuses a value.

/// A refused value and what was expected. The caller adds the field, key or row.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl Invalid {
    /// The value is quoted, escaped and cut short, since it may be anyone's text.
    pub fn new(value: &str, problem: impl std::fmt::Display) -> Self {
        const SHOWN: usize = 90;
        let shown: String = value.chars().take(SHOWN).collect();
        let cut = if shown.len() < value.len() { "…" } else { "" };
        Self(format!("{shown:?}{cut} {problem}"))
    }
}

/// An error's text as it may be shown, whatever input it quotes: short, and with no control character
/// but line breaks. The middle of a long one is left out, since the cause is at one end.
pub fn presentable(text: &str) -> String {
    const KEPT: usize = 600;
    let escape = |part: &str| -> String {
        let is_plain =
            |c: char| c == '\n' || !(c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'));
        part.chars().map(|c| if is_plain(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
    };
    if text.len() <= 2 * KEPT {
        return escape(text);
    }
    let (start, end) = (&text[..text.floor_char_boundary(KEPT)], &text[text.ceil_char_boundary(text.len() - KEPT)..]);
    format!("{}…{}", escape(start), escape(end))
}
