//! Every round here is made up.

mod damaged;
mod export;
mod spreadsheet;

use rimba_core::offline::CsvRound;

const SPECIES: &str =
    "large odd SUI transfer, single recipient, night UTC, new counterparty, moved within 2 min, regular";

/// A header, then a YES, a NO and a pending round.
#[derive(Clone)]
struct Table(Vec<Vec<String>>);

impl Table {
    fn new() -> Self {
        let lines = [
            "round_id|created_at|network_source|memory_source|checkpoint_seq|sender|recipient|coin_type|amount_raw|\
             species_sentence|sender_seen_before|horizon_min|move_rule|p_memory|call|p_base|p_freq|\
             resolving_checkpoint_seq|outcome",
            "a|2027-03-04T15:06:07Z|tatum|walrus|5000100|0xa1|0xb1|0x2::sui::SUI|300123456789|SPECIES|true|15|\
             any_transfer|0.812345|yes|0.4|0.75|5000200|1",
            "b|2027-03-04T15:07:00Z|public-dev|none|5000300|0xa2|0xb2|0x2::sui::SUI|400000000000||false|15|\
             any_transfer|0.4|abstain|0.4|0.4|5004300|0",
            "c|2027-03-04T15:08:00Z|tatum|local-dev|5000500|0xa1|0xb1;0xb2|0x2::sui::SUI|500000000000|SPECIES|true|15|\
             any_transfer|0.2|no|0.41|0.8||",
        ];
        Self(lines.map(|line| line.split('|').map(|cell| cell.replace("SPECIES", SPECIES)).collect()).into())
    }

    fn position(&self, column: &str) -> usize {
        self.0[0].iter().position(|name| name == column).unwrap()
    }

    /// `row` is as a spreadsheet numbers it.
    fn with(mut self, row: usize, column: &str, value: &str) -> Self {
        let position = self.position(column);
        self.0[row - 1][position] = value.into();
        self
    }

    fn with_column(mut self, name: &str, values: [&str; 3]) -> Self {
        for (row, value) in self.0.iter_mut().zip([name].into_iter().chain(values)) {
            row.push(value.into());
        }
        self
    }

    fn text(&self, separator: &str) -> String {
        let quoted = |cell: &String| {
            if cell.contains(separator) || cell.contains('\n') { format!("\"{cell}\"") } else { cell.clone() }
        };
        self.0.iter().map(|row| row.iter().map(quoted).collect::<Vec<_>>().join(separator) + "\n").collect()
    }

    fn rows(&self) -> Vec<CsvRound> {
        crate::read(self.text(",").as_bytes()).unwrap()
    }

    fn refusal(&self) -> String {
        refusal(self.text(","))
    }
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    crate::read(bytes.as_ref()).unwrap_err().to_string()
}

#[test]
fn a_mistyped_year_is_refused_with_both_rows() {
    let text = Table::new()
        .with(3, "created_at", "2028-03-04T15:07:00Z")
        .0
        .iter()
        .map(|row| row.join("\t") + "\n")
        .collect::<String>();
    let message = crate::read(text.as_bytes()).unwrap_err().to_string();
    assert!(message.starts_with("row 4: its created_at") && message.contains("row 3"), "{message}");
}
