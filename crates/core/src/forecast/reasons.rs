//! Why a forecast came out as it did, in sentences that someone can paste into a chat.
//!
//! A reason is a plain fact about the call that points the same way as its theme moved the
//! forecast. A theme with no such fact is left out, however far it moved the forecast.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use super::features::{Feature, Theme};

const MOST_REASONS: usize = 3;
/// About, in bytes.
const LONGEST_TEXT: usize = 96;
/// In log-odds. A theme that moved the forecast less is no reason for it.
const LEAST_EFFECT: f32 = 0.1;
/// How far a rate must be from the base rate to speak for or against a move.
const CLEAR_MARGIN: f32 = 0.08;

/// One theme of a forecast, such as the wallet's record, told by one of its features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub feature: u32,
    /// The feature's value, or [`super::MISSING`].
    pub value: f32,
    /// The whole theme's, in log-odds. Above zero speaks for a move.
    pub effect: f32,
}

impl Reason {
    /// `features` are those of its call. `None` if it cannot be told plainly, as some reasons that
    /// the oldest calls stored cannot.
    pub fn text(&self, features: &[f32]) -> Option<String> {
        let (fact, raises) = fact(*Feature::ALL.get(self.feature as usize)?, features)?;
        let mut text = String::with_capacity(LONGEST_TEXT);
        write!(text, "{fact} ({} the odds)", if raises { "raises" } else { "lowers" }).ok()?;
        (raises == (self.effect > 0.0)).then_some(text)
    }
}

/// The themes that moved the forecast most, strongest first. Features of one theme stand in for
/// each other in the trees, so taken singly they would split their credit and repeat one story.
pub(super) fn main_reasons(features: &[f32], effects: &[f32]) -> Vec<Reason> {
    let mut totals = [0.0f32; Theme::COUNT];
    for (feature, effect) in Feature::ALL.iter().zip(effects) {
        totals[feature.theme() as usize] += effect;
    }
    let mut strongest = [(f32::MIN, None); Theme::COUNT];
    for (position, (feature, value)) in Feature::ALL.iter().zip(features).enumerate() {
        let (theme, effect) = (feature.theme() as usize, totals[feature.theme() as usize]);
        let pull = effects[position] * effect.signum();
        let agrees = || fact(*feature, features).is_some_and(|(_, raises)| raises == (effect > 0.0));
        if effect.abs() >= LEAST_EFFECT && pull > strongest[theme].0 && agrees() {
            strongest[theme] = (pull, Some(Reason { feature: position as u32, value: *value, effect }));
        }
    }
    let mut reasons: Vec<Reason> = strongest.into_iter().filter_map(|(_, reason)| reason).collect();
    reasons.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
    reasons.truncate(MOST_REASONS);
    reasons
}

