//! Swaps, read from a transaction's net balance changes. They are where prices come from.

use crate::chain::{Address, BalanceChange, Coins};

/// In dollars. Fees and rounding make up too much of a smaller swap.
const DUST: f64 = 5.0;
/// A pool is no address, so a swap pays other addresses at most a fee: one part in this many.
const FEE_PARTS: u128 = 20;

/// A trade of a watched coin against one with a fixed price.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Swap {
    /// The fingerprints of the coin's type and of the signer.
    pub coin: u64,
    pub signer: u64,
    /// Dollars for one base unit.
    pub price: f64,
}

impl Swap {
    /// The swap of a successful transaction in which the signer lost one coin, gained another, and
    /// nothing else changed hands. `gas` is the MIST that the signer paid for it, less its rebate.
    pub fn read(signer: Address, changes: &[BalanceChange], gas: i128, coins: &Coins) -> Option<Self> {
        let mut own = changes.iter().filter(|change| change.owner == signer).filter_map(|change| {
            let amount = change.amount.saturating_add(if change.coin_type.is_sui() { gas } else { 0 });
            (amount != 0).then_some((&change.coin_type, amount))
        });
        let (one, other) = own.next().zip(own.next()).filter(|_| own.next().is_none())?;
        let (fixed, traded) = if coins.fixed_price(one.0).is_some() { (one, other) } else { (other, one) };
        let dollars = coins.fixed_price(fixed.0)? * fixed.1.unsigned_abs() as f64;
        let has_other_party = changes.iter().filter(|change| change.owner != signer).any(|change| {
            [one, other].iter().any(|(coin_type, amount)| {
                change.coin_type == **coin_type && change.amount.unsigned_abs() > amount.unsigned_abs() / FEE_PARTS
            })
        });
        let needs_price = coins.get(traded.0).is_some() && coins.fixed_price(traded.0).is_none();
        (needs_price && (one.1 < 0) != (other.1 < 0) && dollars >= DUST && !has_other_party).then(|| Self {
            coin: traded.0.fingerprint(),
            signer: signer.fingerprint(),
            price: dollars / traded.1.unsigned_abs() as f64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::CoinType;

    const SUI: &str = CoinType::SUI;
    const USDC: &str = CoinType::USDC;

    /// Dollars for a whole SUI, if wallet 1 signed and paid this gas.
    fn price(rows: &[(u8, &str, i128)], gas: i128) -> Option<f64> {
        let change = |(owner, coin, amount): &(u8, &str, i128)| BalanceChange {
            owner: Address([*owner; 32]),
            coin_type: coin.parse().unwrap(),
            amount: *amount,
        };
        let changes: Vec<_> = rows.iter().map(change).collect();
        Swap::read(Address([1; 32]), &changes, gas, &Coins::default()).map(|swap| (swap.price * 1e15).round() / 1e6)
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
