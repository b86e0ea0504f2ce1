//! Internal to RIMBA: the Sui client.
