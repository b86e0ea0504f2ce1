use rand::{Rng, SeedableRng, seq::IndexedRandom};

use super::*;
use crate::chain::{Coins, transfer::sighted};

const SUI: &str = "0x2::sui::SUI";
const USDC: &str = "0xdba34672e30cb065b1f93e3ab55318768fd6fef66c15942c9f7cb846e2f900e7::usdc::USDC";

/// As on Sui, a change of zero has no row.
fn signed_by_1(rows: &[(u8, &str, i128)]) -> Effects {
    let changes: Vec<_> = rows
        .iter()
        .filter(|row| row.2 != 0)
        .map(|(owner, coin, amount)| BalanceChange {
            owner: Address([*owner; 32]),
            coin_type: coin.parse().unwrap(),
            amount: *amount,
        })
        .collect();
    Effects { digest: "digest".into(), signer: Address([1; 32]), changes, gas: None }
}

fn from_signer(rows: &[(u8, &str, i128)]) -> Vec<Transfer> {
    Reading::Payer.transfers(&signed_by_1(rows))
}

fn sighted_symbol(rows: &[(u8, &str, i128)]) -> Option<String> {
    sighted(&from_signer(rows), &Coins::default()).map(|(_, coin)| coin.symbol.to_string())
}

#[test]
fn a_transfer_exactly_at_the_threshold_is_a_sighting() {
    assert_eq!(sighted_symbol(&[(1, SUI, -282_912_000_000), (2, SUI, 282_910_000_000)]).as_deref(), Some("SUI"));
    assert_eq!(sighted_symbol(&[(1, SUI, -282_912_000_000), (2, SUI, 282_909_999_999)]), None);
}

#[test]
fn a_gasless_usdc_transfer_is_a_sighting() {
    assert_eq!(sighted_symbol(&[(1, USDC, -70_000_000), (2, USDC, 70_000_000)]).as_deref(), Some("USDC"));
}

#[test]
fn the_larger_multiple_of_its_threshold_is_the_one_sighting() {
    let rows = [(1, SUI, -600_000_000_000), (2, SUI, 600_000_000_000), (1, USDC, -210_000_000), (2, USDC, 210_000_000)];
    assert_eq!(from_signer(&rows).len(), 2);
    assert_eq!(sighted_symbol(&rows).as_deref(), Some("USDC"));
}

#[test]
fn a_look_alike_coin_is_a_move_but_no_sighting() {
    let rows = [(1, "0xbad::usdc::USDC", -(1 << 50)), (2, "0xbad::usdc::USDC", 1 << 50)];
    assert_eq!(from_signer(&rows).len(), 1);
    assert_eq!(sighted_symbol(&rows), None);
}

#[test]
fn the_amount_is_capped_by_the_signers_loss() {
    let found = from_signer(&[(1, SUI, -100), (3, SUI, 400), (2, SUI, 400), (4, SUI, 900)]);
    assert_eq!(found[0].amount, 100);
    assert_eq!(found[0].gains, [900, 400, 400]);
    assert_eq!(found[0].recipients, [4, 2, 3].map(|byte| Address([byte; 32])));
}

#[test]
fn amounts_beyond_i64_and_generic_coins_survive() {
    let big = i128::from(u64::MAX) * 3;
    let found = from_signer(&[
        (1, "0xa::lp::LP<0x2::sui::SUI, 0xb::b::B>", -big),
        (2, "0x0a::lp::LP<0x02::sui::SUI,0xb::b::B>", big),
    ]);
    assert_eq!(found[0].amount, big as u128);
}

#[test]
fn a_payer_or_sponsor_whose_sui_rises_makes_no_transfer() {
    assert_eq!(from_signer(&[(1, SUI, 5), (2, SUI, 3)]), []);
    assert_eq!(from_signer(&[(2, SUI, 3)]), []);
}

#[test]
fn who_pays_the_gas_and_how_much_changes_no_transfer() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut transfers = 0;
    for _ in 0..5_000 {
        let amounts = [0, 1, 2_000_000, 3_000_000, 40_000_000, 500_000_000_000];
        let mut amount = || amounts.choose(&mut random).unwrap() * [1, -1].choose(&mut random).unwrap();
        let mut rows = Vec::new();
        for owner in 1..=3 {
            rows.extend([(owner, SUI, amount()), (owner, USDC, amount())]);
        }
        rows.push((4, SUI, 0));
        let free = Effects { gas: Some(Gas { payer: Address([1; 32]), net: 0 }), ..signed_by_1(&rows) };
        let (net, payer) = (amount(), random.random_range(1..=4));
        rows.iter_mut().filter(|row| (row.0, row.1) == (payer, SUI)).for_each(|row| row.2 -= net);
        let paid = Effects { gas: Some(Gas { payer: Address([payer; 32]), net }), ..signed_by_1(&rows) };
        assert_eq!(Reading::Payer.transfers(&paid), Reading::Payer.transfers(&free), "{paid:?}");
        transfers += Reading::Payer.transfers(&free).len();
    }
    assert!(transfers > 2_000, "{transfers}");
}

#[test]
fn a_twentieth_is_a_fee_unless_unknown_gas_could_explain_the_rest() {
    assert_eq!(from_signer(&[(1, USDC, -2_000), (2, USDC, 100)]), []);
    assert_eq!(from_signer(&[(1, USDC, -2_000), (2, USDC, 101)])[0].amount, 101);
    assert_eq!(from_signer(&[(1, SUI, -2_000), (2, SUI, 100)])[0].amount, 100);
}

#[test]
fn the_payer_is_who_lost_most_and_on_a_tie_the_signer() {
    let payer = |lost| {
        let effects = signed_by_1(&[(1, USDC, lost), (2, USDC, -5), (3, USDC, 5)]);
        Reading::Payer.transfers(&Effects { signer: Address([2; 32]), ..effects })[0].sender
    };
    assert_eq!([-6, -5, -4].map(payer), [1, 2, 2].map(|byte| Address([byte; 32])));
}
