//! How the outlook's chances are learned, so that they cannot contradict each other.
//!
//! Most are learned on a condition: whether a move comes within 5 minutes, given that one comes
//! within the horizon. The call's chance is then the product of the two, which cannot exceed either.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{features, rates::Groups};
use crate::{
    chain::{Address, Sighting, Transfer},
    forecast::Forecaster,
    memory::{Species, Tally},
    rounds::{Answer, Call, Chance, Grades, Horizon, Outlook},
    wallets::{
        WalletHistory,
        habit::Fading,
        table::{BoundedTable, filling, key},
    },
};

const CHANCES: usize = Chance::OUTLOOK.len();
/// How many rates of its own each chance has, beside the features that all of them share.
pub const OWN_RATES: usize = 6;
/// How much of each group's past survives an outcome, in the order of [`ChanceGroups::of`].
const KEEP: [f32; OWN_RATES] = [0.998, 0.99, 0.98, 0.75, 0.97, 0.97];
/// The same for the recipient's groups. Who passes money on changes from hour to hour, so the broad ones fade faster.
const KEEP_OF_RECIPIENT: [f32; OWN_RATES] = [0.98, 0.98, 0.98, 0.75, 0.97, 0.97];
/// How many outcomes the broader rate counts for in each.
const PRIOR_WEIGHT: [f32; OWN_RATES] = [5.0, 3.0, 2.0, 2.0, 3.0, 3.0];
/// The rate that the three after it are shrunk toward, and that answers before there is a model.
const OWN: usize = 2;
/// The rate of this sender with this recipient.
const PAIR: usize = 4;

/// What a round teaches about a chance: nothing while either answer is unknown, or if the condition failed.
pub fn label(chance: Chance, horizon: Horizon, grades: Grades) -> Option<bool> {
    let holds = chance.condition(horizon).is_none_or(|(given, answer)| grades.get(given) == Some(answer));
    grades.get(chance).filter(|_| holds && chance.is_asked(horizon))?.moved()
}

/// The chances whose label may have become known with the answer to `answered`.
pub fn taught_by(answered: Chance, horizon: Horizon) -> impl Iterator<Item = Chance> {
    let is_taught = move |chance: &Chance| {
        *chance == answered || chance.condition(horizon).is_some_and(|(given, _)| given == answered)
    };
    Chance::OUTLOOK.into_iter().filter(is_taught)
}

/// A chance's probability on its condition, from its trees' answer, if there is a model, and its own rates.
pub fn estimate(chance: Chance, by_trees: Option<f32>, rates: &[f32]) -> Option<f32> {
    match (by_trees, features::read(rates, PAIR)) {
        // Who passes money on changes faster than the trees are fitted, and the rate follows it at once.
        (Some(by_trees), Some(pair)) if chance == Chance::Forward15 => Some(by_trees.midpoint(pair)),
        _ => by_trees.or(features::read(rates, OWN)),
    }
}

/// Gives the blend's plain probability to each chance that the outlook has a base rate for. `conditional` gives
/// a chance's probability on its condition, and `main` is that of the main question.
pub fn combine(outlook: &mut Outlook, main: f64, horizon: Horizon, mut conditional: impl FnMut(Chance) -> f64) {
    let is_given = Chance::OUTLOOK.map(|chance| (chance, outlook.get(chance, Forecaster::BaseRate).is_some()));
    let own = is_given.map(|(chance, is_given)| if is_given { conditional(chance) } else { 0.0 });
    for (chance, _) in is_given.into_iter().filter(|(_, is_given)| *is_given) {
        outlook.set(chance, Forecaster::Blend, plain(chance, main, horizon, &own));
    }
}

fn plain(chance: Chance, main: f64, horizon: Horizon, conditional: &[f64]) -> f64 {
    let Some(own) = chance.position().map(|position| conditional[position]) else { return main };
    let given = chance.condition(horizon).map(|(given, answer)| (plain(given, main, horizon, conditional), answer));
    let probability = match given {
        None => own,
        Some((given, Answer::Yes)) => given * own,
        Some((given, _)) => given + (1.0 - given) * own,
    };
    let is_a_move_in_time = !chance.event().is_recipients() && chance.minutes(horizon) <= horizon.minutes();
    if is_a_move_in_time { probability.min(main) } else { probability }
}

/// The keys of the groups whose rates a round's chances start from, broadest first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ChanceGroups {
    of_sender: [u64; OWN_RATES],
    of_recipient: [u64; OWN_RATES],
}

