//! A sighting as eight traits and one sentence, with no address in it.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::{
    HOUR, Invalid, MINUTE, Millis,
    chain::{Sighting, Symbol},
};

const SIZES: [&str; 4] = ["large", "very large", "huge", "colossal"];
const SHAPES: [&str; 2] = ["odd", "round"];
const RECIPIENTS: [&str; 3] = ["single recipient", "a few recipients", "many recipients"];
const TIMES: [&str; 4] = ["night UTC", "morning UTC", "afternoon UTC", "evening UTC"];
const COUNTERPARTIES: [&str; 2] = ["new counterparty", "repeat counterparty"];
const PACES: [&str; 5] = [
    "moved within 2 min",
    "moved within 15 min",
    "moved within the hour",
    "quiet for an hour+",
    "no earlier move seen",
];
const FAMILIARITIES: [&str; 3] = ["first sighting", "seen a few times", "regular"];

/// Each trait is the position of its word in the trait's list.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[display("{}", self.sentence())]
pub struct Species {
    coin: Symbol,
    size: u8,
    shape: u8,
    recipients: u8,
    time: u8,
    counterparty: u8,
    pace: u8,
    familiarity: u8,
}

/// A species laid out so that the trait distance is a sum of differences, which takes one
/// instruction. Its whole steps add up exactly, so a note on the cut-off falls the same way everywhere.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    axes: [u8; 16],
    coin: u64,
}

impl Point {
    /// The steps in a distance of 1.
    pub const STEPS: u8 = 200;

    #[inline]
    pub fn steps_to(&self, other: &Self) -> u8 {
        let traits: u32 = self.axes.iter().zip(&other.axes).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        (traits + 20 * u32::from(self.coin != other.coin)) as u8
    }
}

/// What was known of the sender before the sighting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Past {
    pub sightings: u32,
    /// Whether an earlier sighting went from this sender to this largest recipient.
    pub repeat_counterparty: bool,
    /// Since the last move in an earlier checkpoint, if the recent transfers hold one.
    pub since_last_move: Option<Millis>,
}

impl Species {
    pub fn of(sighting: &Sighting, past: Past) -> Self {
        fn band<T: PartialOrd>(value: T, starts: &[T]) -> u8 {
            starts.iter().filter(|start| value >= **start).count() as u8
        }
        let Sighting { transfer, coin, time, .. } = sighting;
        Self {
            coin: coin.symbol,
            size: band(transfer.amount / coin.threshold, &[2, 5, 20]),
            shape: (transfer.amount % (10 * coin.unit()) == 0).into(),
            recipients: band(transfer.recipients.len(), &[2, 5]),
            time: time.div_euclid(6 * HOUR).rem_euclid(4) as u8,
            counterparty: past.repeat_counterparty.into(),
            pace: past.since_last_move.map_or(4, |since| band(since, &[2 * MINUTE + 1, 15 * MINUTE + 1, HOUR + 1])),
            familiarity: band(past.sightings, &[1, 4]),
        }
    }

    /// The same species, but for the pace of another.
    pub fn with_pace_of(self, other: Self) -> Self {
        Self { pace: other.pace, ..self }
    }

    pub fn coin(&self) -> Symbol {
        self.coin
    }

    pub fn is_round(&self) -> bool {
        self.shape == 1
    }

    /// From 0 (single) to 2 (many).
    pub fn recipients(&self) -> u8 {
        self.recipients
    }

    pub fn repeat_counterparty(&self) -> bool {
        self.counterparty == 1
    }

    /// From 0 (moved within 2 min) to 4 (no earlier move seen).
    pub fn pace(&self) -> u8 {
        self.pace
    }

    /// From 0 (first sighting) to 2 (regular).
    pub fn familiarity(&self) -> u8 {
        self.familiarity
    }

    /// The trait distance, from 0 to 1.
    pub fn distance(&self, other: &Self) -> f64 {
        f64::from(self.point().steps_to(&other.point())) / f64::from(Point::STEPS)
    }

    /// A trait without an order has an axis for each word, at half its weight.
    pub fn point(&self) -> Point {
        let mut axes = [0; 16];
        axes[..5].copy_from_slice(&[
            8 * self.size,
            14 * self.shape,
            24 * self.counterparty,
            15 * self.pace,
            15 * self.familiarity,
        ]);
        axes[5 + usize::from(self.recipients)] = 8;
        axes[8 + usize::from(self.time)] = 6;
        Point { axes, coin: xxhash_rust::xxh3::xxh3_64(self.coin.as_str().as_bytes()) }
    }

