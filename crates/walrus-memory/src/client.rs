//! The client's handle. Its calls are in the modules named for them.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::sync::OnceCell;

use crate::{Credentials, Deployment, Error, session::Sessions};

/// A client for one account on one relayer. Clones are cheap, and share connections and the session.
///
/// The first signed call checks the relayer's version and reads its configuration; if that fails,
/// the next call does it again. Each method sends at most one signed request.
#[derive(Clone)]
pub struct Client {
    pub(crate) shared: Arc<Shared>,
    pub(crate) timeout: Duration,
}

pub(crate) struct Shared {
    /// Without a trailing slash.
    pub url: String,
    pub http: reqwest::Client,
    pub credentials: Credentials,
    pub max_answer_bytes: usize,
    pub clock: Box<dyn Fn() -> SystemTime + Send + Sync>,
    pub deployment: OnceCell<Deployment>,
    pub sessions: Sessions,
}

impl Client {
    /// A client with the default settings. It does not use the network until the first call.
    pub fn new(url: &str, credentials: Credentials) -> Result<Self, Error> {
        Self::builder(url, credentials).build()
    }

    /// A clone with another timeout, such as a short one for recall.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        let shared = Arc::clone(&self.shared);
        Self { shared, timeout }
    }

    /// The relayer's URL, without a trailing slash.
    pub fn url(&self) -> &str {
        &self.shared.url
    }

    /// The credentials that sign the requests.
    pub fn credentials(&self) -> &Credentials {
        &self.shared.credentials
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("url", &self.url())
            .field("credentials", self.credentials())
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
