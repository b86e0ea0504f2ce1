//! `ListRounds`: a wallet's rounds and the pending ones have an index, and other filters scan.

use rimba_api::v1 as pb;
use rimba_core::chain::{Address, Coins};
use rimba_ledger::{field, view};
use tonic::Status;

use super::{
    Scorer,
    paging::{self, Token},
};
use crate::{
    filter::Filter,
    state::{Fold, Slot},
};

/// Rounds looked at before the fold and other requests get their turn.
pub const SCAN: u32 = 8_192;

pub struct Listing {
    filter: Filter,
    sender: Option<Address>,
    state: Option<pb::RoundState>,
}

impl Listing {
    pub fn new(request: &pb::ListRoundsRequest, coins: &Coins) -> Result<Self, Status> {
        let state = pb::RoundState::try_from(request.state)
            .map_err(|_| field::invalid("state", format_args!("{} is not a RoundState", request.state)))?;
        Ok(Self {
            filter: Filter {
                include_tracked: request.include_tracked,
                ..Filter::new(coins, &request.coin_type, request.start_time, request.end_time)?
            },
            sender: field::optional("sender", &request.sender, str::parse)?,
            state: (state != pb::RoundState::Unspecified).then_some(state),
        })
    }

    pub fn test(&self, fold: &Fold) -> impl Fn(&Slot) -> bool + use<> {
        let (test, state) = (self.filter.test(&fold.tables.names), self.state);
        let wallet = self.sender.map(|sender| fold.wallet(&sender));
        move |Slot { round, .. }| {
            test(round)
                && wallet.is_none_or(|wallet| wallet == Some(round.wallet))
                && state.is_none_or(|state| view::state(round.answer) == state)
        }
    }

    /// The next round that could match: the newest, or the one older than the round given.
    fn older(&self, fold: &Fold, than: Option<(u32, &Slot)>) -> Option<u32> {
        match (self.sender, self.state, than) {
            (Some(sender), _, None) => fold.newest_round_of(fold.wallet(&sender)?),
            (Some(_), _, Some((_, slot))) => slot.previous,
            (None, Some(pb::RoundState::Pending), _) => fold.pending_before(than.map(|(_, slot)| slot)),
            (None, ..) => than.map_or(fold.tables.rounds.len(), |(number, _)| number).checked_sub(1),
        }
    }

    /// Adds matches from `next` on until there are `wanted`, and says where to go on.
    fn scan(&self, fold: &Fold, mut next: u32, wanted: usize, found: &mut Vec<(u32, Slot)>) -> Option<u32> {
        let test = self.test(fold);
        for _ in 0..SCAN {
            let slot = fold.tables.rounds.get(next)?;
            found.extend(test(slot).then_some((next, *slot)));
            next = self.older(fold, Some((next, slot))).filter(|_| found.len() < wanted)?;
        }
        Some(next)
    }
}

fn mark(slot: &Slot) -> u64 {
    u128::from_le_bytes(slot.id) as u64
}

impl Scorer {
    pub async fn rounds(&self, request: pb::ListRoundsRequest) -> Result<pb::ListRoundsResponse, Status> {
        let listing = Listing::new(&request, &self.coins)?;
        let size = paging::size(request.page_size)?;
        let resumed = Token::check(&request.page_token, &self.replica, |fold, number| {
            let is_senders =
                |slot: &&Slot| listing.sender.is_none_or(|one| fold.wallet(&one) == Some(slot.round.wallet));
            fold.tables.rounds.get(number).filter(is_senders).map(mark)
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
        let next_page = found.get(size).map(|(number, slot)| Token { number: *number, mark: mark(slot) }.to_string());
        let slots: Vec<Slot> = found.into_iter().take(size).map(|(_, slot)| slot).collect();
        Ok(pb::ListRoundsResponse {
            rounds: self.replica.fetch(&slots).await?.iter().map(view::round).collect(),
            next_page_token: next_page.unwrap_or_default(),
            cursor: cursor.to_string(),
            chain: Some(self.chain()),
        })
    }
}
