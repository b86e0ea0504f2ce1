//! Internal to RIMBA: configuration, telemetry, access and serving.
