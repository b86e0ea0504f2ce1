//! `TraceRound`. It reads only the rounds of the wallets on the money's way.

use std::collections::BTreeMap;

use rimba_api::v1 as pb;
use rimba_core::{
    DAY, Millis,
    chain::amount::format_whole,
    wallets::{Pages, narrow},
};
use rimba_runtime::api::view;
use tonic::Status;

use super::Scorer;
use crate::{
    replica::pieces,
    state::{Slot, Tables},
};

const MOST_DEPTH: i32 = 8;
const MOST_HOPS: usize = 200;
/// How long after a wallet was paid its payments may still be that money.
const WAIT: Millis = DAY;
/// Rounds looked at in all, since a wallet on the way may have very many.
const MOST_READ: usize = 2_000_000;
/// The payees that a hop shows, so that the reply stays small.
const PAYEES_SHOWN: usize = 20;

#[derive(Clone, Copy)]
struct Hop {
    slot: Slot,
    /// Its place among the hops.
    parent: Option<usize>,
    depth: i32,
    /// In base units.
    traced: u64,
    unseen: u64,
}

#[derive(Default)]
struct Trace {
    hops: Vec<Hop>,
    reached_hubs: u64,
    read: usize,
    truncated: bool,
}

impl Trace {
    fn of(tables: &Tables, pages: &Pages, slot: Slot) -> Self {
        let source = |slot: &Slot| {
            let source = pages.source(slot.number).filter(|_| !tables.payer(slot, pages).is_hub());
            tables.rounds.get(source?).copied()
        };
        let mut sources: Vec<Slot> =
            std::iter::successors(source(&slot), source).take(MOST_DEPTH as usize + 1).collect();
        let mut trace = Self { truncated: sources.len() > MOST_DEPTH as usize, ..Self::default() };
        sources.truncate(MOST_DEPTH as usize);
        for (depth, source) in (-(sources.len() as i32)..).zip(sources.into_iter().rev()) {
            let (parent, traced) = (trace.hops.len().checked_sub(1), source.amount.min(slot.amount));
            trace.hops.push(Hop { slot: source, parent, depth, traced, unseen: 0 });
        }
        let parent = trace.hops.len().checked_sub(1);
        // Oldest first, so that where branches meet, a hop has all of its money before any goes on.
        let mut waiting =
            BTreeMap::from([(slot.number, Hop { slot, parent, depth: 0, traced: slot.amount, unseen: 0 })]);
        while let Some((_, hop)) = waiting.pop_first() {
            trace.follow(tables, pages, hop, &mut waiting);
        }
        let found = std::mem::take(&mut trace.hops);
        trace.arrange(&found, None, None);
        trace
    }

    /// Adds a hop, and hands its money to the hops that wait, by their rounds' numbers. Each payee gets its part.
    fn follow(&mut self, tables: &Tables, pages: &Pages, hop: Hop, waiting: &mut BTreeMap<u32, Hop>) {
        let (Hop { slot, depth, traced, .. }, place) = (hop, self.hops.len());
        self.hops.push(Hop { unseen: traced, ..hop });
        let paid: u128 = tables.payees(&slot, pages).filter_map(|(_, paid)| paid.share).sum();
        for (wallet, payee) in tables.payees(&slot, pages) {
            let mut left = narrow(payee.share.unwrap_or(0) * u128::from(traced) / paid.max(1));
            if payee.payee.is_hub() {
                self.reached_hubs += left;
                self.hops[place].unseen -= left;
                continue;
            }
            for next in self.payments(tables, pages, wallet, &slot) {
                if left == 0 {
                    break;
                }
                let is_full = depth == MOST_DEPTH || self.hops.len() + waiting.len() == MOST_HOPS;
                if is_full && !waiting.contains_key(&next.number) {
                    self.truncated = true;
                    break;
                }
                let new = Hop { slot: *next, parent: Some(place), depth: depth + 1, traced: 0, unseen: 0 };
                let onward = waiting.entry(next.number).or_insert(new);
                let traced = left.min(next.amount - onward.traced);
                onward.traced += traced;
                left -= traced;
                self.hops[place].unseen -= traced;
            }
        }
    }

    /// Adds the hops that come of `found[of]` under `parent`, each followed by all that come of it in turn.
    fn arrange(&mut self, found: &[Hop], of: Option<usize>, parent: Option<usize>) {
        for (place, hop) in found.iter().enumerate().filter(|(_, hop)| hop.parent == of) {
            self.hops.push(Hop { parent, ..*hop });
            self.arrange(found, Some(place), Some(self.hops.len() - 1));
        }
    }

    /// A wallet's sightings after it was paid, oldest first, but before all others one that passes that money on.
    /// Once it has become a hub, its payments are anyone's money.
    fn payments<'a>(&mut self, tables: &'a Tables, pages: &Pages, wallet: u32, paid: &Slot) -> Vec<&'a Slot> {
        let later = tables.sent(wallet).take_while(|slot| slot.number > paid.number);
        let later = later.take(MOST_READ - self.read).inspect(|_| self.read += 1);
        let spends = |slot: &&Slot| {
            !slot.round.tracked
                && slot.round.coin == paid.round.coin
                && slot.round.time - paid.round.time <= WAIT
                && !tables.payer(slot, pages).is_hub()
        };
        let mut payments: Vec<&Slot> = later.filter(spends).collect();
        self.truncated |= self.read == MOST_READ;
        payments.sort_by_key(|slot| (pages.source(slot.number) != Some(paid.number), slot.number));
        payments
    }
}

impl Scorer {
    pub async fn trace(&self, request: pb::TraceRoundRequest) -> Result<pb::TraceRoundResponse, Status> {
        let slot = self.find(&request.round_id).await?;
        let trace = self.aside(move |tables, pages| Trace::of(tables, pages, slot)).await?;
        let (slots, names): (Vec<Slot>, _) =
            (trace.hops.iter().map(|hop| hop.slot).collect(), self.replica.names.now());
        let (mut hops, mut decimals): (Vec<pb::Hop>, u8) = (Vec::new(), 0);
        for piece in pieces(&slots) {
            for round in self.replica.fetch(piece).await? {
                let (hop, mut transfer) =
                    (&trace.hops[hops.len()], view::sighted(&round.call, &round.roles, &names, &[]));
                transfer.payees_left_out += transfer.payees.len().saturating_sub(PAYEES_SHOWN) as u32;
                transfer.payees.truncate(PAYEES_SHOWN);
                transfer.recipients.truncate(PAYEES_SHOWN);
                decimals = round.call.sighting.coin.decimals;
                hops.push(pb::Hop {
                    round_id: round.call.round_id.as_str().into(),
                    parent_round_id: hop.parent.map(|parent| hops[parent].round_id.clone()).unwrap_or_default(),
                    depth: hop.depth,
                    transfer: Some(transfer),
                    traced_amount: format_whole(hop.traced.into(), decimals),
                    unseen_amount: format_whole(hop.unseen.into(), decimals),
                });
            }
        }
        Ok(pb::TraceRoundResponse {
            hops,
            reached_hubs_amount: format_whole(trace.reached_hubs.into(), decimals),
            unseen_amount: format_whole((slot.amount - trace.reached_hubs).into(), decimals),
            truncated: trace.truncated,
            chain: Some(self.chain()),
        })
    }
}
