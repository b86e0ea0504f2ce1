//! The transfers of the last two hours, of any size.
//!
//! A replica may have read further than the checkpoint that it is calling, so every question is
//! asked through a [`TrailView`], which shows nothing from that checkpoint on.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::{HOUR, Millis, address::Address, transfer::Transfer};

pub const SPAN: Millis = 2 * HOUR;

/// An airdrop's small recipients say nothing about themselves, and would fill the trail.
const RECIPIENTS_KEPT: usize = 8;

/// A transfer, as one of its two ends saw it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub checkpoint: u64,
    pub time: Millis,
    /// The fingerprint of the other end: the sender, or the largest recipient (0 if unknown).
    pub counterparty: u64,
    /// The fingerprint of the coin type.
    pub coin: u64,
    /// The whole transfer, in base units.
    pub amount: f64,
}

#[derive(Debug, Default)]
struct Steps {
    by_wallet: HashMap<u64, VecDeque<Step>>,
    order: VecDeque<(Millis, u64)>,
}

impl Steps {
    fn push(&mut self, wallet: u64, step: Step) {
        self.by_wallet.entry(wallet).or_insert_with(|| VecDeque::with_capacity(1)).push_back(step);
        self.order.push_back((step.time, wallet));
    }

    fn forget_before(&mut self, time: Millis) {
        while let Some((_, wallet)) = self.order.pop_front_if(|(oldest, _)| *oldest < time) {
            let emptied =
                self.by_wallet.get_mut(&wallet).is_some_and(|steps| steps.pop_front().is_some() && steps.is_empty());
            if emptied {
                self.by_wallet.remove(&wallet);
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Trail {
    sent: Steps,
    received: Steps,
    /// The number and time of the first checkpoint, and of each first one after a gap.
    starts: VecDeque<(u64, Millis)>,
    unbroken: bool,
}

impl Trail {
    /// Checkpoints come in order.
    pub fn observe<'a>(&mut self, checkpoint: u64, time: Millis, transfers: impl IntoIterator<Item = &'a Transfer>) {
        if !std::mem::replace(&mut self.unbroken, true) {
            self.starts.push_back((checkpoint, time));
        }
        for transfer in transfers {
            let sender = transfer.sender.fingerprint();
            let counterparty = transfer.recipients.first().map_or(0, Address::fingerprint);
            let step = Step {
                checkpoint,
                time,
                counterparty,
                coin: transfer.coin_type.fingerprint(),
                amount: transfer.amount as f64,
            };
            self.sent.push(sender, step);
            for recipient in transfer.recipients.iter().take(RECIPIENTS_KEPT) {
                self.received.push(recipient.fingerprint(), Step { counterparty: sender, ..step });
            }
        }
    }

    /// Notes that checkpoints are missing here.
    pub fn interrupt(&mut self) {
        self.unbroken = false;
    }

    /// Drops what no view from `time` on can show.
    pub fn advance_to(&mut self, time: Millis) {
        self.sent.forget_before(time - SPAN);
        self.received.forget_before(time - SPAN);
        while self.starts.get(1).is_some_and(|(_, start)| *start < time - SPAN) {
            self.starts.pop_front();
        }
    }

    /// The two hours up to `time`, in checkpoints before `checkpoint`.
    pub fn before(&self, checkpoint: u64, time: Millis) -> TrailView<'_> {
        TrailView { trail: self, checkpoint, time }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TrailView<'a> {
    trail: &'a Trail,
    checkpoint: u64,
    time: Millis,
}

impl<'a> TrailView<'a> {
    /// The wallet's own transfers, newest first. Its length costs nothing to ask.
    pub fn sent(&self, wallet: u64) -> impl ExactSizeIterator<Item = &'a Step> + Clone + use<'a> {
        self.window(&self.trail.sent, wallet)
    }

    /// The transfers to the wallet, newest first.
    pub fn received(&self, wallet: u64) -> impl ExactSizeIterator<Item = &'a Step> + Clone + use<'a> {
        self.window(&self.trail.received, wallet)
    }

    /// Whether no checkpoint of the two hours is missing.
    pub fn is_complete(&self) -> bool {
        let start = self.trail.starts.iter().rev().find(|(first, _)| *first <= self.checkpoint);
        start.is_some_and(|(_, start)| *start <= self.time - SPAN)
    }

    fn window(&self, steps: &'a Steps, wallet: u64) -> impl ExactSizeIterator<Item = &'a Step> + Clone + use<'a> {
        static NONE: VecDeque<Step> = VecDeque::new();
        let steps = steps.by_wallet.get(&wallet).unwrap_or(&NONE);
        let end = steps.partition_point(|step| step.checkpoint < self.checkpoint);
        let start = steps.partition_point(|step| step.time < self.time - SPAN).min(end);
        steps.range(start..end).rev()
    }
}
