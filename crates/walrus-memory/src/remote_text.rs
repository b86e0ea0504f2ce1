//! Text that the relayer wrote, made safe for a log or a terminal.

use std::fmt;

use serde::Deserialize;

const MAX_CHARS: usize = 200;

/// A message from the relayer, on one line and cut to 200 characters.
///
/// `Display` labels it as remote, since it may name the relayer's own hosts and files.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct RemoteText(String);

impl RemoteText {
    /// The cleaned text, without the label.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for RemoteText {
    fn from(text: String) -> Self {
        Self(printable(&text))
    }
}

impl fmt::Display for RemoteText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            f.write_str("the relayer gave no reason")
        } else {
            write!(f, "remote message: \"{}\"", self.0)
        }
    }
}

/// Replaces what could break a line, drive a terminal or reverse the text's direction.
pub(crate) fn printable(text: &str) -> String {
    let mut chars = text.trim().chars().map(|c| match c {
        '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
        c if c.is_control() => ' ',
        c => c,
    });
    let mut line: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remote_text_is_one_short_labelled_line() {
        let text = RemoteText::from("a\r\nb\u{1b}[2J\u{202e}c".to_owned());
        assert_eq!(text.to_string(), "remote message: \"a  b [2J c\"");
        let long = RemoteText::from("é".repeat(5000));
        assert_eq!(long.as_str(), format!("{}…", "é".repeat(200)));
    }
}
