//! What each wallet has done: its transfers of the last two hours, and the history of its sightings.
//!
//! Nothing here depends on a question or an outcome, so one history serves every learner.

mod book;
mod directory;
mod flood;
pub(crate) mod habit;
mod history;
mod owners;
pub mod recent;
mod routine;
pub(crate) mod table;
pub(crate) mod timeline;

pub use book::{Book, Pages, Roles};
pub use directory::{Directory, Owner};
pub use flood::Floods;
pub use history::WalletHistory;
pub use owners::{Movement, Owners, Party, narrow};
pub use recent::{RecentTransfers, RecentView};
pub use routine::Routine;
