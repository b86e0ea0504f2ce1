//! The ways in which the stand-in can be made slow, faulty or old.

use std::time::Duration;

use super::Limits;

/// Behaviour that can change while the stand-in runs.
#[derive(Clone, Debug, Default)]
pub struct Knobs {
    /// `None` turns the rate limits off.
    pub limits: Option<Limits>,
    /// Real time before a recall is answered. Past the request's `deadline_ms` the answer is a 504.
    pub recall_delay: Duration,
    /// Real time between accepting a bulk write and saying so.
    pub bulk_answer_delay: Duration,
    /// Time on the stand-in's clock until a job ends. A change applies to open jobs too.
    pub job_delay: Duration,
    /// Which hits of each recall cannot be decrypted.
    pub drop_hits: Share,
    /// Which hits of each recall come twice.
    pub repeat_hits: Share,
    /// Which recalls find nothing, with no sign of trouble.
    pub false_empty: Share,
    /// Which of the jobs that end do so as `failed`.
    pub fail_jobs: Share,
    /// Keeps open jobs `running`, with an `error`, until it is turned off.
    pub hang_jobs: bool,
    /// Ignores the idempotency key of bulk writes, as older builds do.
    pub ignore_bulk_keys: bool,
    /// Answers a bad session with 401 `SESSION_EXPIRED`, as newer builds may, and not with drops.
    pub refuse_bad_sessions: bool,
}

/// Which of a series a fault strikes. It is never random.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Share {
    #[default]
    None,
    /// The nth, the 2nth and so on.
    OneIn(u64),
    All,
}

impl Share {
    /// `ordinal` counts from 1.
    pub(super) fn strikes(self, ordinal: u64) -> bool {
        match self {
            Self::None => false,
            Self::OneIn(n) => ordinal.is_multiple_of(n),
            Self::All => true,
        }
    }
}

/// An answer forced on signed calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A bare 401.
    Unauthorized,
    /// A 429 with this `Retry-After`, in seconds.
    RateLimited { retry_after: u64 },
    /// A 503, with this `Retry-After` if any.
    Unavailable { retry_after: Option<u64> },
}
