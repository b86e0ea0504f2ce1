//! Why a file was refused, and how to mend it.

use std::{io, path::PathBuf};

use rimba_core::Invalid;

use crate::{
    MAX_BYTES,
    column::Layout,
    names::{MOST_NAMES, MOST_NAMES_BYTES},
};

/// Rows are numbered as a spreadsheet shows them: from 1, with titles and blank rows counted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {path:?}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("the file is over the limit of {} MiB: split it, or export a shorter period", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the file is over the limit of {MOST_NAMES} names in {} MiB: keep only those that you look for", MOST_NAMES_BYTES >> 20)]
    TooManyNames,
    #[error("the file is over the limit of 4 MiB, and a filter takes at most 10,000 addresses")]
    TooManyAddresses,
    #[error("this is a workbook (xlsx, xls or ods) or a zip archive, not a CSV: save the sheet as CSV UTF-8")]
    Workbook,
    #[error("the file is empty: {}", .0.header())]
    Empty(Layout),
    #[error("no header in the first {searched} rows: {}. If this is one, save it as CSV UTF-8", layout.header())]
    NoHeader { layout: Layout, searched: usize },
    #[error("row {row}: {problem}")]
    Row { row: u64, problem: String },
    #[error("row {row}, column {column}: {cause}")]
    Cell { row: u64, column: String, cause: Invalid },
}
