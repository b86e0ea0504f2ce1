//! The versions of the blend. Each call names the version that made it, and `verify` recomputes the
//! call by that version's recipe, so a released recipe is never changed or removed.

/// How the trees are fitted.
#[derive(Debug, PartialEq)]
pub struct Recipe {
    pub version: u32,
    /// How many features the trees may read, from the start of the list.
    pub(super) features: usize,
    pub(super) trees: u32,
    pub(super) learning_rate: f32,
    pub(super) l2: f32,
    /// Coarse bins, and few features for each tree, keep the trees from fitting noise.
    pub(super) bins: u16,
    pub(super) features_per_tree: usize,
}

impl Recipe {
    const ALL: &[Self] = &[Self {
        version: 1,
        features: 45,
        trees: 128,
        learning_rate: 0.06,
        l2: 20.0,
        bins: 16,
        features_per_tree: 15,
    }];

    /// The recipe of new calls.
    pub const CURRENT: &Self = &Self::ALL[Self::ALL.len() - 1];

    /// `None` for the version of a later release.
    pub fn of(version: u32) -> Option<&'static Self> {
        Self::ALL.iter().find(|recipe| recipe.version == version)
    }
}
