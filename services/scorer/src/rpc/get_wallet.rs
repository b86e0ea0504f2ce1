//! `GetWallet`. It reads only the wallet's own rounds.

use std::{cmp::Reverse, collections::BTreeMap};

use foldhash::HashMap;
use rimba_api::v1 as pb;
use rimba_core::{Millis, chain::Address, rounds::Answer};
use rimba_runtime::api::{field, view};
use tonic::Status;

use super::{Scorer, sum::Sum};
use crate::state::{Slot, Tables};

const COUNTERPARTIES: usize = 10;
const OPEN_ROUNDS: usize = 20;

struct Counterparty<'a> {
    /// A round that they share, which has the address.
    slot: &'a Slot,
    sent_to: u32,
    received_from: u32,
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
        let address: Address = field::check("address", field::required("address", &request.address)?.parse())?;
        let known = self.replica.read(|fold| fold.wallet(address.fingerprint())).await?;
        let (names, now) = (self.replica.names.now(), self.now()?);
        let Profile { mut response, open, shared } = match known {
            Some(wallet) => self.aside(move |tables| profile(tables, wallet, now)).await?,
            None => Profile::default(),
        };
        let (wallets, slots): (Vec<u64>, Vec<Slot>) = shared.into_iter().unzip();
        let rounds = self.replica.fetch(&slots).await?;
        for ((party, wallet), round) in response.counterparties.iter_mut().zip(wallets).zip(rounds) {
            let transfer = &round.call.sighting.transfer;
            let address =
                transfer.recipients.iter().find(|one| one.fingerprint() == wallet).unwrap_or(&transfer.sender);
            ((party.name, party.kind), party.address) = (names.name_and_kind(address), address.to_hex());
        }
        (response.name, response.kind) = names.name_and_kind(&address);
        response.moved_again.get_or_insert_default();
        let open_rounds = self.replica.show(&open, &names).await?;
        Ok(pb::GetWalletResponse { address: address.to_hex(), open_rounds, chain: Some(self.chain()), ..response })
    }
}

fn profile(tables: &Tables, wallet: u32, now: Millis) -> Profile {
    let mut coins: BTreeMap<u32, (Sum, Sum)> = BTreeMap::new();
    let mut others: HashMap<u32, Counterparty<'_>> = HashMap::default();
    let (mut waits, mut graded, mut open, mut times) = (Vec::new(), 0, Vec::new(), None);
    let mut sighted_at =
        |time: Millis| times = times.or(Some((time, time))).map(|(first, last)| (time.min(first), time.max(last)));
    for slot in tables.sent(wallet).filter(|slot| !slot.round.tracked) {
        sighted_at(slot.round.time);
        coins.entry(slot.round.coin).or_default().0.add(slot, slot.amount);
        for payee in tables.wallets.payees(slot) {
            others.entry(payee.wallet).or_insert(Counterparty { slot, sent_to: 0, received_from: 0 }).sent_to += 1;
        }
        match slot.round.answer {
            None => open.push(*slot),
            Some(Answer::Void) => {}
            Some(answer) => {
                graded += 1;
                waits.extend((answer == Answer::Yes).then_some(slot.wait));
            }
        }
    }
    for slot in tables.received(wallet) {
        sighted_at(slot.round.time);
        let share = tables.wallets.payee(slot, wallet).map_or(0, |payee| payee.amount);
        coins.entry(slot.round.coin).or_default().1.add(slot, share);
        others.entry(slot.round.wallet).or_insert(Counterparty { slot, sent_to: 0, received_from: 0 }).received_from +=
            1;
    }
    let mut others: Vec<_> = others.into_iter().collect();
    others.sort_unstable_by_key(|(number, other)| (Reverse(other.sent_to + other.received_from), *number));
    others.truncate(COUNTERPARTIES);
    let counts = |(_, other): &(u32, Counterparty<'_>)| pb::Counterparty {
        sightings_sent_to: other.sent_to,
        sightings_received_from: other.received_from,
        ..Default::default()
    };
    let in_coin = |(coin, (sent, received)): (&u32, &(Sum, Sum))| {
        let coin = tables.coins.get(*coin as usize)?;
        Some(pb::WalletCoin {
            coin_type: coin.coin_type.to_string(),
            symbol: coin.symbol.to_string(),
            decimals: coin.decimals.into(),
            sent: Some(sent.show(coin)),
            received: Some(received.show(coin)),
        })
    };
    let response = pb::GetWalletResponse {
        sightings_sent: coins.values().map(|(sent, _)| sent.sightings).sum(),
        sightings_received: coins.values().map(|(_, received)| received.sightings).sum(),
        first_sighting_time: times.map(|(first, _)| view::timestamp(first)),
        last_sighting_time: times.map(|(_, last)| view::timestamp(last)),
        coins: coins.iter().filter_map(in_coin).collect(),
        moved_again: Some(pb::Tally { yes: waits.len() as u32, total: graded }),
        median_time_to_move: median(waits).map(|wait| std::time::Duration::from_millis(wait).into()),
        counterparties: others.iter().map(counts).collect(),
        open_round_count: open.len() as u32,
        routine: Tables::is_routine(tables.sent(wallet), now),
        ..Default::default()
    };
    open.truncate(OPEN_ROUNDS);
    let shared = others.iter().map(|(number, other)| (tables.wallets.fingerprint(*number), *other.slot)).collect();
    Profile { response, open, shared }
}

fn median(mut waits: Vec<u32>) -> Option<u64> {
    waits.sort_unstable();
    Some(waits.get(waits.len() / 2)?.midpoint(waits[(waits.len() - 1) / 2]).into())
}