impl ChanceGroups {
    /// `history` must not hold the sighting yet.
    pub fn new(sighting: &Sighting, species: Species, history: &WalletHistory) -> Self {
        let transfer = &sighting.transfer;
        let groups = Groups::of(sighting, species, history.habit(&transfer.sender).flow(sighting) as u8, 0);
        let (sender, coin) = (transfer.sender.fingerprint(), transfer.coin_type.fingerprint());
        let paid = transfer.recipients.first().unwrap_or(&Address::ZERO);
        let (recipient, habit) = (paid.fingerprint(), history.habit(paid));
        // Whether the recipient is new, has only received, has sent a few times, or sends often.
        let kind = match history.sightings(paid) {
            0 => u64::from(habit.funder != 0),
            sightings => 2 + u64::from(sightings > 3),
        };
        let pair = groups.pair.unwrap_or(0);
        Self {
            of_sender: [
                groups.kin,
                groups.recipient_coin.unwrap_or(0),
                sender,
                key([20, sender, 0, 0]),
                pair,
                groups.wallet_flow,
            ],
            of_recipient: [
                key([21, kind, coin, species.familiarity().into()]),
                key([22, sender, kind.min(2), coin]),
                recipient,
                key([20, recipient, 0, 0]),
                pair,
                key([23, recipient, coin, 0]),
            ],
        }
    }

    /// Each group of a chance, with the share of its past that survives an outcome.
    fn of(&self, chance: Chance) -> impl Iterator<Item = (u64, f32)> {
        let (groups, keep) = if chance.event().is_recipients() {
            (self.of_recipient, KEEP_OF_RECIPIENT)
        } else {
            (self.of_sender, KEEP)
        };
        groups.into_iter().zip(keep)
    }
}

/// The wallet whose next step a chance is about, and whose past its frequency table goes by.
fn actor(transfer: &Transfer, chance: Chance) -> u64 {
    let recipient = transfer.recipients.first().unwrap_or(&Address::ZERO);
    if chance.event().is_recipients() { recipient.fingerprint() } else { transfer.sender.fingerprint() }
}

/// How often each chance came true. It holds at least the last 114,688 wallets' tallies and the
/// last 229,376 groups' rates, in at most 53 MB.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ChanceRates {
    /// On no condition, for the baselines.
    wallets: BoundedTable<[Tally; CHANCES], { filling(17) }>,
    /// On each chance's condition, for the blend.
    taught: [Tally; CHANCES],
    groups: BoundedTable<[Fading; CHANCES], { filling(18) }>,
}

impl ChanceRates {
    pub fn answered(&mut self, call: &Call, position: usize, happened: bool) {
        self.wallets.write(actor(&call.sighting.transfer, Chance::OUTLOOK[position]))[position].count(happened);
    }

    pub fn teach(&mut self, groups: &ChanceGroups, position: usize, label: bool) {
        self.taught[position].count(label);
        for (group, keep) in groups.of(Chance::OUTLOOK[position]) {
            self.groups.write(group)[position].add(label.into(), keep);
        }
    }

    /// The tally of the wallet that a chance of the outlook is about.
    pub fn wallet(&self, transfer: &Transfer, chance: Chance) -> Tally {
        let tallies = self.wallets.get(actor(transfer, chance));
        tallies.zip(chance.position()).map(|(tallies, position)| tallies[position]).unwrap_or_default()
    }

    /// The own rates of each chance, one chance after another. Each is shrunk toward a broader one.
    pub fn features(&self, groups: &ChanceGroups) -> Arc<[f32]> {
        let look_up = |keys: [u64; OWN_RATES]| keys.map(|group| self.groups.get(group).copied().unwrap_or_default());
        let (of_sender, of_recipient) = (look_up(groups.of_sender), look_up(groups.of_recipient));
        let mut features = [[0.0; OWN_RATES]; CHANCES];
        for (position, (chance, rates)) in Chance::OUTLOOK.into_iter().zip(&mut features).enumerate() {
            let found = if chance.event().is_recipients() { &of_recipient } else { &of_sender };
            let mut prior = self.taught[position].shrunk(0.4, 5.0) as f32;
            for (level, rate) in rates.iter_mut().enumerate() {
                *rate = found[level][position].shrunk(prior, PRIOR_WEIGHT[level]);
                prior = if level <= OWN { *rate } else { prior };
            }
        }
        features.as_flattened().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_tables_stay_within_the_stated_memory() {
        let ChanceRates { mut wallets, mut groups, .. } = ChanceRates::default();
        let bytes = wallets.fill().bytes() + groups.fill().bytes();
        assert!((46_000_000..=53_000_000).contains(&bytes), "{bytes}");
    }
}
