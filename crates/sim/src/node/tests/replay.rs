use std::collections::HashMap;

use rimba_core::{
    MINUTE,
    chain::{Sighting, Transfer},
    offline::CsvRound,
    rounds::{Answer, Labels, Memory, Question, RoundId},
};

use super::*;

fn row(id: &str, sender: u8, checkpoint: u64, resolution: Option<(Answer, u64)>) -> CsvRound {
    CsvRound {
        named_hub: false,
        round_id: RoundId::new(id),
        created_at: checkpoint as Millis * MINUTE,
        labels: Labels { stream: Source::Public, memory: Memory::Local },
        checkpoint,
        transfer: Transfer {
            digest: id.into(),
            sender: Address([sender; 32]),
            coin_type: "0x2::sui::SUI".parse().unwrap(),
            amount: 1 << 40,
            recipients: vec![BOB],
            gains: Vec::new(),
        },
        species: None,
        exact: None,
        own_forecasts: Vec::new(),
        seen_before: false,
        question: Question::default(),
        forecasts: Default::default(),
        excluded: false,
        resolution,
    }
}

/// Grades a replay by the plain rules, apart from the code that made it. Keyed by the rows' ids.
fn grade(replay: &Replay) -> HashMap<RoundId, (Sighting, Option<(Answer, u64)>)> {
    let (mut graded, mut open, decoder) = (HashMap::new(), Vec::<Sighting>::new(), decoder());
    let mut close = |sighting: &Sighting, outcome| {
        graded.insert(replay.round_ids[&RoundId::new(&sighting.transfer.digest)].clone(), (sighting.clone(), outcome));
    };
    let mut latest = 0;
    for number in replay.chain.floor()..=replay.chain.last().unwrap() {
        let Some(sent) = replay.chain.get(number) else {
            open.drain(..).for_each(|sighting| close(&sighting, Some((Answer::Void, number))));
            continue;
        };
        let checkpoint = decoder.checkpoint(&sent).unwrap();
        assert!(checkpoint.time >= std::mem::replace(&mut latest, checkpoint.time));
        open.retain(|sighting| {
            let moved = checkpoint.transfers().any(|transfer| transfer.sender == sighting.transfer.sender);
            let answer = if checkpoint.time > sighting.time + 15 * MINUTE {
                Some(Answer::No)
            } else {
                moved.then_some(Answer::Yes)
            };
            answer.map(|answer| close(sighting, Some((answer, number)))).is_none()
        });
        open.extend(checkpoint.sightings);
    }
    open.iter().for_each(|sighting| close(sighting, None));
    graded
}

#[test]
fn every_real_round_comes_out_as_recorded() {
    let Some(path) = real("rounds.csv") else { return };
    let rows = rimba_rounds_csv::read_file(&path).unwrap();
    let replay = Replay::new(&rows, &Coins::default()).unwrap();
    assert_eq!(replay.chain.last().unwrap() + 1 - replay.chain.floor(), 10_191);
    let mut recorded: Vec<u64> = rows.iter().flat_map(|row| [row.checkpoint, row.resolution.unwrap().1]).collect();
    recorded.sort_unstable();
    recorded.dedup();
    let graded = grade(&replay);
    assert_eq!(graded.len(), 5_728);
    for row in &rows {
        let (sighting, outcome) = &graded[&row.round_id];
        let outcome = outcome.map(|(answer, at)| (answer, recorded[(at - replay.chain.floor()) as usize]));
        assert_eq!((outcome, sighting.transfer.amount), (row.resolution, row.transfer.amount), "{}", row.round_id);
        assert_eq!(sighting.transfer.recipients[0], row.transfer.recipients[0], "{}", row.round_id);
        let derived = rimba_core::memory::Species::of(sighting, Default::default());
        assert!(row.species.is_none_or(|species| species.recipients() == derived.recipients()), "{}", row.round_id);
    }
}

#[tokio::test]
async fn void_and_pending_rounds_come_out_so_too() {
    let rows = [
        row("late yes", 1, 10, Some((Answer::Yes, 40))),
        row("void", 3, 41, Some((Answer::Void, 60))),
        row("early no", 4, 70, Some((Answer::No, 72))),
        row("pending", 5, 71, None),
    ];
    let replay = Replay::new(&rows, &Coins::default()).unwrap();
    let graded = grade(&replay);
    for row in &rows {
        assert_eq!(graded[&row.round_id].1.map(|(answer, _)| answer), row.resolution.map(|(answer, _)| answer));
    }
    let node = Node::start(replay.chain, Pace::Manual).await.unwrap();
    node.release(u64::MAX);
    assert_eq!(client(&node).get_checkpoint(13, &decoder()).await, Err(Error::Lost));
    assert_eq!(client(&node).get_transaction(&replay_digest(&rows[0].round_id)).await.unwrap().checkpoint, 10);
}

#[test]
fn the_id_follows_the_rows_and_a_digest_stays_itself() {
    let id = |sender| Replay::new(&[row("a", sender, 1, None)], &Coins::default()).unwrap().chain.id;
    assert!(id(1) == id(1) && id(1) != id(3) && id(1).source(Source::Tatum) == Source::Replay);
    let digest = replay_digest(&RoundId::new("r0001"));
    assert_eq!(replay_digest(&RoundId::new(&digest)), digest);
}

#[test]
fn rows_that_no_chain_could_give_are_refused_by_name() {
    let (yes, no) = (|at| Some((Answer::Yes, at)), |at| Some((Answer::No, at)));
    let mut small = row("a", 1, 1, None);
    small.transfer.amount = 5;
    let cases = [
        (vec![], "no rounds"),
        (vec![small], "round a cannot be replayed: 5 is under the threshold"),
        (vec![row("a", 1, 1, None), row("a", 3, 2, None)], "twice"),
        (vec![row("a", 1, 5, yes(5))], "not after its checkpoint"),
        (vec![row("a", 1, 1, no(30)), row("b", 1, 2, None)], "its sender moves at 2"),
        (vec![row("a", 1, 1, yes(40)), row("b", 3, 2, no(30))], "no checkpoint times"),
    ];
    for (rows, expected) in cases {
        let message = Replay::new(&rows, &Coins::default()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
