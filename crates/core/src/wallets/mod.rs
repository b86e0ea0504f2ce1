//! What each wallet has done: its transfers of the last two hours, and the history of its sightings.
//!
//! Nothing here depends on a question or an outcome, so one history serves every learner.

mod directory;
mod flood;
pub(crate) mod habit;
mod history;
pub mod recent;
mod routine;
pub(crate) mod table;

pub use directory::{Directory, Owner};
pub use flood::Floods;
pub use history::WalletHistory;
pub use recent::{RecentTransfers, RecentView};
pub use routine::Routine;
