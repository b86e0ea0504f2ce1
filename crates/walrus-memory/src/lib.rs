//! A client for the Walrus Memory relayer.
