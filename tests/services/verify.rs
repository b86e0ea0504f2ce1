//! `rimba verify` against ledgers that someone has tampered with.

use std::sync::Arc;

use rimba_core::{
    MINUTE, SECOND,
    forecast::{Forecast, Forecaster, Probability},
    rounds::{Answer, Call, Record},
};
use rimba_ledger::LedgerEntry;
use rimba_sim::node::{Cut, ListFaults, ListSupport};
use rimba_streams::{Entry, Position, Store, Stream};

use crate::harness::*;

struct Honest {
    chain: Script,
    store: Store,
    folder: tempfile::TempDir,
    /// The last round, which cites a note and ends YES.
    last: String,
}

async fn honest() -> Honest {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let server = chain.up_with(rimba(&["up", "--data-dir", folder.path().to_str().unwrap()])).await;
    chain.add(SECOND, &[(1, LARGE), (2, LARGE), (3, LARGE), (4, LARGE)]);
    chain.add(SECOND, &[(1, DUST), (2, DUST), (3, DUST)]);
    chain.add(16 * MINUTE, &[]);
    let last = chain.sight(5);
    chain.add(MINUTE, &[(5, DUST)]);
    server.outcome(&last).await;
    chain.add(16 * MINUTE, &[]);
    server.reaches("rimba_notes_written_total", 3.0).await;
    Honest { chain, store: Store::embedded(folder.path()).unwrap(), folder, last }
}

impl Honest {
    fn verify(&self, folder: &tempfile::TempDir) -> Rimba {
        self.chain.follow(rimba(&["verify", "--seed", "1", "--data-dir", folder.path().to_str().unwrap()]))
    }

    /// A copy with the ledger edited. A careful forger hashes it again, and drops the checkpoints.
    async fn forge(&self, careful: bool, edit: impl FnOnce(&mut Vec<LedgerEntry>)) -> tempfile::TempDir {
        let (folder, mut entries) = (tempfile::tempdir().unwrap(), ledger(&self.store).await);
        edit(&mut entries);
        let mut forged = Entry::chain(Position::START, entries.iter().map(LedgerEntry::encode));
        let mut sightings = self.store.read(Stream::Sightings, 0, 99).await.unwrap();
        if careful {
            sightings.drain(..sightings.len() - 2);
        } else {
            let original = self.store.read(Stream::Rounds, 0, 99).await.unwrap();
            forged.iter_mut().zip(original).for_each(|(forged, original)| forged.position = original.position);
        }
        let store = Store::embedded(folder.path()).unwrap();
        _ = store.append_entries(Stream::Rounds, Position::START, &forged).await.unwrap();
        _ = store.append_entries(Stream::Sightings, Position::START, &sightings).await.unwrap();
        folder
    }

    async fn assert_caught(&self, edit: impl Fn(&mut Vec<LedgerEntry>), problem: &str) {
        for careful in [false, true] {
            let ran = self.verify(&self.forge(careful, &edit).await).run().await;
            ran.fails(1, &format!("MISMATCH  round {}: ", self.last));
            ran.fails(1, problem);
        }
    }
}

fn last_call(entries: &mut [LedgerEntry]) -> &mut Call {
    entries
        .iter_mut()
        .rev()
        .find_map(|entry| if let Record::Call(call) = &mut entry.record { Some(Arc::make_mut(call)) } else { None })
        .unwrap()
}

fn last_outcome(entries: &[LedgerEntry]) -> usize {
    entries.iter().rposition(|entry| matches!(entry.record, Record::Outcome(_))).unwrap()
}

#[tokio::test]
async fn an_honest_ledger_passes_and_the_cost_is_stated_first() {
    let honest = honest().await;
    let head = honest.store.read(Stream::Rounds, 3, 1).await.unwrap()[0].position.to_string();
    let ran = honest.verify(&honest.folder).args(&["--head", &head]).run().await;
    assert!(ran.err.contains("cost about 16 calls"), "{}", ran.err);
    assert!(ran.ok().contains("confirmed 5 rounds"));
    honest.chain.node.faults(|faults| faults.list.support = ListSupport::IndexesDisabled);
    let ran = honest.verify(&honest.folder).run().await;
    assert!(
        ran.err.contains("every checkpoint of its window") && ran.err.contains("cost about 11 calls"),
        "{}",
        ran.err
    );
    assert!(ran.ok().contains("confirmed 5 rounds"));
    honest.verify(&honest.forge(true, |_| ()).await).run().await.ok();
}

