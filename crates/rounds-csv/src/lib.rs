//! Internal to RIMBA: reads and writes the rounds CSV.
