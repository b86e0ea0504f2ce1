//! `ListRounds`: one sender's rounds, one recipient's and the pending ones have an index, and other filters scan.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use foldhash::HashSet;
use rimba_api::v1 as pb;
use rimba_core::wallets::{Directory, Pages, narrow};
use rimba_runtime::api::{field, view};
use rimba_runtime::{api::filter::RoundFilter, server::backlog};
use tonic::Status;

use super::{
    Scorer,
    paging::{self, Token},
};
use crate::{
    filter::Filter,
    replica::{Replica, pieces},
    state::{Fold, Slot, Tables},
};

/// Rounds looked at before the fold and other requests get their turn.
const SCAN: u32 = 8_192;

pub struct Listing {
    period: Filter,
    filter: RoundFilter,
    state: Option<pb::RoundState>,
    pub names: Arc<Directory>,
}

/// The rounds that are looked at, which must hold every match.
enum Index {
    Sent(u64),
    Received(u64),
    Pending,
    All,
}

impl Listing {
    pub async fn new(request: &pb::ListRoundsRequest, replica: &Replica) -> Result<Self, Status> {
        let state = pb::RoundState::try_from(request.state)
            .map_err(|_| field::invalid("state", format_args!("{} is not a RoundState", request.state)))?;
        let coins = replica.feed.coins().await?;
        Ok(Self {
            period: Filter { include_tracked: true, ..Filter::new(&coins, "", request.start_time, request.end_time)? },
            filter: RoundFilter::of_list(request, &coins)?,
            state: (state != pb::RoundState::Unspecified).then_some(state),
            names: replica.names.now(),
        })
    }

    /// How much of a round is asked for. `None` if it is not in the list.
    pub fn share(&self, tables: &Tables, pages: &Pages, slot: &Slot) -> Option<u128> {
        let fits = self.period.test(&tables.legend)(&slot.round)
            && self.state.is_none_or(|state| view::state(slot.round.answer) == state);
        if fits { tables.share(slot, &self.filter, pages) } else { None }
    }

    fn index(&self) -> Index {
        let only = |wallets: &HashSet<u64>| wallets.iter().next().copied().filter(|_| wallets.len() == 1);
        let by_state = if self.state == Some(pb::RoundState::Pending) { Index::Pending } else { Index::All };
        only(&self.filter.senders)
            .map(Index::Sent)
            .or(only(&self.filter.recipients).map(Index::Received))
            .unwrap_or(by_state)
    }

    /// The next round that could match: the newest, or the one older than the round given.
    fn older(&self, fold: &Fold, than: Option<(u32, &Slot)>) -> Option<u32> {
        let wallets = &fold.tables.wallets;
        match (self.index(), than) {
            (Index::Sent(one), None) => wallets.get(fold.wallet(one)?)?.sent.round(),
            (Index::Sent(_), Some((_, slot))) => slot.previous.round(),
            (Index::Received(one), None) => wallets.get(fold.wallet(one)?)?.received.round(),
            (Index::Received(one), Some((_, slot))) => wallets.payee(slot, fold.wallet(one)?)?.previous.round(),
            (Index::Pending, _) => fold.pending_before(than.map(|(_, slot)| slot)),
            (Index::All, _) => than.map_or(fold.tables.rounds.len(), |(number, _)| number).checked_sub(1),
        }
    }

    /// Whether [`Self::older`] can go on from this round.
    fn can_resume_at(&self, fold: &Fold, slot: &Slot) -> bool {
        match self.index() {
            Index::Sent(one) => fold.wallet(one) == Some(slot.round.wallet),
            Index::Received(one) => {
                fold.wallet(one).is_some_and(|wallet| fold.tables.wallets.payee(slot, wallet).is_some())
            }
            Index::Pending | Index::All => true,
        }
    }

    /// Adds matches from `next` on until there are `wanted`, and says where to go on.
    fn scan(&self, fold: &Fold, pages: &Pages, mut next: u32, wanted: usize, found: &mut Vec<Slot>) -> Option<u32> {
        for _ in 0..SCAN {
            let slot = fold.tables.rounds.get(next)?;
            found.extend(self.share(&fold.tables, pages, slot).map(|_| *slot));
            next = self.older(fold, Some((next, slot))).filter(|_| found.len() < wanted)?;
        }
        Some(next)
    }

