//! What the access rules need to know of a method.

use std::time::Duration;

#[derive(Clone, Copy)]
pub(crate) struct About {
    /// The gRPC method's name, which labels metrics and spans on both ports.
    pub name: &'static str,
    /// Its route on the HTTP port.
    pub path: &'static str,
    /// How much longer than `access.deadline` it may take.
    pub wait: Duration,
}

impl About {
    /// The method that a request on either port is for.
    pub fn find(methods: &[Self], path: &str) -> Self {
        let last = path.rsplit('/').next().unwrap_or_default();
        let found = methods.iter().find(|method| method.name == last || method.path == path);
        found.copied().unwrap_or(Self { name: "other", path: "", wait: Duration::ZERO })
    }
}
