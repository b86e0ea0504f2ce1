//! Text that a spreadsheet shows and never runs.
//!
//! An apostrophe goes before whatever could start a formula. That includes text after a separator
//! inside a cell, since a spreadsheet set to another separator starts a new cell there.

use std::borrow::Cow;

const MARKED: [char; 5] = ['=', '+', '-', '@', '\''];

pub fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

/// Each character, and whether a cell could start with it.
fn openings(text: &str) -> impl Iterator<Item = (char, bool)> {
    text.chars().scan(true, |opens, c| {
        let next = matches!(c, ',' | ';' | '|' | '\t' | '\r' | '\n') || *opens && (c.is_whitespace() || c == '"');
        Some((c, std::mem::replace(opens, next)))
    })
}

pub fn defuse(text: &str) -> Cow<'_, str> {
    if !text.contains(MARKED) {
        return text.into();
    }
    let marked = |(c, opens): (char, bool)| (opens && MARKED.contains(&c)).then_some('\'').into_iter().chain([c]);
    openings(text).flat_map(marked).collect()
}

/// Undoes [`defuse`], and the apostrophe that people type to keep a number as text.
pub fn restore(cell: &str) -> Cow<'_, str> {
    if !cell.contains('\'') {
        return cell.into();
    }
    openings(cell).filter(|(c, opens)| !(*opens && *c == '\'')).map(|(c, _)| c).collect()
}
