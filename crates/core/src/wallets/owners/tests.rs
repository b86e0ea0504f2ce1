use std::sync::Arc;

use super::{Movement::*, *};
use crate::{
    MINUTE,
    chain::{Address, CoinType},
    wallets::{Book, Owner, Roles},
};

const HUB: u8 = 200;

fn wallet(number: u8) -> Address {
    Address([number; 32])
}

struct Chain {
    book: Book,
    time: Millis,
    rounds: u64,
}

impl Chain {
    fn named(names: &[(u8, &str, &str)]) -> Self {
        let mut directory = Directory::default();
        directory.extend(names.iter().map(|(number, name, kind)| (wallet(*number), Owner::new(name, kind))));
        Self { book: Book::new(Arc::new(directory)), time: 1_800_000_000_000, rounds: 0 }
    }

    fn split(&mut self, from: u8, gains: &[(u8, u128)], teaches: bool) -> Roles {
        let transfer = Transfer {
            digest: String::new(),
            sender: wallet(from),
            coin_type: CoinType::from_canonical(CoinType::SUI),
            amount: gains.iter().map(|(_, gain)| gain).sum(),
            recipients: gains.iter().map(|(to, _)| wallet(*to)).collect(),
            gains: gains.iter().map(|(_, gain)| *gain).collect(),
        };
        (self.time, self.rounds) = (self.time + MINUTE, self.rounds + 1);
        let foreseen = self.book.foresee(&transfer, self.time);
        self.book.add(self.rounds, &transfer, self.time, !teaches);
        assert_eq!(self.book.pages.roles_of_entry(self.rounds), foreseen);
        foreseen
    }

    fn pay(&mut self, from: u8, to: u8, amount: u128) -> Movement {
        self.split(from, &[(to, amount)], true).movement().unwrap()
    }

    fn hub_of(&self, number: u8) -> Option<u8> {
        self.book.hub_of(&wallet(number), self.time).map(|hub| hub.0[0])
    }
}

#[test]
fn a_hub_takes_ten_different_senders_within_a_week_and_no_flood() {
    let mut chain = Chain::named(&[]);
    (1..=9).chain(1..=9).for_each(|sender| assert_eq!(chain.pay(sender, HUB, 100), Other));
    chain.split(10, &[(HUB, 100)], false);
    chain.split(10, &[(99, 100), (HUB, 99)], true);
    assert_eq!([chain.pay(10, HUB, 100), chain.pay(11, HUB, 100), chain.pay(HUB, 1, 5)], [Other, Deposit, Withdrawal]);
    chain.time += 7 * DAY;
    assert_eq!(chain.hub_of(HUB), None);
}

#[test]
fn money_enters_an_owner_once_at_the_first_sighting_that_shows_it() {
    let mut chain = Chain::named(&[(HUB, "Reef", "exchange"), (201, "reef", "exchange"), (202, "Lagoon", "exchange")]);
    assert_eq!(chain.pay(1, 2, 1_000), Other);
    let first = chain.split(2, &[(HUB, 985)], true);
    assert_eq!((first.movement(), first.source, first.payer), (Some(Deposit), Some((wallet(1), None)), None));
    assert_eq!([chain.pay(1, 2, 500), chain.pay(2, 201, 1_000), chain.pay(2, HUB, 700)], [Deposit, Sweep, Deposit]);
    assert_eq!([chain.pay(202, 2, 300), chain.pay(2, HUB, 601)], [Deposit, Deposit]);
    assert_eq!([chain.pay(HUB, 2, 50), chain.pay(2, HUB, 50)], [Internal, Sweep]);
    assert_eq!([chain.pay(HUB, 201, 9), chain.pay(HUB, 202, 9)], [Internal, BetweenHubs]);
    let mixed = chain.split(HUB, &[(3, 9), (201, 8), (202, 7)], true).payees;
    assert!(mixed.iter().map(|(_, movement)| *movement).eq([Withdrawal, Internal, BetweenHubs]));

    assert_eq!(chain.hub_of(2), Some(HUB));
    chain.pay(2, 202, 10);
    chain.pay(2, HUB, 10);
    assert_eq!(chain.hub_of(2), None);
}

#[test]
fn passing_on_is_within_two_percent_of_one_receipt_or_of_all_since_the_last_payment() {
    for (amount, source) in
        [(980, Some(1)), (979, None), (1_020, Some(1)), (400, Some(2)), (1_400, Some(2)), (700, None)]
    {
        let mut chain = Chain::named(&[]);
        for (from, to, amount) in [(3, 9, 700), (9, 8, 5), (1, 9, 1_000), (2, 9, 400)] {
            chain.pay(from, to, amount);
        }
        assert_eq!(chain.split(9, &[(8, amount)], true).source.map(|(source, _)| source.0[0]), source, "{amount}");
    }
}

#[test]
fn a_floods_money_enters_an_owner_once() {
    let mut chain = Chain::named(&[(HUB, "Reef", "exchange")]);
    chain.pay(1, 2, 100);
    chain.pay(2, HUB, 100);
    let flood = |chain: &mut Chain, from, to| chain.split(from, &[(to, 500)], false).movement().unwrap();
    assert_eq!([flood(&mut chain, 1, 2), chain.pay(2, HUB, 500)], [Deposit, Sweep]);
    assert_eq!([chain.pay(1, 2, 500), flood(&mut chain, 2, HUB), chain.pay(2, HUB, 500)], [Deposit, Sweep, Deposit]);
    // Money that goes back and forth is no deposit each time.
    assert_eq!([flood(&mut chain, 2, 1), flood(&mut chain, 1, 2)], [Other, Other]);
}

#[test]
fn a_listed_name_beats_an_inference() {
    let mut chain = Chain::named(&[(HUB, "Reef", "exchange"), (2, "Desk", "fund"), (3, "Desk", "fund")]);
    chain.pay(1, 2, 100);
    assert_eq!([chain.pay(2, HUB, 100), chain.pay(1, 2, 100), chain.pay(2, 3, 100)], [Deposit, Other, Internal]);
}

#[test]
fn full_tables_stay_within_the_stated_memory() {
    let Owners { mut senders, mut spending, mut funds } = Owners::default();
    let bytes = senders.fill().bytes() + spending.fill().bytes() + funds.fill().bytes();
    assert!((16_000_000..=19_000_000).contains(&bytes), "{bytes}");
}
