//! Internal to RIMBA: its rules, with no I/O and no clock.
