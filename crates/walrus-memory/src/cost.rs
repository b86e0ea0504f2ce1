//! What each call costs, in points of the relayer's rate limits.
//!
//! Reads and writes share the same sliding windows, and the relayer does not report what is left,
//! so callers count for themselves. Unsigned calls are free.

/// [`Client::recall`](crate::Client::recall).
pub const RECALL: u32 = 1;
/// [`Client::remember`](crate::Client::remember).
pub const REMEMBER: u32 = 5;
/// [`Client::remember_bulk`](crate::Client::remember_bulk), whatever the number of texts.
pub const REMEMBER_BULK: u32 = 10;
/// [`Client::job_status`](crate::Client::job_status), and also
/// [`Client::job_statuses`](crate::Client::job_statuses), whatever the number of jobs.
pub const JOB_STATUS: u32 = 1;
/// [`Client::stats`](crate::Client::stats).
pub const STATS: u32 = 1;
/// [`Client::restore`](crate::Client::restore).
pub const RESTORE: u32 = 3;
