//! Why a forecast came out as it did.

use serde::{Deserialize, Serialize};

use super::features::{COUNT, Feature, Theme};

const MOST_REASONS: usize = 3;

/// One theme of a forecast, such as the wallet's record, told by its strongest feature.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub feature: u32,
    /// The feature's value, or [`super::MISSING`].
    pub value: f32,
    /// The whole theme's, in log-odds. Above zero speaks for a move.
    pub effect: f32,
}

impl Reason {
    pub fn text(&self) -> String {
        let fact = Feature::ALL
            .get(self.feature as usize)
            .map_or_else(|| format!("feature {} of a later release", self.feature), |known| known.describe(self.value));
        format!("{fact} ({} the odds)", if self.effect > 0.0 { "raises" } else { "lowers" })
    }
}

/// The themes that moved the forecast most, strongest first. Features of one theme stand in for
/// each other in the trees, so taken singly they would split their credit and repeat one story.
pub(super) fn main_reasons(features: &[f32], effects: &[f32; COUNT]) -> Vec<Reason> {
    let mut totals = [0.0f32; Theme::COUNT];
    for (feature, effect) in Feature::ALL.iter().zip(effects) {
        totals[feature.theme() as usize] += effect;
    }
    let mut strongest = [(0.0, None); Theme::COUNT];
    for (position, (feature, value)) in Feature::ALL.iter().zip(features).enumerate() {
        let theme = feature.theme() as usize;
        let pull = effects[position] * totals[theme];
        if pull > strongest[theme].0 && !feature.belies(*value, totals[theme]) {
            strongest[theme] = (pull, Some(Reason { feature: position as u32, value: *value, effect: totals[theme] }));
        }
    }
    let mut reasons = Vec::with_capacity(Theme::COUNT);
    reasons.extend(strongest.into_iter().filter_map(|(_, reason)| reason));
    reasons.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
    reasons.truncate(MOST_REASONS);
    reasons
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::MISSING;

    #[test]
    fn each_theme_is_told_once_by_its_strongest_feature_in_its_own_direction() {
        let (mut features, mut effects) = ([MISSING; COUNT], [0.0; COUNT]);
        for (feature, value, effect) in [
            (Feature::WalletRate, 0.9, 0.75),
            (Feature::LatestRate, 0.8, 0.5),
            (Feature::CoinRate, 0.2, -0.875),
            (Feature::SinceMove, 300.0, 0.5),
            (Feature::SinceFunding, MISSING, -0.25),
            (Feature::Size, 3.0, 0.125),
        ] {
            (features[feature as usize], effects[feature as usize]) = (value, effect);
        }
        let reasons = main_reasons(&features, &effects);
        assert_eq!(reasons.iter().map(|reason| reason.effect).collect::<Vec<_>>(), [0.5, 0.375, -0.25]);
        assert_eq!(
            reasons.iter().map(Reason::text).collect::<Vec<_>>(),
            [
                "its last transfer of any size was 5 min ago (raises the odds)",
                "this wallet's rounds point to 90% (raises the odds)",
                "no large transfer to it was seen (lowers the odds)",
            ]
        );
    }

    #[test]
    fn a_feature_whose_words_go_against_its_theme_leaves_the_telling_to_the_next() {
        let told = |lift| {
            let (mut features, mut effects) = ([MISSING; COUNT], [0.0; COUNT]);
            (features[Feature::EndingLift as usize], effects[Feature::EndingLift as usize]) = (lift, 0.5);
            (features[Feature::Size as usize], effects[Feature::Size as usize]) = (3.0, 0.25);
            main_reasons(&features, &effects)[0].text()
        };
        assert_eq!(told(-0.06), "the amount is 3 times the threshold (raises the odds)");
        assert!(told(0.06).ends_with("6 points more often than like wallets (raises the odds)"));
    }

    #[test]
    fn a_reason_from_a_later_release_still_has_a_text() {
        let reason = Reason { feature: 900, value: 1.0, effect: 1.0 };
        assert_eq!(reason.text(), "feature 900 of a later release (raises the odds)");
    }
}
