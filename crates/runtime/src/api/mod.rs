//! What the services' APIs share: reading requests, filtering rounds and showing them.

pub mod field;
pub mod filter;
pub mod view;
