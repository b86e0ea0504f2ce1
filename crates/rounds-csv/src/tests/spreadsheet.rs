use rimba_core::rounds::{Answer, Labels, Memory, Source};

use super::{SPECIES, Table};
use crate::read;

#[test]
fn each_column_lands_in_its_field() {
    let rows = Table::new().rows();
    let [yes, no, pending] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!((yes.round_id.as_str(), yes.transfer.digest.as_str(), yes.checkpoint), ("a", "a", 5_000_100));
    assert_eq!((yes.created_at, yes.transfer.amount), (1_804_172_767_000, 300_123_456_789));
    assert_eq!((yes.transfer.sender, yes.species), ("0xa1".parse().unwrap(), Some(SPECIES.parse().unwrap())));
    let forecasts =
        yes.forecasts.iter().map(|given| (given.forecaster.into_str(), given.probability.get(), given.abstains));
    assert!(forecasts.eq([("memory", 0.812345, false), ("base_rate", 0.4, false), ("frequency", 0.75, false)]));
    assert_eq!((yes.seen_before, yes.excluded), (true, false));
    assert_eq!(no.labels, Labels { stream: Source::Public, memory: Memory::None });
    assert_eq!((no.seen_before, no.forecasts.iter().any(|given| given.abstains), no.species), (false, true, None));
    assert_eq!(pending.transfer.recipients, ["0xb1", "0xb2"].map(|address| address.parse().unwrap()));
    assert_eq!(
        [yes.resolution, no.resolution, pending.resolution],
        [Some((Answer::Yes, 5_000_200)), Some((Answer::No, 5_004_300)), None]
    );
}

#[test]
fn the_originals_published_form_is_read() {
    let published = Table::new()
        .with(2, "created_at", "2027-03-04T15:06:07.250Z")
        .with(2, "sender", &format!("0x{:0>64}", "a1"))
        .with(2, "coin_type", &format!("0x{:0>64}::sui::SUI", 2))
        .with(3, "species_sentence", "a large transfer")
        .with(4, "outcome", "void")
        .with_column("tx_digest", ["D1", "D2", "D3"])
        .with_column("cited_note_ids", ["No.0001;No.0002", "", ""])
        .with_column("brier_memory", ["0.035", "0.16", ""]);
    let mut expected = Table::new().rows();
    for (row, digest) in expected.iter_mut().zip(["D1", "D2", "D3"]) {
        row.transfer.digest = digest.into();
    }
    expected[0].created_at += 250;
    expected[2].resolution = Some((Answer::Void, 5_000_501));
    assert_eq!(published.rows(), expected);
}

#[test]
fn every_way_to_save_the_file_gives_the_same_rows() {
    let table = Table::new();
    let plain = table.text(",");
    let changed = |change: fn(usize, &str) -> String| {
        let rows = table.0.iter().enumerate();
        Table(rows.map(|(row, cells)| cells.iter().map(|cell| change(row, cell)).collect()).collect())
    };
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{}", table.text("\t")).encode_utf16().flat_map(bytes).collect()
    };
    let reversed = Table(table.0.iter().map(|row| row.iter().rev().cloned().collect()).collect());
    let (header, _) = plain.split_once('\n').unwrap();
    let files: [(&str, Vec<u8>); 15] = [
        ("BOM", format!("\u{feff}{plain}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("CR", plain.replace('\n', "\r").into()),
        ("decimal commas", changed(|_, cell| cell.replace('.', ",")).text(";").into()),
        ("sep line", format!("sep=;\r\n{}", table.text(";")).into()),
        ("title", format!("Rounds, by sender\n,,\n\n{plain}").into()),
        ("reordered", reversed.text(",").into()),
        ("extra column", table.clone().with_column("My notes", ["two\nlines", "", "é"]).text(",").into()),
        (
            "headings",
            changed(|row, cell| if row == 0 { cell.to_uppercase().replace('_', " ") } else { cell.into() })
                .text(",")
                .into(),
        ),
        ("padded", changed(|_, cell| format!(" {cell}\u{a0}")).text(",").into()),
        ("blank rows", plain.replace('\n', "\n\n,,,\n").into()),
        ("trailing separators", plain.replace('\n', ",,\n").into()),
        ("joined", plain.replace("\nc,", &format!("\n{header}\nc,")).into()),
    ];
    for (name, bytes) in files {
        assert_eq!(read(&bytes).unwrap_or_else(|error| panic!("{name}: {error}")), table.rows(), "{name}");
    }
}

#[test]
fn every_certain_spelling_of_a_value_gives_the_same_rows() {
    let spellings: [(&str, &[&str]); 7] = [
        ("species_sentence", &[&SPECIES.replace(' ', "\u{a0}")]),
        ("sender_seen_before", &["TRUE", "1", "Yes", "WAHR"]),
        ("outcome", &["1.0", "1,00", "TRUE", "YES"]),
        ("horizon_min", &["15.0", "15,00"]),
        ("p_memory", &[".812345", "81.2345%", "8.12345E-01", "0,812345"]),
        (
            "amount_raw",
            &["300,123,456,789", "300.123.456.789,00", "300 123 456 789", "'300123456789", "300123456789.0"],
        ),
        (
            "created_at",
            &[
                "2027-03-04 15:06:07",
                "2027-03-04T15:06:07,000Z",
                "2027-03-04 16:06:07 +0100",
                "2027-03-04 15:06:07+00",
                "2027/03/04 15:06:07 UTC",
                "04.03.2027 15:06:07",
                "4 Mar 2027 15:06:07",
                "March 4, 2027 3:06:07 PM",
                "Thu, 04 Mar 2027 15:06:07 GMT",
            ],
        ),
    ];
    for (column, values) in spellings {
        for value in values {
            assert_eq!(Table::new().with(2, column, value).rows(), Table::new().rows(), "{column}: {value}");
        }
    }
}

#[test]
fn one_certain_date_settles_the_order_of_day_and_month() {
    let times = |first, later| {
        Table::new().with(2, "created_at", first).with(3, "created_at", later).with(4, "created_at", later).rows()
    };
    let expected = times("2027-03-04T15:06:00Z", "2027-03-13T00:00:00Z");
    assert_eq!(times("3/4/2027 15:06", "3/13/2027 0:00"), expected);
    assert_eq!(times("04/03/2027 15:06", "13/03/2027 00:00"), expected);
}
