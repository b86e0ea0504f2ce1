use super::{Table, refusal};
use crate::{Error, MAX_BYTES, read_file};

#[test]
fn a_bad_cell_is_refused_with_its_row_column_value_and_cause() {
    for (column, value, cause) in [
        ("amount_raw", "2.88E+11", "import this column as text"),
        ("amount_raw", "2,88E+11", "scientific notation"),
        ("amount_raw", "300.000", "is ambiguous"),
        ("amount_raw", "282.910", "not a whole number"),
        ("amount_raw", "-5", "not a whole number"),
        ("amount_raw", "1,23,4", "not a whole number"),
        ("checkpoint_seq", "99999999999999999999", "too large"),
        ("created_at", "03/04/2027 15:07", "is ambiguous"),
        ("created_at", "2027-03-04", "time of day"),
        ("created_at", "04.03.27 15:07", "not a whole date"),
        ("created_at", "2027-03-04 15:07 EST", "not a whole date"),
        ("created_at", "46450.63", "not a whole date"),
        ("round_id", "a", "is in row 2 too"),
        ("resolving_checkpoint_seq", "5000300", "not after the call's checkpoint 5000300"),
        ("resolving_checkpoint_seq", "", "has an outcome"),
        ("outcome", "", "checkpoint 5004300 resolved it"),
        ("outcome", "2", "not an outcome"),
        ("p_base", "1.2", "from 0 to 1"),
        ("p_base", "NaN", "from 0 to 1"),
        ("p_freq", "", "is empty"),
        ("sender", "#NAME?", "not a Sui address"),
        ("coin_type", "sui", "not a coin type"),
        ("network_source", "testnet", "not one of tatum"),
        ("sender_seen_before", "maybe", "neither true nor false"),
        ("call", "perhaps", "yes, no or abstain"),
        ("horizon_min", "0", "not a horizon"),
    ] {
        let message = Table::new().with(3, column, value).refusal();
        assert!(message.starts_with(&format!("row 3, column {column}: {value:?} ")), "{message}");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_damaged_sentence_is_refused_when_a_memory_voted_on_it() {
    assert!(Table::new().with(2, "species_sentence", "large odd").refusal().contains("not a species sentence"));
}

#[test]
fn dates_in_both_orders_are_refused() {
    let table = Table::new().with(2, "created_at", "13/03/2027 10:00").with(4, "created_at", "03/14/2027 10:00");
    assert!(table.refusal().starts_with("row 4, column created_at: \"03/14/2027 10:00\" has its day and month"));
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_shows_them() {
    let table = Table::new().with_column("note", ["one\n\ncell", "", ""]).with(4, "p_base", "7").text(",");
    let file = format!("sep=,\n\nTitle\n\n{}", table.replace("\nc,", "\n\n,,\n\nc,"));
    for file in [file.replace('\n', "\r\n"), file] {
        assert!(refusal(&file).starts_with("row 10, column p_base"), "{}", refusal(&file));
    }
}

#[test]
fn a_missing_or_repeated_column_is_named() {
    assert!(Table::new().with(1, "p_freq", "p").refusal().starts_with("row 1: the header lacks p_freq"));
    let repeated = Table::new().with_column("Outcome", ["0", "0", "0"]).refusal();
    assert!(repeated.starts_with("row 1: columns 19 and 20 are both named outcome"), "{repeated}");
}

#[test]
fn a_file_cut_anywhere_inside_its_last_row_is_refused() {
    let whole = Table(Table::new().0[..2].into()).text(",");
    for end in whole.find('\n').unwrap() + 2..whole.len() - 1 {
        assert!(refusal(&whole[..end]).starts_with("row 2"), "{}", &whole[..end]);
    }
}

#[test]
fn an_unquoted_separator_is_refused() {
    assert!(refusal(Table::new().text(",").replace("0.75", "0,75")).starts_with("row 2: it has 20 cells"));
}

#[test]
fn an_id_that_is_not_utf8_is_refused() {
    let bytes = Table::new().with(2, "round_id", "~").text(",").into_bytes();
    let latin: Vec<u8> = bytes.into_iter().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect();
    assert!(refusal(latin).contains("save the file as CSV UTF-8"));
}

#[test]
fn other_kinds_of_file_are_refused_for_what_they_are() {
    assert!(refusal(b"PK\x03\x04\x14\x00").contains("workbook"));
    assert!(refusal("\u{feff}\r\n").contains("empty"));
    assert!(refusal("name,price\ntea,3\n").contains("no header"));
}

#[test]
fn a_file_is_read_only_within_the_size_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Table::new().text(",")).unwrap();
    assert_eq!(read_file(&file).unwrap(), Table::new().rows());
    file.as_file().set_len(MAX_BYTES + 1).unwrap();
    assert!(matches!(read_file(&file), Err(Error::TooLarge)));
    assert!(read_file("absent.csv").unwrap_err().to_string().starts_with("cannot read \"absent.csv\""));
}
