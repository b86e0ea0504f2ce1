//! A list of addresses, such as the wallets that an alert watches.

use std::path::Path;

use rimba_core::{Invalid, chain::Address};

use crate::{Error, sheet, text};

const MOST_BYTES: u64 = 4 << 20;

/// The first cell of each line. It skips empty lines, comments that start with `#`, and a header.
pub fn read_addresses(path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    let bytes = sheet::load_up_to(path, MOST_BYTES, Error::TooManyAddresses)?;
    let refused = |row, cause| Error::Cell { row, column: "address".into(), cause };
    let mut found = Vec::new();
    for (row, line) in (1..).zip(sheet::decode(&bytes)?.replace("\r\n", "\n").split(['\n', '\r'])) {
        let cell = text::trim(line.split([',', ';', '\t', '#']).next().unwrap_or_default()).trim_matches('"');
        if !cell.is_empty() && !cell.eq_ignore_ascii_case("address") {
            found.push(cell.parse::<Address>().map_err(|cause| refused(row, cause))?.to_hex());
        }
    }
    // An empty list would let every round pass.
    let cause = Invalid::new("", "is empty, and so is the rest of the file: give one address on each line");
    if found.is_empty() { Err(refused(1, cause)) } else { Ok(found) }
}
