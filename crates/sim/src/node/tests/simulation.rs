use std::collections::{HashMap, HashSet};

use rimba_core::{HOUR, MINUTE};

use super::{
    super::simulation::{RETAINED, Simulated},
    *,
};

fn start(seed: u64) -> Simulation {
    Simulation { seed, first_checkpoint: 1_000, first_time: 0 }
}

async fn first_minute(simulation: Simulation) -> (Node, Vec<Checkpoint>) {
    let node = Node::start(Chain::simulated(simulation), Pace::Timed(600.0)).await.unwrap();
    let mut stream = client(&node).subscribe().await.unwrap();
    let mut checkpoints = Vec::new();
    while checkpoints.len() < 252 {
        checkpoints.push(stream.next(&decoder()).await.unwrap().unwrap().checkpoint.unwrap());
    }
    (node, checkpoints)
}

#[tokio::test]
async fn a_seed_gives_one_chain_with_sightings_in_its_first_minute() {
    let (node, checkpoints) = first_minute(start(7)).await;
    assert_eq!(node.chain_id().0, "rimba-simulated-7");
    assert!(checkpoints.iter().map(|checkpoint| checkpoint.number).eq(1_000..1_252));
    assert_eq!(checkpoints, first_minute(start(7)).await.1);
    assert_ne!(checkpoints, first_minute(start(8)).await.1);
    let sightings: Vec<_> = checkpoints.iter().flat_map(|checkpoint| &checkpoint.sightings).collect();
    assert!(sightings.len() >= 3);
    for sighting in sightings {
        let found = client(&node).get_transaction(&sighting.transfer.digest).await.unwrap();
        assert_eq!(
            (found.checkpoint, &found.transfers(Default::default())[0]),
            (sighting.checkpoint, &sighting.transfer)
        );
    }
}

#[tokio::test]
async fn a_run_that_carries_on_repeats_no_digest() {
    let (_, before) = first_minute(start(7)).await;
    let last = before.last().unwrap();
    let (_, after) = first_minute(Simulation::after(7, last.number, last.time)).await;
    assert!(after[0].number == last.number + 1 && after[0].time > last.time);
    let mut digests = HashSet::new();
    assert!(before.iter().chain(&after).flat_map(Checkpoint::transfers).all(|moved| digests.insert(&moved.digest)));
}

#[test]
fn the_figures_are_near_mainnets_and_old_checkpoints_are_pruned() {
    let mut chain = Simulated::new(start(1));
    chain.grow(1_000 + RETAINED);
    let hours = chain.time(1_000 + RETAINED) as f64 / HOUR as f64;
    let mut moves: HashMap<Address, Vec<Millis>> = HashMap::new();
    chain.transfers.iter().for_each(|(at, moved)| moves.entry(moved.sender).or_default().push(chain.time(*at)));
    let (coins, mut seen) = (Coins::default(), HashSet::new());
    let (mut rounds, mut yes) = ([0.0; 2], [0.0; 2]);
    for (at, moved) in &chain.transfers {
        if moved.amount >= coins.get(&moved.coin_type).unwrap().threshold {
            let (time, seen_before) = (chain.time(*at), usize::from(!seen.insert(moved.sender)));
            rounds[seen_before] += 1.0;
            yes[seen_before] += f64::from(moves[&moved.sender].iter().any(|t| *t > time && *t <= time + 15 * MINUTE));
        }
    }
    let figures = [
        (chain.transfers.len() as f64 / hours, 1_100.0..1_280.0),
        ((rounds[0] + rounds[1]) / hours, 125.0..155.0),
        (rounds[0] / (rounds[0] + rounds[1]), 0.42..0.55),
        (yes[0] / rounds[0], 0.06..0.14),
        (yes[1] / rounds[1], 0.50..0.64),
    ];
    assert!(figures.iter().all(|(figure, near)| near.contains(figure)), "{figures:?}");

    let held = chain.transfers.len();
    chain.grow(1_000 + 3 * RETAINED);
    assert_eq!(chain.floor(), 1_000 + 2 * RETAINED);
    assert!(chain.get(chain.floor() - 1).is_none() && chain.get(chain.floor()).is_some());
    assert!(chain.transfers.len() < held * 11 / 10);
}
