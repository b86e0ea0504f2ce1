//! The outlook: the further chances that a call gives, beside that of its main question.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{
    MINUTE, Millis,
    forecast::Forecaster,
    rounds::{Answer, Call, Horizon, Outcome},
};

/// What a chance is of. Each counts only checkpoints after the sighting's. The API has each name after `EVENT_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Event {
    /// The sender makes a transfer that the question's move rule counts.
    Move,
    /// The sender makes another sighting.
    LargeMove,
    /// The largest recipient makes a sighting of its own.
    Forward,
    /// The largest recipient makes a sighting to a hub. It is not asked of a hub.
    ReachHub,
}

impl Event {
    /// Whether it takes a sighting, and so depends on the thresholds.
    pub fn is_large(self) -> bool {
        self != Self::Move
    }

    /// Whether it is the largest recipient who must act, and not the sender.
    pub fn is_recipients(self) -> bool {
        match self {
            Self::Move | Self::LargeMove => false,
            Self::Forward | Self::ReachHub => true,
        }
    }
}

/// All that tells one chance from another.
struct About {
    event: Event,
    /// `None` is the question's horizon.
    minutes: Option<u32>,
    column: &'static str,
    given: Option<(Chance, Answer)>,
}

macro_rules! chances {
    ($($name:ident: $event:ident within $minutes:literal, $column:literal $(, given $given:ident $answer:ident)?;)*) => {
        /// An event within a time.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Chance {
            /// The main question: a move within the horizon.
            #[default]
            Main,
            $($name),*
        }

        impl Chance {
            /// All but the main question.
            pub const OUTLOOK: [Self; [$($column),*].len()] = [$(Self::$name),*];
            pub const ALL: [Self; Self::OUTLOOK.len() + 1] = [Self::Main, $(Self::$name),*];

            fn about(self) -> About {
                match self {
                    Self::Main => About { event: Event::Move, minutes: None, column: "blend", given: None },
                    $(Self::$name => About {
                        event: Event::$event,
                        minutes: Some($minutes),
                        column: $column,
                        given: None$(.or(Some((Self::$given, Answer::$answer))))?,
                    }),*
                }
            }
        }
    };
}

// Each has its event, its minutes, the end of its columns' names, and the answer to another chance that it
// is learned on the condition of. The order is a stored format: add a chance at the end, and to a new recipe.
chances! {
    Move1: Move within 1, "move_1m", given Move2 Yes;
    Move2: Move within 2, "move_2m", given Move5 Yes;
    Move5: Move within 5, "move_5m", given Main Yes;
    Large15: LargeMove within 15, "large_15m", given Main Yes;
    Large60: LargeMove within 60, "large_60m", given Large15 No;
    Forward15: Forward within 15, "forward_15m";
    Hub60: ReachHub within 60, "hub_60m";
}

impl Chance {
    pub fn event(self) -> Event {
        self.about().event
    }

    pub fn minutes(self, horizon: Horizon) -> u32 {
        self.about().minutes.unwrap_or(horizon.minutes())
    }

    /// The length of its window.
    pub fn millis(self, horizon: Horizon) -> Millis {
        Millis::from(self.minutes(horizon)) * MINUTE
    }

    /// The chance whose window ends last.
    pub fn longest(horizon: Horizon) -> Self {
        Self::ALL.into_iter().max_by_key(|chance| chance.minutes(horizon)).unwrap_or_default()
    }

    /// A round is not watched for moves past its horizon, so a short horizon has fewer chances.
    pub fn is_asked(self, horizon: Horizon) -> bool {
        self == Self::Main || self.event() != Event::Move || self.minutes(horizon) < horizon.minutes()
    }

    /// The chance that it is learned on the condition of, and the answer that the condition needs.
    pub fn condition(self, horizon: Horizon) -> Option<(Self, Answer)> {
        match self.about().given? {
            (Self::Main, _) if self.minutes(horizon) > horizon.minutes() => None,
            (given, answer) => Some((if given.is_asked(horizon) { given } else { Self::Main }, answer)),
        }
    }

    /// Its place in [`Self::OUTLOOK`]. `None` for the main question.
    pub fn position(self) -> Option<usize> {
        (self as usize).checked_sub(1)
    }

    /// How the names of its columns in a CSV end, as in `p_move_1m`.
    pub fn column(self) -> &'static str {
        self.about().column
    }
}

/// The probabilities that a call gives each chance of [`Chance::OUTLOOK`], in ten-thousandths: one
/// for each of [`Self::FORECASTERS`]. Zero stands for none, as in a call from
/// before there were outlooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outlook(pub [[u16; Outlook::FORECASTERS.len()]; Chance::OUTLOOK.len()]);

impl Outlook {
    pub const FORECASTERS: [Forecaster; 4] =
        [Forecaster::Blend, Forecaster::BaseRate, Forecaster::Frequency, Forecaster::WalletRate];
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
            let certain = f64::from(Self::CERTAIN);
            let nearest = (probability * certain + 0.5) as u16;
            let parts = nearest.saturating_sub((f64::from(nearest) / certain > probability).into());
            self.0[position][column] = parts.clamp(1, Self::CERTAIN - 1);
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
    answers: u32,
    /// The shortest window that reaches a gap, in minutes, or 0 if none does.
    pub gap_within: u16,
}

const _: () = assert!(2 * Chance::ALL.len() <= u32::BITS as usize);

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
            [(self.answers >> (2 * chance as u32) & 3) as usize]
    }

    /// An answer never changes. Says whether the chance was pending.
    pub fn set(&mut self, chance: Chance, answer: Answer) -> bool {
        let was_pending = self.get(chance).is_none();
        self.answers |= if was_pending { (answer as u32 + 1) << (2 * chance as u32) } else { 0 };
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
