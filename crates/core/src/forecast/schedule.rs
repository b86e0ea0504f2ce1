//! Which model answers, as a function of the count of outcomes alone.
//!
//! A model's version is the count at which its window ends. Fits grow apart as the window grows,
//! so that fitting costs about the same for each round at any size of ledger.

/// The most outcomes that a model is fitted on.
pub const WINDOW: u64 = 16_384;
/// The outcomes to keep, so that the due model can be fitted again until the next one takes over.
pub const KEPT: u64 = WINDOW + MAX_STEP + MAX_STEP / 4;

const FIRST: u64 = 512;
const MIN_STEP: u64 = 256;
const MAX_STEP: u64 = WINDOW / 8;

/// The version that answers once `outcomes` are known.
pub fn due(outcomes: u64) -> Option<u64> {
    let version = newest(outcomes)?;
    if outcomes >= takes_effect(version) { Some(version) } else { newest(version - 1) }
}

/// The version whose window is complete, but which does not answer yet.
pub fn next(outcomes: u64) -> Option<u64> {
    newest(outcomes).filter(|version| outcomes < takes_effect(*version))
}

fn newest(outcomes: u64) -> Option<u64> {
    (outcomes >= FIRST).then(|| outcomes - outcomes % step(outcomes))
}

fn takes_effect(version: u64) -> u64 {
    version + step(version) / 4
}

fn step(outcomes: u64) -> u64 {
    ((1 << outcomes.ilog2()) / 8).clamp(MIN_STEP, MAX_STEP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_takes_effect_a_fixed_count_after_its_window_ends() {
        let at = |outcomes| (due(outcomes), next(outcomes));
        assert_eq!(at(0), (None, None));
        assert_eq!(at(511), (None, None));
        assert_eq!(at(512), (None, Some(512)));
        assert_eq!(at(575), (None, Some(512)));
        assert_eq!(at(576), (Some(512), None));
        assert_eq!(at(4_223), (Some(3_840), Some(4_096)));
        assert_eq!(at(4_224), (Some(4_096), None));
        assert_eq!(at(999_935), (Some(997_376), Some(999_424)));
        assert_eq!(at(999_936), (Some(999_424), None));
    }

    #[test]
    fn every_model_is_announced_before_it_is_due_and_its_window_is_still_kept() {
        for outcomes in 1..100_000 {
            if due(outcomes) != due(outcomes - 1) {
                assert_eq!(due(outcomes), next(outcomes - 64));
            }
            assert!(due(outcomes).is_none_or(|version| outcomes - version + WINDOW <= KEPT));
        }
    }
}
