//! `GetWallet`. For an address it reads only that wallet's rounds, and for a name all of them.

use foldhash::HashMap;
use rimba_api::v1 as pb;
use rimba_core::{
    Millis,
    chain::Address,
    rounds::Answer,
    wallets::{Owner, Pages, narrow},
};
use rimba_runtime::api::{field, filter::Paid, view};
use tonic::Status;

use super::{Scorer, sum::Sum};
use crate::state::{Slot, Tables};

const COUNTERPARTIES: usize = 10;
const OPEN_ROUNDS: usize = 20;

/// What was sent and what was received, by coin.
type Sums = Vec<(u32, [Sum; 2])>;
const SENT: usize = 0;
const RECEIVED: usize = 1;

/// A profile as it is added up.
#[derive(Default)]
struct Tally<'a> {
    coins: Sums,
    /// Each with a round that has its address.
    others: HashMap<u32, (Option<&'a Slot>, Sums)>,
    times: Option<(Millis, Millis)>,
    waits: Vec<u32>,
    graded: u32,
    open: Vec<Slot>,
}

/// A profile, and the rounds that must be fetched to complete it.
#[derive(Default)]
struct Profile {
    response: pb::GetWalletResponse,
    open: Vec<Slot>,
    /// For each counterparty, its fingerprint and a round that has its address.
    shared: Vec<(u64, Slot)>,
}

impl Scorer {
    pub async fn wallet(&self, request: pb::GetWalletRequest) -> Result<pb::GetWalletResponse, Status> {
        let (text, names, now) = (field::required("address", &request.address)?, self.replica.names.now(), self.now()?);
        let party = |address: &Address| view::party(address, self.replica.feed.book().hub_of(address, now), &names);
        let wanted = Owner::new(text, "");
        let (who, Profile { mut response, open, shared }) = match (names.find(&wanted), text.parse::<Address>()) {
            (Some(owner), _) => {
                let who = pb::Party { name: owner.name.clone(), kind: owner.kind.clone(), ..Default::default() };
                (who, self.aside(move |tables, pages| of_owner(tables, pages, &wanted)).await?)
            }
            (None, Ok(address)) => match self.replica.read(|fold| fold.wallet(address.fingerprint())).await? {
                Some(wallet) => {
                    (party(&address), self.aside(move |tables, pages| of_wallet(tables, pages, wallet, now)).await?)
                }
                None => (party(&address), Profile::default()),
            },
            (None, Err(cause)) => {
                let doubt = names
                    .doubt(&wanted)
                    .filter(|_| !text.starts_with("0x"))
                    .map(|doubt| format!(". As a name: {doubt}"));
                return Err(field::invalid("address", format_args!("{cause}{}", doubt.unwrap_or_default())));
            }
        };
        for (other, (wallet, slot)) in response.counterparties.iter_mut().zip(shared) {
            for round in self.replica.fetch(&[slot]).await? {
                let transfer = &round.call.sighting.transfer;
                let pb::Party { address, name, kind, role, hub, .. } = party(
                    transfer.recipients.iter().find(|one| one.fingerprint() == wallet).unwrap_or(&transfer.sender),
                );
                *other = pb::Counterparty { address, name, kind, role, hub, ..std::mem::take(other) };
            }
        }
        response.moved_again.get_or_insert_default();
        let (open_rounds, pb::Party { address, name, kind, role, hub, .. }) =
            (self.replica.show(&open, &names, None).await?, who);
        Ok(pb::GetWalletResponse { address, name, kind, role, hub, open_rounds, chain: Some(self.chain()), ..response })
    }
}

fn of_wallet(tables: &Tables, pages: &Pages, wallet: u32, now: Millis) -> Profile {
    let mut tally = Tally::default();
    for slot in tables.sent(wallet).filter(|slot| !slot.round.tracked) {
        tally.sent(slot, tables.payees(slot, pages), true);
    }
    for slot in tables.received(wallet) {
        tally.received(slot, tables.payees(slot, pages).filter(|(payee, _)| *payee == wallet));
    }
    let mut profile = tally.finish(tables);
    profile.response.routine = Tables::is_routine(tables.sent(wallet), now);
    profile
}

/// Its deposits and withdrawals, as flows count them.
fn of_owner(tables: &Tables, pages: &Pages, owner: &Owner) -> Profile {
    let mut tally = Tally::default();
    for slot in tables.rounds.iter().rev().filter(|slot| !slot.round.tracked) {
        let (payer, payees) =
            (tables.payer(slot, pages), || tables.payees(slot, pages).filter(|(_, paid)| !paid.movement.is_plumbing()));
        if !payer.is_deposit_address() && pages.names.is_owned(payer, owner) && payees().next().is_some() {
            tally.sent(slot, payees(), payees().count() == slot.payees.count() as usize);
        }
        tally.received(slot, payees().filter(|(_, paid)| pages.names.is_owned(paid.payee, owner)));
    }
    tally.finish(tables)
}

