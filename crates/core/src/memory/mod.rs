//! The memory: sightings are sorted into species, outcomes become notes about each species, and the
//! notes nearest to a new sighting vote on whether its sender moves again.

mod note;
mod notebook;
mod outbox;
mod species;
mod vote;
pub mod writer;

pub use note::{Note, NoteId, Tally, Topic};
pub use notebook::Notebook;
pub use outbox::Outbox;
pub use species::{Past, Point, Species};
pub use vote::{Abstention, Citation, Metric, Neighbours, Vote, VoteRule};
pub use writer::{Writer, WriterRule};
