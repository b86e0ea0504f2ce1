//! Whether the process should get requests, and if not, what is behind.

use std::{collections::BTreeMap, time::Duration};

use tokio::sync::watch;
use tonic::Status;

/// How long a request that comes too early waits, so that a client need not race a start.
const PATIENCE: Duration = Duration::from_secs(5);

/// For each part that is not ready, the reason.
pub type Reasons = BTreeMap<&'static str, String>;

#[derive(Clone, Default)]
pub struct Readiness(watch::Sender<Reasons>);

impl Readiness {
    /// A gate through which one part of the process says whether it is ready. It starts closed.
    pub fn gate(&self, name: &'static str) -> Gate {
        let gate = Gate { name, reasons: self.0.clone() };
        gate.close("starting");
        gate
    }

    pub fn watch(&self) -> watch::Receiver<Reasons> {
        self.0.subscribe()
    }
}

#[derive(Clone)]
pub struct Gate {
    name: &'static str,
    reasons: watch::Sender<Reasons>,
}

impl Gate {
    pub fn open(&self) {
        self.reasons.send_if_modified(|reasons| reasons.remove(self.name).is_some());
    }

    /// The reason names what is behind, such as `reading rimba:rounds, at entry 5 of 90`.
    pub fn close(&self, reason: impl Into<String>) {
        self.reasons.send_modify(|reasons| drop(reasons.insert(self.name, reason.into())));
    }

    pub fn is_open(&self) -> bool {
        !self.reasons.borrow().contains_key(self.name)
    }

    /// Lets a request through, or refuses it with UNAVAILABLE after a short wait.
    pub async fn pass(&self) -> Result<(), Status> {
        if !self.is_open() {
            let mut reasons = self.reasons.subscribe();
            _ = Box::pin(tokio::time::timeout(PATIENCE, reasons.wait_for(|reasons| !reasons.contains_key(self.name))))
                .await;
        }
        let reasons = self.reasons.borrow();
        reasons
            .get(self.name)
            .map_or(Ok(()), |reason| Err(Status::unavailable(format!("the {} is not ready: {reason}", self.name))))
    }
}