/// A sentence, or its start with the figure that ends it.
enum Fact {
    Plain(&'static str),
    Rate(&'static str, f32),
    Seconds(&'static str, f32, &'static str),
    Count(&'static str, f32, &'static str),
    Record { yes: f32, rounds: f32 },
}

/// What a feature says of this call, and whether that speaks for a move.
fn fact(feature: Feature, features: &[f32]) -> Option<(Fact, bool)> {
    use Feature::*;
    let (read, value) = (|feature: Feature| feature.read(features), feature.read(features));
    let against_base =
        |rate: f32| Some(rate - read(BaseRate)?).filter(|lead| lead.abs() >= CLEAR_MARGIN).map(|lead| lead > 0.0);
    let rate = |who| Some((Fact::Rate(who, value?), against_base(value?)?));
    // Between a quarter and half an hour, a pause says nothing either way.
    let pause = |start, end| {
        value
            .filter(|seconds| !(900.0..1_800.0).contains(seconds))
            .map(|seconds| (Fact::Seconds(start, seconds, end), seconds < 900.0))
    };
    let many = |start, end| value.filter(|count| *count >= 4.0).map(|count| (Fact::Count(start, count, end), true));
    let says = |sentence, raises| Some((Fact::Plain(sentence), raises));
    match feature {
        // The memory's middling votes are too often wrong to be quoted.
        Memory if !(0.25..0.75).contains(&value?) => rate("the senders of similar transfers"),
        KinRate | PeerRate if read(Sightings) == Some(0.0) => rate("new senders like this one"),
        KinRate | PeerRate => rate("wallets with a similar history"),

        RecipientRate if read(RecipientRounds)? >= 5.0 + read(WalletRounds)? => rate("wallets that pay this recipient"),
        Sightings if value? == 0.0 => says("this is the first large transfer seen from the sender", false),
        _ if feature.theme() == Theme::Record => {
            let (yes, rounds) = (read(WalletYes)?, read(WalletRounds).filter(|rounds| *rounds > 0.0)?);
            Some((Fact::Record { yes, rounds }, against_base(yes / rounds)?))
        }
        Pace => match value? as u8 {
            0 => says("the sender made another transfer in the 2 minutes before", true),
            1 => says("the sender made another transfer in the 15 minutes before", true),
            2 => says("the sender had been quiet for over 15 minutes", false),
            3 => says("the sender had been quiet for over an hour", false),
            _ => says("no other recent transfer was seen from the sender", false),
        },
        SinceSighting => pause("the sender's previous large transfer was", "earlier"),
        TypicalGap if read(Sightings)? >= 4.0 && read(GapSpread)? < 2.0 => {
            pause("the sender's large transfers typically come about", "apart")
        }
        Moves => many("the sender made at least", "other transfers in the 2 hours before"),
        Receipts => many("the sender received at least", "transfers in the 2 hours before"),
        Flow if value? == 1.0 && read(SinceFunding)? < 3_600.0 => {
            says("the sender is passing on a large transfer that it had just received", false)
        }
        Recipients if value? >= 1.0 => says("the sender is paying several recipients at once", true),
        _ => None,
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Plain(sentence) => f.write_str(sentence),
            // A rate is an estimate, so it is given no more finely than it is known, and never as certain.
            Self::Rate(who, ..0.075) => write!(f, "{who} move again less than 10% of the time"),
            Self::Rate(who, 0.925..) => write!(f, "{who} move again more than 90% of the time"),
            Self::Rate(who, rate) => {
                write!(f, "{who} move again about {}% of the time", (rate * 20.0).round() as u32 * 5)
            }
            Self::Seconds(start, seconds @ ..120.0, end) => {
                write!(f, "{start} {} s {end}", (seconds.round() as u32).max(1))
            }
            Self::Seconds(start, seconds @ ..7_200.0, end) => {
                write!(f, "{start} {} minutes {end}", (seconds / 60.0).round() as u32)
            }
            Self::Seconds(start, seconds, end) => {
                write!(f, "{start} {} hours {end}", (seconds / 3_600.0).round() as u32)
            }
            Self::Count(start, count, end) => write!(f, "{start} {} {end}", count as u32),
            Self::Record { yes: 1.0, rounds: 1.0 } => {
                f.write_str("the sender moved again soon after an earlier large transfer")
            }
            Self::Record { rounds: 1.0, .. } => {
                f.write_str("the sender did not move again soon after an earlier large transfer")
            }
            Self::Record { yes, rounds } => write!(
                f,
                "the sender moved again soon after {} of {} earlier large transfers",
                yes as u32, rounds as u32
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::{MISSING, features::COUNT};

    /// The reasons of a call with these features and their effects, and a base rate of 34%.
    fn told(given: &[(Feature, f32, f32)]) -> Vec<String> {
        let (mut features, mut effects) = ([MISSING; COUNT], [0.0; COUNT]);
        for (feature, value, effect) in given.iter().chain(&[(Feature::BaseRate, 0.34, 0.0)]) {
            (features[*feature as usize], effects[*feature as usize]) = (*value, *effect);
        }
        main_reasons(&features, &effects).iter().map(|reason| reason.text(&features).unwrap()).collect()
    }

    #[test]
    fn each_theme_is_told_once_strongest_first() {
        assert_eq!(
            told(&[
                (Feature::WalletRate, 0.9, 0.75),
                (Feature::CoinRate, 0.2, -0.5),
                (Feature::WalletYes, 7.0, 0.0),
                (Feature::WalletRounds, 9.0, 0.0),
                (Feature::SinceSighting, 300.0, 0.5),
                (Feature::PeerRate, 0.004, -0.2),
                (Feature::Memory, 0.9, 0.15),
            ]),
            [
                "the sender's previous large transfer was 5 minutes earlier (raises the odds)",
                "the sender moved again soon after 7 of 9 earlier large transfers (raises the odds)",
                "wallets with a similar history move again less than 10% of the time (lowers the odds)",
            ]
        );
    }

    #[test]
    fn a_fact_that_goes_against_its_direction_or_needs_explaining_is_left_out() {
        for feature in [
            (Feature::PeerRate, 0.12, 1.0),
            (Feature::Memory, 0.66, -1.0),
            (Feature::Memory, 0.36, 1.0),
            (Feature::Pace, 3.0, 1.0),
            (Feature::Cover, 2206.89, 1.0),
            (Feature::AmountLift, -0.01, -1.0),
        ] {
            assert!(told(&[feature]).is_empty(), "{feature:?}");
        }
        assert_eq!(Reason { feature: 900, value: 1.0, effect: 1.0 }.text(&[]), None);
    }
}
