//! Internal to RIMBA: a stand-in Sui node and a stand-in Walrus Memory relayer.

pub mod relayer;