    /// The first matches in this order, from the round `start` on. It looks at every round.
    fn sorted(&self, tables: &Tables, pages: &Pages, order: pb::Order, start: Option<u32>, wanted: usize) -> Vec<Slot> {
        let units: Vec<f64> = tables.coins.iter().map(|coin| coin.unit() as f64).collect();
        // The greatest comes first. Floats from zero up sort as their bits do.
        let rank = |slot: &Slot, share: u128| {
            let share = narrow(share) as f64;
            let size = match order {
                pb::Order::Dollars => {
                    slot.usd_value().map_or(0.0, |all| 1.0 + all * (share / slot.amount.max(1) as f64))
                }
                pb::Order::Amount => units.get(slot.round.coin as usize).map_or(0.0, |unit| share / unit),
                pb::Order::Oldest | pb::Order::Unspecified => f64::from(u32::MAX - slot.number),
            };
            Reverse((size.to_bits(), slot.number))
        };
        let start = start.and_then(|number| tables.rounds.get(number));
        let start = start.map(|slot| rank(slot, tables.share(slot, &self.filter, pages).unwrap_or(slot.amount.into())));
        let mut best = BinaryHeap::with_capacity(wanted + 1);
        for slot in tables.rounds.iter() {
            // No share is more than the whole, which spares most rounds the filters.
            if best.len() < wanted || best.peek().is_some_and(|last| rank(slot, slot.amount.into()) < *last) {
                best.extend(
                    self.share(tables, pages, slot).map(|share| rank(slot, share)).filter(|rank| Some(*rank) >= start),
                );
                if best.len() > wanted {
                    best.pop();
                }
            }
        }
        best.into_sorted_vec()
            .into_iter()
            .filter_map(|Reverse((_, number))| tables.rounds.get(number).copied())
            .collect()
    }
}

impl Scorer {
    pub async fn rounds(&self, request: pb::ListRoundsRequest) -> Result<pb::ListRoundsResponse, Status> {
        let listing = Arc::new(Listing::new(&request, &self.replica).await?);
        let order = pb::Order::try_from(request.order)
            .map_err(|_| field::invalid("order", format_args!("{} is not an Order", request.order)))?;
        let size = paging::size(request.page_size)?;
        let resumed = Token::check(&request.page_token, &self.replica, |fold, number| {
            fold.tables.rounds.get(number).filter(|slot| listing.can_resume_at(fold, slot)).map(Slot::mark)
        });
        let resumed = resumed.await?;
        // The cursor is read first, so a subscriber may hear again of a change in the page, but misses none.
        let start = |fold: &Fold| (fold.tables.position, resumed.or_else(|| listing.older(fold, None)));
        let (cursor, mut next) = self.replica.read(start).await?;
        let mut found = Vec::new();
        if order != pb::Order::Unspecified {
            let listing = listing.clone();
            (next, found) =
                (None, self.aside(move |tables, pages| listing.sorted(tables, pages, order, resumed, size + 1)).await?);
        }
        while let Some(from) = next {
            next = self
                .replica
                .read(|fold| listing.scan(fold, &self.replica.feed.book().pages, from, size + 1, &mut found))
                .await?;
            if next.is_some() {
                tokio::task::yield_now().await;
            }
        }
        let slots = &found[..size.min(found.len())];
        let is_large = pieces(slots).nth(1).is_some();
        let _turn = if is_large { Some((self.large_pages.lock().await, backlog::room().await)) } else { None };
        let rounds = self.replica.show(slots, &listing.names, Some(&listing.filter)).await?;
        let next_page =
            found.get(rounds.len()).map(|slot| Token { number: slot.number, mark: slot.mark() }.to_string());
        Ok(pb::ListRoundsResponse {
            rounds,
            next_page_token: next_page.unwrap_or_default(),
            cursor: cursor.to_string(),
            chain: Some(self.chain()),
            warning: listing.filter.warning(&listing.names),
        })
    }
}