    /// The stored form of every trait but the coin: four bits each, the size lowest.
    pub fn packed(&self) -> u32 {
        let traits =
            [self.size, self.shape, self.recipients, self.time, self.counterparty, self.pace, self.familiarity];
        traits.iter().rev().fold(0, |packed, value| packed << 4 | u32::from(*value))
    }

    pub fn unpack(coin: Symbol, packed: u32) -> Result<Self, Invalid> {
        let field = |position: u32, words: &[&str]| {
            let value = (packed >> (4 * position) & 0xf) as u8;
            (usize::from(value) < words.len())
                .then_some(value)
                .ok_or_else(|| Invalid::new(&packed.to_string(), "is not a packed species"))
        };
        Ok(Self {
            coin,
            size: field(0, &SIZES)?,
            shape: field(1, &SHAPES)?,
            recipients: field(2, &RECIPIENTS)?,
            time: field(3, &TIMES)?,
            counterparty: field(4, &COUNTERPARTIES)?,
            pace: field(5, &PACES)?,
            familiarity: field(6, &FAMILIARITIES)?,
        })
    }

    pub fn sentence(&self) -> String {
        let word = |words: &[&'static str], position: u8| words[usize::from(position)];
        let kind = [word(&SIZES, self.size), word(&SHAPES, self.shape), self.coin.as_str(), "transfer"].join(" ");
        let rest = [
            kind.as_str(),
            word(&RECIPIENTS, self.recipients),
            word(&TIMES, self.time),
            word(&COUNTERPARTIES, self.counterparty),
            word(&PACES, self.pace),
            word(&FAMILIARITIES, self.familiarity),
        ];
        rest.join(", ")
    }

    fn read(sentence: &str) -> Option<Self> {
        let find = |words: &[&str], word: &str| {
            words.iter().position(|known| known.eq_ignore_ascii_case(word)).map(|position| position as u8)
        };
        let parts: Vec<&str> = sentence.splitn(7, ',').map(str::trim).collect();
        let [kind, recipients, time, counterparty, pace, familiarity] = parts[..] else { return None };
        let mut words = kind.strip_suffix(" transfer")?.rsplitn(3, ' ');
        Some(Self {
            coin: words.next()?.parse().ok()?,
            shape: find(&SHAPES, words.next()?)?,
            size: find(&SIZES, words.next()?)?,
            recipients: find(&RECIPIENTS, recipients)?,
            time: find(&TIMES, time)?,
            counterparty: find(&COUNTERPARTIES, counterparty)?,
            pace: find(&PACES, pace)?,
            familiarity: find(&FAMILIARITIES, familiarity)?,
        })
    }
}

impl FromStr for Species {
    type Err = Invalid;

    fn from_str(sentence: &str) -> Result<Self, Invalid> {
        Self::read(sentence).ok_or_else(|| Invalid::new(sentence, "is not a species sentence"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::{Address, Coins, Transfer};

    const SENTENCE: &str = "huge round USDC transfer, single recipient, afternoon UTC, new counterparty, moved within 2 min, seen a few times";

    #[test]
    fn a_sighting_becomes_its_sentence_and_back() {
        let coin = Coins::default().find("USDC").unwrap().clone();
        let transfer = Transfer {
            digest: String::new(),
            sender: Address([1; 32]),
            coin_type: coin.coin_type.clone(),
            amount: 350_000_000,
            recipients: vec![Address([2; 32])],
            gains: Vec::new(),
        };
        let sighting = Sighting { transfer, coin, checkpoint: 1, time: 12 * HOUR };
        let species = Species::of(
            &sighting,
            Past { sightings: 3, repeat_counterparty: false, since_last_move: Some(2 * MINUTE) },
        );
        assert_eq!(species.sentence(), SENTENCE);
        assert_eq!(SENTENCE.parse(), Ok(species));
        assert_eq!(Species::unpack(species.coin(), species.packed()), Ok(species));
    }

    #[test]
    fn opposite_species_are_a_whole_distance_apart() {
        let a: Species =
            "large odd SUI transfer, single recipient, night UTC, new counterparty, moved within 2 min, first sighting"
                .parse()
                .unwrap();
        let b: Species = "colossal round USDC transfer, many recipients, evening UTC, repeat counterparty, no earlier move seen, regular".parse().unwrap();
        assert_eq!((a.distance(&a), a.distance(&b)), (0.0, 1.0));
    }
}
