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