impl<'a> Tally<'a> {
    fn sent(&mut self, slot: &'a Slot, payees: impl Iterator<Item = (u32, Paid)>, is_whole: bool) {
        let paid = payees
            .map(|(payee, paid)| self.deal(slot, payee, SENT, paid.share.map_or(0, narrow)))
            .fold(0, u64::saturating_add);
        self.count(slot, SENT, if is_whole { slot.amount } else { paid });
        match slot.round.answer {
            None => self.open.push(*slot),
            Some(Answer::Void) => {}
            Some(answer) => {
                self.graded += 1;
                self.waits.extend((answer == Answer::Yes).then_some(slot.wait));
            }
        }
    }

    fn received(&mut self, slot: &'a Slot, payees: impl Iterator<Item = (u32, Paid)>) {
        if let Some(share) = payees.map(|(_, paid)| paid.share.map_or(0, narrow)).reduce(u64::saturating_add) {
            self.deal(slot, slot.round.wallet, RECEIVED, share);
            self.count(slot, RECEIVED, share);
        }
    }

    fn count(&mut self, slot: &Slot, side: usize, share: u64) {
        let (first, last) = self.times.unwrap_or((Millis::MAX, Millis::MIN));
        self.times = Some((first.min(slot.round.time), last.max(slot.round.time)));
        in_coin_of(&mut self.coins, slot)[side].add(slot, share.min(slot.amount));
    }

    /// Returns the share.
    fn deal(&mut self, slot: &'a Slot, other: u32, side: usize, share: u64) -> u64 {
        let (shared, sums) = self.others.entry(other).or_default();
        shared.get_or_insert(slot);
        in_coin_of(sums, slot)[side].add(slot, share.min(slot.amount));
        share
    }

    /// About the dollars in these sums. An unpriced transfer goes by its coin's price in the others, or else by $1.
    fn weight(&self, sums: &Sums, tables: &Tables) -> f64 {
        let in_coin = |(coin, sides): &(u32, [Sum; 2])| {
            let price = self
                .coins
                .iter()
                .find(|(known, _)| known == coin)
                .and_then(|(_, all)| all[SENT].price().or(all[RECEIVED].price()));
            let price = price.or_else(|| Some(1.0 / tables.coins.get(*coin as usize)?.unit() as f64));
            (sides[SENT].amount + sides[RECEIVED].amount) as f64 * price.unwrap_or(0.0)
        };
        sums.iter().map(in_coin).sum()
    }

    fn finish(mut self, tables: &Tables) -> Profile {
        let mut ranked: Vec<(f64, u32)> =
            self.others.iter().map(|(other, (_, sums))| (self.weight(sums, tables), *other)).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let others = ranked.iter().take(COUNTERPARTIES).filter_map(|(_, other)| {
            let (slot, sums) = self.others.get(other)?;
            let [sightings_sent_to, sightings_received_from] = sightings(sums);
            let shown = pb::Counterparty {
                sightings_sent_to,
                sightings_received_from,
                coins: by_coin(sums, tables),
                ..Default::default()
            };
            Some((shown, (tables.wallets.fingerprint(*other), *(*slot)?)))
        });
        let ((counterparties, shared), [sightings_sent, sightings_received]) = (others.unzip(), sightings(&self.coins));
        let response = pb::GetWalletResponse {
            sightings_sent,
            sightings_received,
            first_sighting_time: self.times.map(|(first, _)| view::timestamp(first)),
            last_sighting_time: self.times.map(|(_, last)| view::timestamp(last)),
            coins: by_coin(&self.coins, tables),
            moved_again: Some(pb::Tally { yes: self.waits.len() as u32, total: self.graded }),
            median_time_to_move: median(self.waits).map(|wait| std::time::Duration::from_millis(wait).into()),
            counterparties,
            open_round_count: self.open.len() as u32,
            ..Default::default()
        };
        self.open.truncate(OPEN_ROUNDS);
        Profile { response, open: self.open, shared }
    }
}

/// A list and not a map, since a hub has very many counterparties and each has few coins.
fn in_coin_of<'a>(sums: &'a mut Sums, slot: &Slot) -> &'a mut [Sum; 2] {
    let place = sums.binary_search_by_key(&slot.round.coin, |(coin, _)| *coin).unwrap_or_else(|place| {
        sums.reserve_exact(1);
        sums.insert(place, (slot.round.coin, Default::default()));
        place
    });
    &mut sums[place].1
}

fn sightings(sums: &Sums) -> [u32; 2] {
    [SENT, RECEIVED].map(|side| sums.iter().map(|(_, sides)| sides[side].sightings).sum())
}

fn by_coin(sums: &Sums, tables: &Tables) -> Vec<pb::WalletCoin> {
    let in_coin = |(coin, [sent, received]): &(u32, [Sum; 2])| {
        let coin = tables.coins.get(*coin as usize)?;
        Some(pb::WalletCoin {
            coin_type: coin.coin_type.to_string(),
            symbol: coin.symbol.to_string(),
            decimals: coin.decimals.into(),
            sent: Some(sent.show(coin)),
            received: Some(received.show(coin)),
        })
    };
    sums.iter().filter_map(in_coin).collect()
}

fn median(mut waits: Vec<u32>) -> Option<u64> {
    waits.sort_unstable();
    Some(waits.get(waits.len() / 2)?.midpoint(waits[(waits.len() - 1) / 2]).into())
}
