//! Transfers, read from a transaction's net balance changes, and the large ones: sightings.

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    chain::{Address, Coin, CoinType, Coins},
};

/// One owner's net change in one coin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BalanceChange {
    pub owner: Address,
    pub coin_type: CoinType,
    pub amount: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    /// The transaction's digest. Empty for a transfer that a bot only described.
    pub digest: String,
    pub sender: Address,
    pub coin_type: CoinType,
    /// Base units.
    pub amount: u128,
    /// Largest gain first; ties go by address.
    pub recipients: Vec<Address>,
    /// Each recipient's own gain. Empty for a described transfer, and in the oldest ledgers.
    pub gains: Vec<u128>,
}

impl Transfer {
    /// Whether `recorded` is a record of this transfer, by this release or by one that kept no gains.
    pub fn is_recorded_as(&self, recorded: &Self) -> bool {
        self == recorded || Self { gains: Vec::new(), ..self.clone() } == *recorded
    }

    /// What each recipient got, where that is known. A lone recipient got at least the whole amount.
    pub fn shares(&self) -> impl Iterator<Item = (&Address, Option<u128>)> + Clone {
        let whole = (self.recipients.len() == 1).then_some(self.amount);
        self.recipients
            .iter()
            .enumerate()
            .map(move |(position, recipient)| (recipient, self.gains.get(position).copied().or(whole)))
    }
}

/// A transfer that a call is about, with its place on the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub transfer: Transfer,
    pub coin: Coin,
    pub checkpoint: u64,
    pub time: Millis,
}

/// The transfers of a successful transaction, by coin type: in each coin that the signer lost and
/// others gained, the smaller of that loss and their total gain.
///
/// `refund` is the MIST that the signer got back beyond its gas, from freeing storage. It hides that
/// much of the signer's loss, so it is added back.
pub fn transfers(digest: &str, sender: Address, changes: &[BalanceChange], refund: u128) -> Vec<Transfer> {
    if sender == Address::ZERO {
        return Vec::new();
    }
    let losses = changes.iter().filter(|change| change.owner == sender && change.amount < 0);
    let mut found: Vec<Transfer> = losses
        .filter_map(|loss| {
            let mut gains: Vec<&BalanceChange> = changes
                .iter()
                .filter(|change| change.amount > 0 && change.owner != sender && change.coin_type == loss.coin_type)
                .collect();
            gains.sort_by_key(|gain| (std::cmp::Reverse(gain.amount), gain.owner));
            let gained = gains.iter().map(|gain| gain.amount.unsigned_abs()).reduce(u128::saturating_add)?;
            Some(Transfer {
                digest: digest.to_owned(),
                sender,
                coin_type: loss.coin_type.clone(),
                amount: gained.min(loss.amount.unsigned_abs().saturating_add(if loss.coin_type.is_sui() {
                    refund
                } else {
                    0
                })),
                recipients: gains.iter().map(|gain| gain.owner).collect(),
                gains: gains.iter().map(|gain| gain.amount.unsigned_abs()).collect(),
            })
        })
        .collect();
    found.sort_by(|a, b| a.coin_type.cmp(&b.coin_type));
    found
}

/// Which of one transaction's transfers is its sighting: of those at or above their threshold,
/// the largest multiple of it, and the first on a tie.
pub fn sighted<'a>(transfers: &[Transfer], coins: &'a Coins) -> Option<(usize, &'a Coin)> {
    let large = transfers.iter().enumerate().filter_map(|(position, transfer)| {
        let coin = coins.get(&transfer.coin_type).filter(|coin| transfer.amount >= coin.threshold)?;
        Some((position, coin, coin.multiple(transfer.amount)))
    });
    large.rev().max_by(|a, b| a.2.total_cmp(&b.2)).map(|(position, coin, _)| (position, coin))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUI: &str = "0x2::sui::SUI";
    const USDC: &str = "0xdba34672e30cb065b1f93e3ab55318768fd6fef66c15942c9f7cb846e2f900e7::usdc::USDC";

    fn from_signer(rows: &[(u8, &str, i128)]) -> Vec<Transfer> {
        let changes: Vec<_> = rows
            .iter()
            .map(|(owner, coin, amount)| BalanceChange {
                owner: Address([*owner; 32]),
                coin_type: coin.parse().unwrap(),
                amount: *amount,
            })
            .collect();
        transfers("digest", Address([1; 32]), &changes, 0)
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
        let rows =
            [(1, SUI, -600_000_000_000), (2, SUI, 600_000_000_000), (1, USDC, -210_000_000), (2, USDC, 210_000_000)];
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
}
