//! Internal to RIMBA: the entries of its streams, and how the API shows them.
