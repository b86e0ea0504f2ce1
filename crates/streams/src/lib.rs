//! Internal to RIMBA: append-only streams on Redis or an embedded store.
