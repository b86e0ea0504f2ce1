//! The versions of the blend. Each call names the version that made it, and `verify` recomputes the
//! call by that version's recipe, so a released recipe is never changed or removed.

use super::chances::OWN_RATES;
use crate::rounds::{Chance, Horizon};

/// How the trees of one chance are grown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Growth {
    /// How many inputs the trees may read, from the start of the list.
    pub inputs: usize,
    pub trees: u32,
    pub learning_rate: f32,
    pub l2: f32,
    /// Coarse bins, and few inputs for each tree, keep the trees from fitting noise.
    pub bins: u16,
    pub inputs_per_tree: usize,
    /// With fewer examples the chance gets no trees, and its rates answer. An upgraded ledger starts with none.
    pub least_examples: usize,
}

#[derive(Debug, PartialEq)]
pub struct Recipe {
    pub version: u32,
    /// It forecasts the chances up to this one.
    last: Chance,
    pub(super) main: Growth,
    outlook: Growth,
    /// That of [`Chance::Hub60`], which alone gains from reading the roles.
    hub: Growth,
}

impl Recipe {
    const FIRST: Growth = Growth {
        inputs: 45,
        trees: 128,
        learning_rate: 0.06,
        l2: 20.0,
        bins: 16,
        inputs_per_tree: 15,
        least_examples: 0,
    };

    const SECOND: Self = Self {
        version: 2,
        last: Chance::Forward15,
        main: Growth { trees: 96, inputs_per_tree: 10, ..Self::FIRST },
        outlook: Growth { inputs: OWN_RATES + 58, trees: 64, learning_rate: 0.1, inputs_per_tree: 20, ..Self::FIRST },
        hub: Self::FIRST,
    };

    const ALL: &[Self] = &[
        Self { version: 1, last: Chance::Main, main: Self::FIRST, outlook: Self::FIRST, hub: Self::FIRST },
        Self::SECOND,
        Self {
            version: 3,
            last: Chance::Hub60,
            hub: Growth { inputs: OWN_RATES + 64, trees: 128, least_examples: 100, ..Self::SECOND.outlook },
            ..Self::SECOND
        },
    ];

    /// The recipe of new calls.
    pub const CURRENT: &Self = &Self::ALL[Self::ALL.len() - 1];

    /// `None` for the version of a later release.
    pub fn of(version: u32) -> Option<&'static Self> {
        Self::ALL.iter().find(|recipe| recipe.version == version)
    }

    /// The chances that its calls give under this horizon, by whether the largest recipient is a hub.
    pub fn chances(&self, horizon: Horizon, to_hub: bool) -> impl Iterator<Item = Chance> {
        Chance::ALL.into_iter().filter(move |chance| {
            *chance <= self.last && chance.is_asked(horizon) && !(to_hub && *chance == Chance::Hub60)
        })
    }

    /// A version with no outlook had no starter model either.
    pub fn has_outlook(&self) -> bool {
        self.last != Chance::Main
    }

    pub(super) fn growth(&self, chance: Chance) -> Option<Growth> {
        (chance <= self.last).then_some(match chance {
            Chance::Main => self.main,
            Chance::Hub60 => self.hub,
            _ => self.outlook,
        })
    }
}
