//! Internal to RIMBA: the service that makes calls and resolves them.
