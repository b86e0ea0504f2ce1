//! Internal to RIMBA: a stand-in Sui node and a stand-in Walrus Memory relayer.

pub mod node;
pub mod relayer;
