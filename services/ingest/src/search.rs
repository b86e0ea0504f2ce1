//! Finds a checkpoint by its time, which no call of Sui's does.

use rimba_core::{Millis, SECOND};

/// Near enough to stop: history need not start at an exact second.
const TOLERANCE: Millis = 30 * SECOND;
/// Mainnet's pace, for the first guess.
const MILLIS_PER_CHECKPOINT: Millis = 236;

/// A checkpoint from `oldest` on whose time is about `target`, or `oldest` if none is that old.
/// `newest` is a later checkpoint with its time. `time_of` gives `None` for a pruned checkpoint.
pub(crate) async fn near_time<E, F: Future<Output = Result<Option<Millis>, E>>>(
    target: Millis,
    oldest: u64,
    newest: (u64, Millis),
    mut time_of: impl FnMut(u64) -> F,
) -> Result<u64, E> {
    // Every checkpoint under `low` is too old or pruned, and `high` is not too old.
    let (mut low, mut high, mut pace) = (oldest, newest, MILLIS_PER_CHECKPOINT as f64);
    let mut known = newest;
    for turn in 0.. {
        if low >= high.0 {
            break;
        }
        // Guessing by the pace so far usually takes two or three calls. Halving bounds the worst case.
        let by_pace = (known.0 as f64 + (target - known.1) as f64 / pace) as u64;
        let guess = if turn < 4 { by_pace.clamp(low, high.0 - 1) } else { low.midpoint(high.0) };
        let Some(time) = time_of(guess).await? else {
            low = guess + 1;
            continue;
        };
        if (target - TOLERANCE..=target).contains(&time) {
            return Ok(guess);
        }
        (known, pace) = ((guess, time), ((newest.1 - time) as f64 / (newest.0 - guess) as f64).max(1.0));
        if time < target { low = guess + 1 } else { high = known }
    }
    Ok(low.min(high.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_lands_near_the_time_in_a_few_calls_or_at_the_oldest_checkpoint_that_is_kept() {
        let newest = 300_000_000;
        let uneven: fn(u64) -> Millis = |number| (number * 250 - number.saturating_sub(299_990_000) * 100) as Millis;
        for (time, pruned_below, expected, most_calls) in [
            ((|number| number as Millis * 243) as fn(u64) -> Millis, 0, 299_970_240..=299_970_371, 3),
            (|number| number as Millis * 20_000, 0, 299_999_639..=299_999_640, 3),
            (uneven, 0, 299_967_080..=299_967_200, 8),
            (uneven, 299_999_000, 299_999_000..=299_999_000, 24),
        ] {
            let mut calls = 0;
            let time_of = |number| {
                calls += 1;
                std::future::ready(Ok::<_, ()>((number >= pruned_below).then(|| time(number))))
            };
            let found =
                near_time(time(newest) - 2 * rimba_core::HOUR, 5, (newest, time(newest)), time_of).await.unwrap();
            assert!(expected.contains(&found) && calls <= most_calls, "{found} after {calls} calls");
        }
    }
}