#[tokio::test]
async fn a_changed_outcome_is_caught_even_when_only_the_chain_can_tell() {
    let honest = honest().await;
    let (number, time) = (honest.chain.number, honest.chain.time);
    let to_no = |entries: &mut Vec<LedgerEntry>| {
        let position = last_outcome(entries);
        let Record::Outcome(outcome) = &mut entries[position].record else { unreachable!() };
        (outcome.answer, outcome.checkpoint, outcome.time, outcome.digest) = (Answer::No, number, time, String::new());
        outcome.moved_by = None;
    };
    for list in [
        ListFaults::default(),
        ListFaults { scan_limit: Some(1), page_limit: Some(1), ..Default::default() },
        ListFaults { support: ListSupport::Unimplemented, ..Default::default() },
    ] {
        honest.chain.node.faults(|faults| faults.list = list);
        honest.assert_caught(to_no, "the chain gives YES").await;
    }
    // A list that stops before the move proves nothing.
    let forged = honest.forge(true, to_no).await;
    honest.chain.node.faults(|faults| faults.list = ListFaults { index_lag: 2, ..Default::default() });
    honest.verify(&forged).run().await.fails(3, &format!("COULD NOT CHECK  round {}", honest.last));
    honest
        .chain
        .node
        .faults(|faults| faults.list = ListFaults { cut_after: Some((2, Cut::Clean)), ..Default::default() });
    assert!(!honest.verify(&forged).run().await.out.contains("Verified"));
}

#[tokio::test]
async fn a_changed_probability_is_caught() {
    let honest = honest().await;
    for (forecaster, problem) in [
        (Forecaster::Blend, "its blend probability is 0.99"),
        (Forecaster::Memory, "its citations give"),
        (Forecaster::Frequency, "its frequency probability"),
    ] {
        let sure = Forecast::new(forecaster, Probability::new(0.99).unwrap());
        honest.assert_caught(|entries| last_call(entries).forecasts.set(sure), problem).await;
    }
    honest
        .assert_caught(
            |entries| last_call(entries).outlook.set(rimba_core::rounds::Chance::Forward15, Forecaster::Blend, 0.99),
            "outlook",
        )
        .await;
    honest.assert_caught(|entries| last_call(entries).blend.version = 900, "knows no version 900 of the blend").await;
}

#[tokio::test]
async fn a_removed_round_is_caught() {
    let honest = honest().await;
    let is_its_call =
        |entry: &LedgerEntry| matches!(&entry.record, Record::Call(call) if call.round_id.as_str() == honest.last);
    honest.assert_caught(|entries| entries.retain(|entry| !is_its_call(entry)), "no open call").await;
    let whole = |entries: &mut Vec<LedgerEntry>| {
        entries.remove(last_outcome(entries));
        entries.retain(|entry| !is_its_call(entry));
    };
    honest
        .verify(&honest.forge(false, whole).await)
        .run()
        .await
        .fails(1, &format!("round {}: checkpoint", honest.last));
    // Once the checkpoints are trimmed, only a head noted earlier shows a whole round gone.
    let head = honest.store.head(Stream::Rounds).await.unwrap().to_string();
    honest.verify(&honest.forge(true, whole).await).args(&["--head", &head]).run().await.fails(1, "it was rewritten");
}

#[tokio::test]
async fn a_citation_from_the_future_is_caught() {
    let honest = honest().await;
    let cite_the_last_note = |entries: &mut Vec<LedgerEntry>| {
        let later = entries
            .iter()
            .rev()
            .find_map(|entry| if let Record::Written(written) = &entry.record { Some(written.note.id) } else { None });
        Arc::make_mut(&mut last_call(entries).vote.neighbours).citations[0].note_id = later.unwrap();
    };
    honest.assert_caught(cite_the_last_note, "was not written before it").await;
    let count_later_checkpoints = |entries: &mut Vec<LedgerEntry>| {
        for entry in entries {
            if let Record::Written(written) = &mut entry.record {
                written.note.checkpoint += 100;
            }
        }
    };
    honest.assert_caught(count_later_checkpoints, "counts a checkpoint after the sighting's").await;
}

#[tokio::test]
async fn a_chain_that_cannot_answer_is_no_mismatch_and_no_pass() {
    let honest = honest().await;
    honest.chain.node.faults(|faults| faults.pruned_below = FIRST + 4);
    let ran = honest.verify(&honest.folder).run().await;
    ran.fails(3, "COULD NOT CHECK  round ");
    assert!(!ran.out.contains("MISMATCH"));
}

#[tokio::test]
async fn a_false_label_and_a_forecast_after_the_outcome_are_caught() {
    let honest = honest().await;
    honest
        .assert_caught(|entries| last_call(entries).labels.stream = rimba_core::rounds::Source::Tatum, "labelled tatum")
        .await;
    let hindsight = |entries: &mut Vec<LedgerEntry>| {
        let (round_id, probability) = (last_call(entries).round_id.clone(), Probability::new(1.0).unwrap());
        let forecast =
            Record::Forecast(rimba_core::rounds::BotForecast { round_id, entrant: Default::default(), probability });
        entries.push(LedgerEntry::new(forecast, entries.last().unwrap().progress));
    };
    honest.assert_caught(hindsight, "is late, or its second").await;
}
