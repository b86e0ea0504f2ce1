//! The outlook: the further chances that a call gives, beside that of its main question.

use serde::{Deserialize, Serialize};

use crate::{
    MINUTE, Millis,
    forecast::Forecaster,
    rounds::{Answer, Call, Horizon, Outcome},
};

/// What a chance is of. Each counts only checkpoints after the sighting's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The sender makes a transfer that the question's move rule counts.
    Move,
    /// The sender makes another sighting.
    LargeMove,
    /// The largest recipient makes a sighting of its own.
    Forward,
}

impl Event {
    pub fn as_str(self) -> &'static str {
        ["move", "large_move", "forward"][self as usize]
    }
}

/// An event within a time. The order is a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Chance {
    /// The main question: a move within the horizon.
    #[default]
    Main,
    Move1,
    Move2,
    Move5,
    Large15,
    Large60,
    Forward15,
}

impl Chance {
    pub const ALL: [Self; 7] =
        [Self::Main, Self::Move1, Self::Move2, Self::Move5, Self::Large15, Self::Large60, Self::Forward15];
    /// All but the main question.
    pub const OUTLOOK: [Self; 6] =
        [Self::Move1, Self::Move2, Self::Move5, Self::Large15, Self::Large60, Self::Forward15];

    pub fn event(self) -> Event {
        match self {
            Self::Main | Self::Move1 | Self::Move2 | Self::Move5 => Event::Move,
            Self::Large15 | Self::Large60 => Event::LargeMove,
            Self::Forward15 => Event::Forward,
        }
    }

    pub fn minutes(self, horizon: Horizon) -> u32 {
        [horizon.minutes(), 1, 2, 5, 15, 60, 15][self as usize]
    }

    /// The length of its window.
    pub fn millis(self, horizon: Horizon) -> Millis {
        Millis::from(self.minutes(horizon)) * MINUTE
    }

    /// A round is not watched for moves past its horizon, so a short horizon has fewer chances.
    pub fn is_asked(self, horizon: Horizon) -> bool {
        self == Self::Main || self.event() != Event::Move || self.minutes(horizon) < horizon.minutes()
    }

    /// Its place in [`Self::OUTLOOK`]. `None` for the main question.
    pub fn position(self) -> Option<usize> {
        (self as usize).checked_sub(1)
    }

    /// How the names of its columns in a CSV end, as in `p_move_1m`.
    pub fn column(self) -> &'static str {
        ["blend", "move_1m", "move_2m", "move_5m", "large_15m", "large_60m", "forward_15m"][self as usize]
    }
}

/// The probabilities that a call gives each chance of [`Chance::OUTLOOK`], in ten-thousandths: the
/// blend's, the base rate's and the frequency table's. Zero stands for none, as in a call from
/// before there were outlooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outlook(pub [[u16; 3]; Chance::OUTLOOK.len()]);

impl Outlook {
    pub const FORECASTERS: [Forecaster; 3] = [Forecaster::Blend, Forecaster::BaseRate, Forecaster::Frequency];
    pub const CERTAIN: u16 = 10_000;

    pub fn get(&self, chance: Chance, forecaster: Forecaster) -> Option<f64> {
        let column = Self::FORECASTERS.iter().position(|known| *known == forecaster)?;
        let parts = self.0[chance.position()?][column];
        (parts > 0).then(|| f64::from(parts) / f64::from(Self::CERTAIN))
    }

    /// Rounds down, so that a probability that was at most another still is.
    pub fn set(&mut self, chance: Chance, forecaster: Forecaster, probability: f64) {
        let column = Self::FORECASTERS.iter().position(|known| *known == forecaster);
        if let Some((position, column)) = chance.position().zip(column) {
            let (nearest, certain) = ((probability * f64::from(Self::CERTAIN)).round(), f64::from(Self::CERTAIN));
            let parts = if nearest / certain > probability { nearest - 1.0 } else { nearest };
            self.0[position][column] = (parts as u16).clamp(1, Self::CERTAIN - 1);
        }
    }

    /// Whether it gives a probability for this chance.
    pub fn has(&self, chance: Chance) -> bool {
        self.get(chance, Forecaster::Blend).is_some()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The chain's answer to each chance of one round, so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grades {
    /// Two bits for each chance, which are 0 while it is pending.
    answers: u16,
    /// The shortest window that reaches a gap, in minutes, or 0 if none does.
    pub gap_within: u16,
}

impl Grades {
    /// What a round's own outcome says: whether and how soon the sender moved.
    pub fn of_outcome(sighted: Millis, horizon: Horizon, outcome: &Outcome) -> Self {
        let mut grades = Self::default();
        for chance in Chance::ALL.into_iter().filter(|chance| chance.event() == Event::Move && chance.is_asked(horizon))
        {
            let is_past = chance != Chance::Main && outcome.time - sighted > chance.millis(horizon);
            grades.set(chance, if is_past { Answer::No } else { outcome.answer });
        }
        grades
    }

    /// `None` while it is pending.
    pub fn get(self, chance: Chance) -> Option<Answer> {
        [None, Some(Answer::Yes), Some(Answer::No), Some(Answer::Void)]
            [usize::from(self.answers >> (2 * chance as u16) & 3)]
    }

    /// An answer never changes. Says whether the chance was pending.
    pub fn set(&mut self, chance: Chance, answer: Answer) -> bool {
        let was_pending = self.get(chance).is_none();
        self.answers |= if was_pending { (answer as u16 + 1) << (2 * chance as u16) } else { 0 };
        was_pending
    }

    /// Whether a gap came before the end of a window of this many minutes. Such a window can end
    /// in a quick YES but never in a NO, so scoring it would bias the scores.
    pub fn reaches_gap(self, minutes: u32) -> bool {
        (1..=minutes).contains(&self.gap_within.into())
    }

    /// The grades once every checkpoint up to the time `finished` is known to have added nothing.
    pub fn as_of(mut self, call: &Call, finished: Millis) -> Self {
        let is_over = |chance: &Chance| finished - call.sighting.time > chance.millis(call.question.horizon);
        Chance::OUTLOOK.into_iter().filter(is_over).for_each(|chance| _ = self.set(chance, Answer::No));
        self
    }
}
