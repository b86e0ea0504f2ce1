//! Swaps, read from a transaction's net balance changes. They are where prices come from.

use super::reading::FEE_PARTS;
use crate::chain::{Coins, Effects};

/// Fees and rounding make up too much of a swap under this many dollars, or this many MIST.
const DUST: f64 = 5.0;
const DUST_IN_SUI: f64 = 2e9;

/// A trade of a watched coin against one with a fixed price, or against SUI.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Swap {
    /// The fingerprints of the coin's type and of the signer.
    pub coin: u64,
    pub signer: u64,
    /// Dollars for one base unit, or MIST if `in_sui`.
    pub price: f64,
    pub in_sui: bool,
}

impl Swap {
    /// The swap of a transaction in which the signer lost one coin and gained another. A pool is no
    /// address, so other addresses gain or lose at most a fee.
    pub fn read(effects: &Effects, coins: &Coins) -> Option<Self> {
        let changes = effects.without_gas();
        let (own, others): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.owner == effects.signer);
        let [one, other] = own[..] else { return None };
        let has_other_party = others.iter().any(|change| {
            own.iter().any(|own| {
                change.coin_type == own.coin_type
                    && change.amount.unsigned_abs() > own.amount.unsigned_abs() / FEE_PARTS
            })
        });
        if has_other_party || (one.amount < 0) == (other.amount < 0) {
            return None;
        }
        [(one, other), (other, one)].into_iter().find_map(|(traded, money)| {
            let (paid, fixed) = (money.amount.unsigned_abs() as f64, coins.fixed_price(&money.coin_type));
            let worth = match fixed {
                Some(price) => Some(price * paid).filter(|dollars| *dollars >= DUST),
                None => Some(paid).filter(|mist| money.coin_type.is_sui() && *mist >= DUST_IN_SUI),
            };
            let needs_price = coins.get(&traded.coin_type).is_some() && coins.fixed_price(&traded.coin_type).is_none();
            Some(Self {
                coin: traded.coin_type.fingerprint(),
                signer: effects.signer.fingerprint(),
                price: worth.filter(|_| needs_price)? / traded.amount.unsigned_abs() as f64,
                in_sui: fixed.is_none(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::{Address, BalanceChange, Coin, CoinType, Gas};

    const SUI: &str = CoinType::SUI;
    const USDC: &str = CoinType::USDC;

    /// Wallet 1 signs, and pays this gas.
    fn effects(rows: &[(u8, &str, i128)], net: i128) -> Effects {
        let change = |(owner, coin, amount): &(u8, &str, i128)| BalanceChange {
            owner: Address([*owner; 32]),
            coin_type: coin.parse().unwrap(),
            amount: *amount,
        };
        let (signer, changes) = (Address([1; 32]), rows.iter().map(change).collect());
        Effects { digest: String::new(), signer, changes, gas: Some(Gas { payer: signer, net }) }
    }

    /// Dollars for a whole SUI.
    fn price(rows: &[(u8, &str, i128)], gas: i128) -> Option<f64> {
        Swap::read(&effects(rows, gas), &Coins::default()).map(|swap| (swap.price * 1e15).round() / 1e6)
    }

    #[test]
    fn a_trade_against_sui_gives_a_price_in_mist() {
        let (mut coins, deep) = (Coins::default(), "0xd::deep::DEEP");
        coins.add(&Coin::new(deep.parse().unwrap(), "DEEP".parse().unwrap(), 6, 1).unwrap());
        let read = |mist: i128| Swap::read(&effects(&[(1, SUI, -mist - 5), (1, deep, 1_000)], 5), &coins);
        assert_eq!(read(4_000_000_000).map(|swap| (swap.price, swap.in_sui)), Some((4e6, true)));
        assert_eq!(read(1_000_000_000), None);
    }

    #[test]
    fn a_purchase_and_a_sale_give_the_price_without_the_gas() {
        assert_eq!(price(&[(1, SUI, 9_900_000_000), (1, USDC, -20_000_000)], 100_000_000), Some(2.0));
        assert_eq!(
            price(&[(1, USDC, 20_000_000), (1, SUI, -10_100_000_000), (2, USDC, 50_000)], 100_000_000),
            Some(2.0)
        );
    }

    #[test]
    fn dust_a_deposit_a_private_trade_and_a_look_alike_are_no_swaps() {
        let ten = 10_000_000_000;
        for rows in [
            &[(1, SUI, ten), (1, USDC, -4_000_000)][..],
            &[(1, SUI, -ten), (1, USDC, -20_000_000)],
            &[(1, SUI, ten), (1, USDC, -20_000_000), (1, "0xa::lp::LP", 5)],
            &[(1, SUI, ten), (1, USDC, -20_000_000), (2, USDC, 20_000_000)],
            &[(1, SUI, ten), (1, "0xbad::usdc::USDC", -20_000_000)],
            &[(1, "0xbad::sui::SUI", ten), (1, USDC, -20_000_000)],
        ] {
            assert_eq!(price(rows, 0), None, "{rows:?}");
        }
        assert_eq!(price(&[(1, SUI, -2_000_000), (1, USDC, 20_000_000)], 2_000_000), None);
    }
}
