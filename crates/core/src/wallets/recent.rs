//! The transfers of the last two hours, of any size, and the prices of the last minutes.
//!
//! A replica may have read further than the checkpoint that it is calling, so every question is
//! asked through a [`RecentView`], which shows nothing from that checkpoint on.

use std::collections::VecDeque;

use super::timeline::{Moment, Timelines};
use crate::{
    HOUR, Millis,
    chain::{Checkpoint, CoinType, Coins, Prices, Quote, Transfer},
};

pub const SPAN: Millis = 2 * HOUR;

/// Only a transfer's largest recipients are kept. An airdrop's thousands would fill the memory and say little.
const RECIPIENTS_KEPT: usize = 8;

#[derive(Debug, Default)]
pub struct RecentTransfers {
    /// Each moment has its checkpoint's number.
    sent: Timelines,
    received: Timelines,
    prices: Prices,
    /// The number and time of the first checkpoint, and of each first one after a gap.
    starts: VecDeque<(u64, Millis)>,
    unbroken: bool,
}

impl RecentTransfers {
    /// Checkpoints come in order.
    pub fn take_in(&mut self, checkpoint: &Checkpoint) {
        self.observe(checkpoint.number, checkpoint.time, checkpoint.transfers());
        self.prices.observe(checkpoint.number, checkpoint.time, &checkpoint.swaps);
    }

    /// For a file's record of a checkpoint, which has only transfers.
    pub fn observe<'a>(&mut self, checkpoint: u64, time: Millis, transfers: impl IntoIterator<Item = &'a Transfer>) {
        if !std::mem::replace(&mut self.unbroken, true) {
            self.starts.push_back((checkpoint, time));
        }
        for transfer in transfers {
            let moment = Moment { number: checkpoint, time };
            self.sent.push(transfer.sender.fingerprint(), moment);
            for recipient in transfer.recipients.iter().take(RECIPIENTS_KEPT) {
                self.received.push(recipient.fingerprint(), moment);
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
        self.prices.advance_to(time);
        while self.starts.get(1).is_some_and(|(_, start)| *start < time - SPAN) {
            self.starts.pop_front();
        }
    }

    /// The two hours up to `time`, in checkpoints before `checkpoint`.
    pub fn before(&self, checkpoint: u64, time: Millis) -> RecentView<'_> {
        RecentView { recent: self, checkpoint, time }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RecentView<'a> {
    recent: &'a RecentTransfers,
    checkpoint: u64,
    time: Millis,
}

impl<'a> RecentView<'a> {
    /// The wallet's own transfers, newest first. Its length costs nothing to ask.
    pub fn sent(&self, wallet: u64) -> impl ExactSizeIterator<Item = &'a Moment> + Clone + use<'a> {
        self.window(&self.recent.sent, wallet)
    }

    /// The transfers to the wallet, newest first.
    pub fn received(&self, wallet: u64) -> impl ExactSizeIterator<Item = &'a Moment> + Clone + use<'a> {
        self.window(&self.recent.received, wallet)
    }

    /// The newest price that swaps gave, however old.
    pub fn quote(&self, coin_type: &CoinType, coins: &Coins) -> Option<Quote> {
        self.recent.prices.before(coin_type, coins, self.checkpoint)
    }

    /// Whether no checkpoint of the two hours is missing.
    pub fn is_complete(&self) -> bool {
        let start = self.recent.starts.iter().rev().find(|(first, _)| *first <= self.checkpoint);
        start.is_some_and(|(_, start)| *start <= self.time - SPAN)
    }

    fn window(
        &self,
        moments: &'a Timelines,
        wallet: u64,
    ) -> impl ExactSizeIterator<Item = &'a Moment> + Clone + use<'a> {
        let moments = moments.of(wallet);
        // A busy wallet has thousands, and a view usually shows them all.
        let is_shown = |moment: &Moment| moment.number < self.checkpoint && moment.time >= self.time - SPAN;
        if moments.front().is_none_or(is_shown) && moments.back().is_none_or(is_shown) {
            return moments.iter().rev();
        }
        let end = moments.partition_point(|moment| moment.number < self.checkpoint);
        let start = moments.partition_point(|moment| moment.time < self.time - SPAN).min(end);
        moments.range(start..end).rev()
    }
}
