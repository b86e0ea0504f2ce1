use rimba_api::v1 as pb;
use rimba_core::{
    chain::Gap,
    memory::{Note, NoteId, Tally},
    rounds::{Answer, ChainId, Job, JobState, Origin, Recalled, RecalledNote, Record, Written},
};
use rimba_runtime::api::view;
use tonic::Code;

use super::{Ledger, Running};

/// The ids on every page, with a bar between pages.
async fn pages(scorer: &mut Running, mut request: pb::ListRoundsRequest) -> String {
    let mut pages = Vec::new();
    loop {
        let page = scorer.grpc.list_rounds(request.clone()).await.unwrap().into_inner();
        pages.push(page.rounds.into_iter().map(|round| round.call.unwrap().round_id).collect::<Vec<_>>().join(" "));
        if page.next_page_token.is_empty() {
            return pages.join("|");
        }
        request.page_token = page.next_page_token;
    }
}

#[tokio::test]
async fn rounds_are_paged_newest_first_under_each_filter() {
    let mut ledger = Ledger::new();
    ledger.call("a", 1, |_| {});
    let second = ledger.round("b", 7, Answer::Yes, |_| {});
    ledger.call("c", 2, |_| {});
    ledger.round("d", 1, Answer::Void, |_| {});
    ledger.call("t", 1, |call| call.origin = Origin::Tracked);
    ledger.call("e", 1, |_| {});
    let mut scorer = Running::on(&mut ledger).await;
    let any = || pb::ListRoundsRequest { page_size: 2, ..Default::default() };
    let (pending, time) = (pb::RoundState::Pending.into(), Some(view::timestamp(second.sighting.time)));
    for (request, expected) in [
        (any(), "e d|c b|a"),
        (pb::ListRoundsRequest { include_tracked: true, ..any() }, "e t|d c|b a"),
        (pb::ListRoundsRequest { sender: "0x01".into(), ..any() }, "e d|a"),
        (pb::ListRoundsRequest { sender: "0x1".into(), state: pending, ..any() }, "e a"),
        (pb::ListRoundsRequest { sender: "0x99".into(), ..any() }, ""),
        (pb::ListRoundsRequest { state: pending, ..any() }, "e c|a"),
        (pb::ListRoundsRequest { state: pb::RoundState::Void.into(), ..any() }, "d"),
        (pb::ListRoundsRequest { coin_type: "USDC".into(), ..any() }, "b"),
        (pb::ListRoundsRequest { start_time: time, ..any() }, "e d|c b"),
        (pb::ListRoundsRequest { end_time: time, ..any() }, "a"),
    ] {
        assert_eq!(pages(&mut scorer, request.clone()).await, expected, "{request:?}");
    }
    let token = scorer.grpc.list_rounds(any()).await.unwrap().into_inner().next_page_token;
    for (request, field) in [
        (pb::ListRoundsRequest { page_size: 1_001, ..any() }, "page_size"),
        (pb::ListRoundsRequest { page_token: "next".into(), ..any() }, "page_token"),
        (pb::ListRoundsRequest { page_token: "2-abc".into(), ..any() }, "page_token"),
        (pb::ListRoundsRequest { page_token: token, sender: "0x1".into(), ..any() }, "page_token"),
        (pb::ListRoundsRequest { sender: "alice".into(), ..any() }, "sender"),
        (pb::ListRoundsRequest { state: 9, ..any() }, "state"),
    ] {
        let status = scorer.grpc.list_rounds(request).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().starts_with(field), "{status}");
    }
}

#[tokio::test]
async fn a_round_just_written_is_found_and_an_unknown_one_is_not() {
    let mut ledger = Ledger::new();
    let mut scorer = Running::on(&mut ledger).await;
    scorer.settle().await;
    for number in 0..20 {
        let call = ledger.round(&format!("r{number}"), 1, Answer::Yes, |_| {});
        ledger.flush().await;
        let found = scorer.grpc.get_round(pb::GetRoundRequest { round_id: format!("r{number}") }).await.unwrap();
        assert_eq!(
            found.into_inner().round.unwrap().call,
            Some(view::call(
                &call,
                &rimba_core::wallets::Book::default().foresee(&call.sighting.transfer, 0),
                &Default::default(),
                &[]
            ))
        );
    }
    let status = scorer.grpc.get_round(pb::GetRoundRequest { round_id: "r20".into() }).await.unwrap_err();
    assert_eq!(status.code(), Code::NotFound);
}

