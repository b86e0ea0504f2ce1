//! Internal to RIMBA: the service that scores rounds and serves the reef page.
