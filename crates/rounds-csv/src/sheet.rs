//! CSV text as a spreadsheet shows it: a header, maybe under a title, and numbered rows.

use std::{
    borrow::Cow,
    fs::File,
    io::{Read, Take},
    path::Path,
};

use csv::StringRecord;

use crate::{
    Error, MAX_BYTES,
    column::{Header, Layout},
    text,
};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const HEADER_WITHIN_ROWS: usize = 50;
/// Bytes. It keeps the search quick in a large file that is no CSV at all.
const HEADER_WITHIN_BYTES: usize = 1 << 20;
/// A title may hold a column's name by chance, but not this many.
const LEAST_NAMED: usize = 3;

/// Bytes. Room for a round with 150,000 payees.
const MAX_ROW: u64 = 16 << 20;
/// How zip archives (xlsx, ods) and Excel's older files begin.
const WORKBOOK_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

pub fn load(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
    load_up_to(path, MAX_BYTES, Error::TooLarge)
}

pub fn load_up_to(path: impl AsRef<Path>, most: u64, too_large: Error) -> Result<Vec<u8>, Error> {
    let unreadable = |cause| Error::Unreadable { path: path.as_ref().into(), cause };
    let file = File::open(&path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > most {
        return Err(too_large);
    }
    // A pipe has no size, so the limit holds while reading too.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > most { Err(too_large) } else { Ok(bytes) }
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    if WORKBOOK_SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) {
        return Err(Error::Workbook);
    }
    Ok(encoding_rs::UTF_8.decode(bytes).0)
}

pub struct Sheet<'a> {
    bytes: &'a [u8],
    reader: csv::Reader<Take<&'a [u8]>>,
    row: u64,
}

impl<'a> Sheet<'a> {
    /// Finds the header, and returns the sheet at the row after it.
    pub fn open(text: &'a str, layout: Layout) -> Result<(Header, Self), Error> {
        if text::trim(text).is_empty() {
            return Err(Error::Empty(layout));
        }
        let (declared, text) = split_declaration(text);
        let top = &text[..text.floor_char_boundary(HEADER_WITHIN_BYTES)];
        let mut record = StringRecord::new();
        let mut best = None;
        let mut most = LEAST_NAMED - 1;
        for separator in declared.into_iter().chain(SEPARATORS) {
            let mut sheet = Self::new(top, separator);
            for _ in 0..HEADER_WITHIN_ROWS {
                let Some(row) = sheet.next(&mut record)? else { break };
                let named = layout.named(&record);
                if named > most {
                    (most, best) = (named, Some((separator, row)));
                }
                if named >= LEAST_NAMED {
                    break;
                }
            }
        }
        let (separator, header_row) = best.ok_or(Error::NoHeader { layout, searched: HEADER_WITHIN_ROWS })?;
        let mut sheet = Self::new(text, separator);
        while sheet.next(&mut record)?.is_some_and(|row| row < header_row) {}
        Ok((Header::new(layout, header_row, record)?, sheet))
    }

    fn new(text: &'a str, separator: u8) -> Self {
        let bytes = text.as_bytes();
        let reader =
            csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes.take(0));
        Self { bytes, reader, row: 0 }
    }

    /// Reads the next row that is not blank, and returns its number.
    pub fn next(&mut self, record: &mut StringRecord) -> Result<Option<u64>, Error> {
        loop {
            let empty = self.empty_lines_ahead();
            self.row += 1 + empty;
            // The reader is cut off soon after the limit, so that a huge row takes no memory.
            let (start, allowed) = (self.reader.position().byte(), MAX_ROW + 2 * empty);
            self.reader.get_mut().set_limit(allowed + 2);
            let read = self.reader.read_record(record);
            if self.reader.position().byte() - start > allowed {
                let problem =
                    "it is over the limit of 16 MiB, so it has an unclosed quote or is not a row of the table";
                return Err(Error::Row { row: self.row, problem: problem.into() });
            }
            match read {
                Ok(false) => return Ok(None),
                Ok(true) if record.iter().all(|cell| text::trim(cell).is_empty()) => {}
                Ok(true) => return Ok(Some(self.row)),
                Err(cause) => return Err(Error::Row { row: self.row, problem: cause.to_string() }),
            }
        }
    }

    /// The csv crate skips these unseen, and its line count includes the breaks inside cells.
    fn empty_lines_ahead(&self) -> u64 {
        let start = self.reader.position().byte() as usize;
        let breaks = (start..self.bytes.len()).take_while(|at| matches!(self.bytes[*at], b'\r' | b'\n'));
        breaks.filter(|at| !self.bytes[..=*at].ends_with(b"\r\n")).count() as u64
    }
}

/// Excel takes a first line such as `sep=;` for the separator, and does not show it as a row.
fn split_declaration(text: &str) -> (Option<u8>, &str) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    match first.trim_matches(['"', '\r']).as_bytes() {
        [key @ .., b'=', separator] if key.eq_ignore_ascii_case(b"sep") => (Some(*separator), rest),
        _ => (None, text),
    }
}
