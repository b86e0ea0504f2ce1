//! Lists of named addresses: the built-in ones, and an operator's own.

use std::{collections::HashMap, path::Path};

use csv::StringRecord;
use rimba_core::{
    Invalid,
    chain::Address,
    wallets::{Directory, Owner},
};

use crate::{
    Error,
    column::{Column, Layout},
    sheet::{self, Sheet},
    text,
};

const BUILT_IN: [&[u8]; 2] = [include_bytes!("../names/mainnet.csv"), include_bytes!("../names/demo.csv")];
/// Characters in a name or a kind.
const LONGEST: usize = 100;
/// A list of this size takes about 50 MB in each service while it is read again.
pub(crate) const MOST_NAMES: usize = 50_000;
pub(crate) const MOST_NAMES_BYTES: u64 = 16 << 20;

/// The built-in names, with those of `file` over them.
pub fn directory(file: Option<&Path>) -> Result<Directory, Error> {
    let own = file.map(|file| sheet::load_up_to(file, MOST_NAMES_BYTES, Error::TooManyNames)).transpose()?;
    let mut directory = Directory::default();
    for list in BUILT_IN.into_iter().chain(own.as_deref()) {
        directory.extend(read(list)?);
    }
    Ok(directory)
}

fn read(bytes: &[u8]) -> Result<impl Iterator<Item = (Address, Owner)> + use<>, Error> {
    let text = sheet::decode(bytes)?;
    let (header, mut sheet) = Sheet::open(&text, Layout::Names)?;
    let (mut named, mut record) = (HashMap::new(), StringRecord::new());
    while let Some(row) = sheet.next(&mut record)? {
        if header.is_repeated_by(&record) {
            continue;
        }
        header.check_width(row, &record)?;
        let cell = |column| {
            text::restore(text::trim(header.position(column).and_then(|at| record.get(at)).unwrap_or_default()))
        };
        let refused = |column: Column| move |cause| Error::Cell { row, column: column.name(), cause };
        let address: Address = cell(Column::Address).parse().map_err(refused(Column::Address))?;
        let [name, kind] = [Column::Name, Column::Kind].map(|column| words(&cell(column)).map_err(refused(column)));
        let owner = Owner::new(&name?, &kind?);
        if owner.name.is_empty() {
            let cause = Invalid::new("", "is empty: give the address a name, or delete the row");
            return Err(refused(Column::Name)(cause));
        }
        let (first, earlier) = named.entry(address).or_insert((row, owner.clone()));
        if *earlier != owner {
            let problem = format_args!("has another name or kind in row {first}: delete one of the two rows");
            return Err(refused(Column::Address)(Invalid::new(&cell(Column::Address), problem)));
        }
        if named.len() > MOST_NAMES {
            return Err(Error::TooManyNames);
        }
    }
    Ok(named.into_iter().map(|(address, (_, owner))| (address, owner)))
}

/// One line of text, with single spaces.
fn words(cell: &str) -> Result<String, Invalid> {
    // A direction mark would turn round the text that follows the name.
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if cell.contains(char::REPLACEMENT_CHARACTER) {
        Err(Invalid::new(cell, "has a letter that is not in UTF-8: save the file as CSV UTF-8"))
    } else if cell.contains(is_unsafe) {
        Err(Invalid::new(cell, "has a line break or a control character: remove it, or close the quote before it"))
    } else if cell.chars().nth(LONGEST).is_some() {
        Err(Invalid::new(cell, format_args!("is over the limit of {LONGEST} characters")))
    } else {
        Ok(cell.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(bytes: &[u8]) -> Result<Vec<(Address, Owner)>, String> {
        let mut named: Vec<_> = read(bytes).map_err(|error| error.to_string())?.collect();
        named.sort_by_key(|(address, _)| *address);
        Ok(named)
    }

    #[test]
    fn a_list_past_the_limit_is_refused() {
        let list = |rows: usize| {
            (1..=rows).fold("address,name,kind\n".to_owned(), |list, row| list + &format!("0x{row:x},a,\n"))
        };
        assert_eq!(named(list(MOST_NAMES).as_bytes()).unwrap().len(), MOST_NAMES);
        assert!(named(list(MOST_NAMES + 1).as_bytes()).unwrap_err().contains("limit of 50000"));
    }

    #[test]
    fn a_spreadsheets_file_gives_the_same_names_as_a_clean_one() {
        let clean = named("address,name,kind\n0xa,\"Café, Inc\",exchange\n0xb,=Desk,\n".as_bytes()).unwrap();
        assert_eq!([&clean[0].1, &clean[1].1], [&Owner::new("Café, Inc", "exchange"), &Owner::new("=Desk", "")]);
        let saved = "\u{feff}Our names\r\n\r\nKind; Name ;Address;Notes\r\nExchange;Café,\u{a0}Inc ;0X0A;x\r\n;;;\r\n;'=Desk;0xb;\r\n;=Desk;0xB;\r\n";
        assert_eq!(named(saved.as_bytes()).unwrap(), clean);
        assert_eq!(named(&saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), clean);
    }

    #[test]
    fn a_bad_row_is_refused_by_its_number() {
        for (row, cause) in [
            (&b"1.2E+63,B,x"[..], "row 3, column address"),
            (b"0xb,,x", "row 3, column name"),
            (b"0xb,Caf\xe9,x", "CSV UTF-8"),
            (b"0xb,B,\"x\n0xc,C,x", "row 3, column kind"),
            (b"0xb,B, Inc,x", "row 3: it has 4 cells"),
            (b"0x0a,B,x", "in row 2"),
            (&vec![b','; 17 << 20], "row 3: it is over the limit of 16 MiB"),
        ] {
            let refusal = named(&[b"address,name,kind\n0xa,A,x\n", row].concat()).unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
        assert!(named(b"address,name,type\n0xa,A,x\n").unwrap_err().contains("address, name and kind"));
    }
}
