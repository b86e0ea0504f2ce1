//! What a file's rows say of each other: each round's grades and roles, and whether its sender is routine or floods.

use std::sync::Arc;

use crate::{
    Millis,
    offline::{CsvClock, CsvRound},
    rounds::{Chance, Grader, Grades, Opening, Outcome, Watched},
    wallets::{Book, Directory, Floods, Roles, Routine},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Graded {
    pub grades: Grades,
    pub routine: bool,
    pub flood: bool,
    /// It is a flood's, or led up to one.
    pub apart: bool,
}

/// One for each row, in the rows' order. What an export states is taken as it is, since it
/// may have been filtered. Otherwise a window that ends after the file's last row stays pending.
pub fn grade(rows: &[CsvRound]) -> Vec<Graded> {
    let clock = CsvClock::new(rows);
    let outcomes: Vec<Option<Outcome>> = rows.iter().zip(0..).map(|(row, entry)| row.outcome(entry, &clock)).collect();
    // In each checkpoint the outcomes come before the calls.
    let mut order: Vec<(u64, bool, usize)> =
        rows.iter().enumerate().map(|(position, row)| (row.checkpoint, true, position)).collect();
    order.extend(outcomes.iter().flatten().map(|outcome| (outcome.checkpoint, false, outcome.call_entry as usize)));
    order.sort_unstable();

    let (mut grades, mut routine) = (vec![Grades::default(); rows.len()], vec![false; rows.len()]);
    let (mut grader, mut senders, mut end) = (Grader::default(), Routine::default(), Millis::MIN);
    let (mut floods, mut flood, mut led_to_flood) =
        (Floods::default(), vec![false; rows.len()], vec![false; rows.len()]);
    let mut book = Book::default();
    let changed = &mut |round: &Watched<()>, _| grades[round.entry as usize] = round.grades;
    for (checkpoint, is_call, position) in order {
        let row = &rows[position];
        if is_call {
            end = clock.steady_time(checkpoint);
            routine[position] = senders.is_routine(&row.transfer.sender, end);
            senders.sighted(&row.transfer.sender, end);
            let stated = row.exact.as_ref().and_then(|exact| exact.flood);
            flood[position] = stated.unwrap_or_else(|| floods.is_flood(&row.transfer.sender, end));
            for earlier in floods.sighted(&row.transfer.sender, end, position as u64, flood[position]) {
                led_to_flood[earlier as usize] = true;
            }
            let (transfer, horizon) = (&row.transfer, row.question.horizon);
            let to_hub =
                row.named_hub || transfer.recipients.first().is_some_and(|paid| book.hub_of(paid, end) == Some(*paid));
            book.add(0, transfer, end, flood[position]);
            let opening =
                Opening { transfer, checkpoint, time: end, horizon, is_sighting: true, to_hub, asks_hub: !to_hub };
            grader.watch(position as u64, opening, (), changed);
        } else if let Some(outcome) = &outcomes[position] {
            grader.resolve(outcome, changed);
        }
    }

    let finish = |(position, row): (usize, &CsvRound)| {
        let (sighted, horizon, exact) = (clock.steady_time(row.checkpoint), row.question.horizon, row.exact.as_ref());
        let moves = outcomes[position].as_ref().map(|outcome| Grades::of_outcome(sighted, horizon, outcome));
        let states = |chance: Chance| exact.is_some_and(|exact| exact.graded[chance as usize]);
        let stated = exact.map(|exact| exact.grades).filter(|_| Chance::OUTLOOK.into_iter().any(states));
        let mut covered = stated.unwrap_or(moves.unwrap_or_default());
        covered.gap_within = stated.unwrap_or(grades[position]).gap_within;
        for chance in Chance::OUTLOOK.into_iter().filter(|chance| chance.event().is_large() && !states(*chance)) {
            let answer = grades[position].get(chance).filter(|_| sighted + chance.millis(horizon) < end);
            answer.into_iter().for_each(|answer| _ = covered.set(chance, answer));
        }
        Graded {
            grades: covered,
            routine: exact.and_then(|exact| exact.routine).unwrap_or(routine[position]),
            flood: flood[position],
            apart: flood[position] || led_to_flood[position] || exact.is_some_and(|exact| exact.led_to_flood),
        }
    };
    rows.iter().enumerate().map(finish).collect()
}

/// One for each row, in the rows' order. `graded` is what [`grade`] gave.
pub fn roles(rows: &[CsvRound], graded: &[Graded], names: Arc<Directory>) -> Vec<Roles> {
    let (clock, mut order) = (CsvClock::new(rows), Vec::from_iter(0..rows.len()));
    order.sort_by_key(|position| rows[*position].checkpoint);
    let (mut book, mut roles) = (Book::new(names), vec![Roles::default(); rows.len()]);
    for (round, position) in (0..).zip(order) {
        book.add(0, &rows[position].transfer, clock.steady_time(rows[position].checkpoint), graded[position].flood);
        roles[position] = book.pages.roles(round);
    }
    roles
}
