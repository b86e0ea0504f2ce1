//! `ListRounds`: one sender's rounds, one recipient's and the pending ones have an index, and other filters scan.

use std::sync::Arc;

use foldhash::HashSet;
use rimba_api::v1 as pb;
use rimba_core::wallets::Directory;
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

    pub fn passes(&self, tables: &Tables, slot: &Slot) -> bool {
        self.period.test(&tables.legend)(&slot.round)
            && self.state.is_none_or(|state| view::state(slot.round.answer) == state)
            && tables.passes(slot, &self.filter, &self.names)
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
    fn scan(&self, fold: &Fold, mut next: u32, wanted: usize, found: &mut Vec<(u32, Slot)>) -> Option<u32> {
        for _ in 0..SCAN {
            let slot = fold.tables.rounds.get(next)?;
            found.extend(self.passes(&fold.tables, slot).then_some((next, *slot)));
            next = self.older(fold, Some((next, slot))).filter(|_| found.len() < wanted)?;
        }
        Some(next)
    }
}

impl Scorer {
    pub async fn rounds(&self, request: pb::ListRoundsRequest) -> Result<pb::ListRoundsResponse, Status> {
        let listing = Listing::new(&request, &self.replica).await?;
        let size = paging::size(request.page_size)?;
        let resumed = Token::check(&request.page_token, &self.replica, |fold, number| {
            fold.tables.rounds.get(number).filter(|slot| listing.can_resume_at(fold, slot)).map(Slot::mark)
        });
        let resumed = resumed.await?;
        // The cursor is read first, so a subscriber may hear again of a change in the page, but misses none.
        let start = |fold: &Fold| (fold.tables.position, resumed.or_else(|| listing.older(fold, None)));
        let (cursor, mut next) = self.replica.read(start).await?;
        let mut found = Vec::new();
        while let Some(from) = next {
            next = self.replica.read(|fold| listing.scan(fold, from, size + 1, &mut found)).await?;
            if next.is_some() {
                tokio::task::yield_now().await;
            }
        }
        let slots: Vec<Slot> = found.iter().take(size).map(|(_, slot)| *slot).collect();
        let is_large = pieces(&slots).nth(1).is_some();
        let _turn = if is_large { Some((self.large_pages.lock().await, backlog::room().await)) } else { None };
        let rounds = self.replica.show(&slots, &listing.names).await?;
        let next_page =
            found.get(rounds.len()).map(|(number, slot)| Token { number: *number, mark: slot.mark() }.to_string());
        Ok(pb::ListRoundsResponse {
            rounds,
            next_page_token: next_page.unwrap_or_default(),
            cursor: cursor.to_string(),
            chain: Some(self.chain()),
        })
    }
}