#[tokio::test]
async fn notes_show_their_state_and_what_superseded_them() {
    let mut ledger = Ledger::new();
    let (species, topic) = (ledger.call("a", 1, |_| {}).species, ledger.naturalist.topic());
    let note = |id, supersedes: &[u64]| Note {
        id: NoteId::Unique(id),
        species,
        topic,
        tally: Tally { yes: 1, n: 2 },
        single: false,
        checkpoint: id,
        supersedes: supersedes.iter().copied().map(NoteId::Unique).collect(),
    };
    let job = |id, state| Record::Jobs(vec![Job { note_id: NoteId::Unique(id), state }]);
    for (id, supersedes, for_walrus) in [(1, &[][..], false), (2, &[1, 5], true), (3, &[], true), (4, &[], true)] {
        ledger.add(Record::Written(Written { note: note(id, supersedes), time: 1_000, for_walrus }));
    }
    ledger.add(job(2, JobState::Failed { error: "busy".into() }));
    ledger.add(job(2, JobState::Done { blob_id: "two".into() }));
    ledger.add(job(3, JobState::Failed { error: "full".into() }));
    let notes = vec![RecalledNote { note: note(5, &[]), blob_id: "five".into(), created_at: None }];
    ledger.add(Record::Recalled(Recalled { species, time: 2_000, notes, embeddings: Vec::new() }));

    let mut scorer = Running::on(&mut ledger).await;
    let mut list = async |request| scorer.grpc.list_notes(request).await.unwrap().into_inner();
    let first = list(pb::ListNotesRequest { page_size: 3, ..Default::default() }).await;
    let rest = list(pb::ListNotesRequest { page_token: first.next_page_token, ..Default::default() }).await;
    assert_eq!((rest.next_page_token.as_str(), &rest.notes[1].text), ("", &note(1, &[]).to_string()));
    let story = |note: &pb::Note| {
        let successor = note.superseded_by.trim_start_matches('0');
        format!("{} {:?} {}/{}/{successor}", note.checkpoint, note.state(), note.blob_id, note.error)
    };
    let stories: Vec<String> = first.notes.iter().chain(&rest.notes).map(story).collect();
    assert_eq!(stories, ["5 Stored five//2", "4 Pending //", "3 Failed /full/", "2 Stored two/busy/", "1 Local //2"]);
    let note_ids = [1, 9, 4].map(|id| NoteId::Unique(id).to_text()).into();
    let named = list(pb::ListNotesRequest { note_ids, ..Default::default() }).await;
    assert!(named.notes.iter().map(|note| note.checkpoint).eq([4, 1]));
}

#[tokio::test]
async fn the_status_counts_sightings_and_keeps_the_newest_gaps() {
    let mut ledger = Ledger::new();
    ledger.rounds(2);
    ledger.call("open", 1, |_| {});
    ledger.call("tracked", 1, |call| call.origin = Origin::Tracked);
    for first in 1..=101 {
        let chain_id = ChainId(ChainId::MAINNET.into());
        ledger.add(Record::Gap(Gap { chain_id, first, last: first, reason: "pruned".into() }));
    }
    let status = Running::on(&mut ledger).await.settle().await;
    assert_eq!((status.rounds, status.open_rounds, status.gap_count, status.gaps.len()), (3, 1, 101, 100));
    assert_eq!(
        (status.gaps[0].first_checkpoint, status.gaps[0].start_time),
        (101, Some(view::timestamp(ledger.tip.time)))
    );
    assert_eq!((status.chain.unwrap().checkpoint, status.coins.len()), (ledger.tip.checkpoint, 2));
    assert!(status.explorer_url.contains("{digest}") && status.current_labels == status.headline_labels);
}
