//! What the node can be told to do wrong, and what it counts.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

/// Ranges are of checkpoint numbers.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Ends each stream once it has sent this many checkpoints, repeats aside.
    pub cut_every: Option<(u64, Cut)>,
    /// Every stream but the first passes over this many, though never a finite chain's last.
    pub skip_on_reconnect: u64,
    /// Every stream but the first starts this many back.
    pub repeat_on_reconnect: u64,
    /// Streams stay open and send nothing. Unary calls are still answered.
    pub silent: bool,
    /// The node shows a tip this many checkpoints behind its real one.
    pub lag: u64,
    /// The next so many `GetCheckpoint` calls say NOT_FOUND.
    pub not_found_calls: u64,
    /// The floor that the node reports. Checkpoints below it are gone.
    pub pruned_below: u64,
    /// Never streamed, and NOT_FOUND, while the reported floor stays where it is.
    pub lost: Option<RangeInclusive<u64>>,
    /// Served with no balance changes.
    pub stripped: Option<RangeInclusive<u64>>,
    /// Like `stripped`, but `GetCheckpoint` serves them whole.
    pub stripped_in_streams: Option<RangeInclusive<u64>>,
    /// This checkpoint is padded by this many bytes.
    pub oversized: Option<(u64, usize)>,
    /// Whether the List calls are offered, and how they go wrong.
    pub list: ListFaults,
    /// A call that has this key in no header gets HTTP 401.
    pub required_key: Option<String>,
    /// Applies to new calls; open streams go on until they are cut.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, Default)]
pub struct ListFaults {
    pub support: ListSupport,
    /// Lowers the most items in a page, as some nodes' configs do.
    pub page_limit: Option<u32>,
    /// A call ends with SCAN_LIMIT after looking at this many checkpoints.
    pub scan_limit: Option<u64>,
    /// The index trails the tip by this many checkpoints.
    pub index_lag: u64,
    /// The index starts here, while the node reports its own floor.
    pub index_floor: u64,
    /// Left out of lists without a word. Other calls still serve them.
    pub skipped: Option<RangeInclusive<u64>>,
    /// A call ends after this many messages, with no final one.
    pub cut_after: Option<(usize, Cut)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListSupport {
    #[default]
    Offered,
    /// A node from before Sui 1.76.
    Unimplemented,
    /// A node without `enable-indexing`.
    IndexesDisabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Clean,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    GetCheckpoint,
    ListCheckpoints,
    SubscribeCheckpoints,
    Other,
}

/// A gateway's answer: an HTTP status with no gRPC one.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub json_body: bool,
    /// Seconds.
    pub retry_after: Option<u32>,
    /// Every method if not given.
    pub only: Option<Method>,
    /// How many more calls are refused.
    pub times: u64,
}

impl Refusal {
    /// Of every call, with no body.
    pub fn bare(status: u16) -> Self {
        Self { status, json_body: false, retry_after: None, only: None, times: u64::MAX }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub connections: u64,
    /// Refused calls too.
    pub by_method: BTreeMap<Method, u64>,
    pub refused: u64,
    /// Streams that were opened, and the messages that they were given.
    pub streams: u64,
    pub streamed: u64,
    /// Every `x-api-key`, `x-token` or `authorization` value that came with a call.
    pub keys: BTreeSet<String>,
}

impl Counts {
    pub fn calls(&self) -> u64 {
        self.by_method.values().sum()
    }

    pub fn calls_of(&self, method: Method) -> u64 {
        self.by_method.get(&method).copied().unwrap_or(0)
    }
}

pub(super) fn within(range: &Option<RangeInclusive<u64>>, number: u64) -> bool {
    range.as_ref().is_some_and(|range| range.contains(&number))
}
