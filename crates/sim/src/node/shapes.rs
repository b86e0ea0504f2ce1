//! Transactions that look like transfers and are none, or the other way round.

use rimba_core::chain::{Address, CoinType};

use super::Block;

const SUI: &str = CoinType::SUI;
const USDC: &str = CoinType::USDC;
const DOLLAR: i128 = 1_000_000;
const GAS: i64 = 2_000_000;
const REBATE: i64 = -3_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The wallet swaps 20,000 USDC for SUI, and the front end takes 100 USDC.
    SwapWithFee,
    /// The wallet puts 20,000 USDC into a bridge, and the front end takes 100 USDC.
    BridgeWithFee,
    /// The wallet pays 500 SUI, and its sponsor nets a rebate.
    SponsoredPayment,
    /// The wallet stakes 500 SUI, and its sponsor nets a rebate.
    SponsoredStake,
    /// The wallet pays only gas, while a contract pays someone 500 SUI.
    Keeper,
    /// A spender signs, and 1,000,000 USDC goes from the wallet to someone.
    Allowance,
    /// The wallet signs a gasless transaction that nets to zero.
    GaslessNothing,
}

impl Block {
    /// `other` is who gets any money, and `helper` is the sponsor or the spender.
    pub fn shape(self, shape: Shape, wallet: Address, other: Address, helper: Address) -> Self {
        let (sold, fee, sui) = ((wallet, USDC, -20_000 * DOLLAR), (other, USDC, 100 * DOLLAR), 500_000_000_000);
        match shape {
            Shape::SwapWithFee => self.changes(wallet, &[sold, fee, (wallet, SUI, 33 * sui)]).with_gas(wallet, GAS),
            Shape::BridgeWithFee => self.changes(wallet, &[sold, fee]).with_gas(wallet, GAS),
            Shape::SponsoredPayment => {
                self.changes(wallet, &[(wallet, SUI, -sui), (other, SUI, sui)]).with_gas(helper, REBATE)
            }
            Shape::SponsoredStake => self.changes(wallet, &[(wallet, SUI, -sui)]).with_gas(helper, REBATE),
            Shape::Keeper => self.changes(wallet, &[(other, SUI, sui)]).with_gas(wallet, GAS),
            Shape::Allowance => {
                let million = 1_000_000 * DOLLAR;
                self.changes(helper, &[(wallet, USDC, -million), (other, USDC, million)]).with_gas(helper, GAS)
            }
            Shape::GaslessNothing => self.changes(wallet, &[]).with_gas(wallet, 0),
        }
    }
}
