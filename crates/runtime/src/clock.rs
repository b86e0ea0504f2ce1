//! The wall clock. It labels calls and paces requests, and never settles a round.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rimba_core::Millis;

pub fn now() -> Millis {
    millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub fn millis(span: Duration) -> Millis {
    // Far beyond any real span, yet safe to add to a time.
    span.as_millis().min(1 << 60) as Millis
}
