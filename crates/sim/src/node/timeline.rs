//! Times for a replay's checkpoints, under which each round resolves where its row says.

use rimba_core::Millis;

/// Checkpoint `raised` comes at least `by` after checkpoint `from`. Both are positions, and `by`
/// is negative for "no more than a horizon before".
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub from: usize,
    pub raised: usize,
    pub by: Millis,
    pub need: Need,
    pub row: usize,
}

/// What a bound is for, the most important first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// A yes or a no.
    Answer,
    /// A no comes at its recorded checkpoint and not before.
    Place,
    /// A pending or void round is still open at the chain's end or at its gap.
    Unanswered,
}

/// The estimates are close, so bounds that can all hold do so after a few passes.
const PASSES: usize = 200;

/// Raises the estimates until the bounds hold, giving up the lesser needs if it must.
/// The error is a row whose answer cannot be met.
pub(super) fn fit(estimates: &[Millis], mut bounds: Vec<Bound>) -> Result<Vec<Millis>, usize> {
    bounds.sort_by_key(|bound| bound.from);
    let attempt = |least: Need| {
        let kept: Vec<Bound> = bounds.iter().copied().filter(|bound| bound.need <= least).collect();
        raise(estimates.to_vec(), &kept)
    };
    attempt(Need::Unanswered).or_else(|_| attempt(Need::Place)).or_else(|_| attempt(Need::Answer))
}

fn raise(mut times: Vec<Millis>, bounds: &[Bound]) -> Result<Vec<Millis>, usize> {
    let mut unmet = None;
    for _ in 0..PASSES {
        unmet = None;
        let mut apply = |times: &mut [Millis], bound: &Bound| {
            if times[bound.raised] < times[bound.from] + bound.by {
                times[bound.raised] = times[bound.from] + bound.by;
                unmet = unmet.or(Some(bound.row));
            }
        };
        let mut forward = bounds.iter().peekable();
        for position in 0..times.len() {
            times[position] = times[position].max(times[position.saturating_sub(1)]);
            while let Some(bound) = forward.next_if(|bound| bound.from == position) {
                apply(&mut times, bound);
            }
        }
        bounds.iter().rev().for_each(|bound| apply(&mut times, bound));
        if unmet.is_none() {
            break;
        }
    }
    unmet.map_or(Ok(times), Err)
}
