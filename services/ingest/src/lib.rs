//! Internal to RIMBA: the service that turns Sui checkpoints into the sightings stream.
