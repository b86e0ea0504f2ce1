//! What RIMBA reads from Sui: addresses, coins, amounts, transfers, and the checkpoints that carry them.

mod address;
pub mod amount;
mod coin;
mod input;
mod prices;
mod reading;
mod swap;
pub mod transfer;

pub use address::Address;
pub use coin::{Coin, CoinType, Coins, Symbol};
pub use input::{BotAction, Checkpoint, Gap, History, Input, Request, Tip};
pub use prices::{Prices, Quote};
pub use reading::{BalanceChange, Effects, Gas, Reading};
pub use swap::Swap;
pub use transfer::{Sighting, Transfer};
