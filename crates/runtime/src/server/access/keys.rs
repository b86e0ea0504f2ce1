//! Names the caller and holds it to its rate.

use std::collections::BTreeMap;

use axum::extract::Request;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tonic::Status;

use super::{Caller, caller::KeyRequests};
use crate::config::{AccessConfig, secrets::Secret};

pub(super) struct Keys {
    /// Hashed, so that comparing takes the same time whatever a guess's length.
    named: Vec<([u8; 32], Caller)>,
    anonymous: Option<Caller>,
}

impl Keys {
    pub(super) fn new(keys: &[(String, Secret)], config: &AccessConfig, asked: &KeyRequests) -> Self {
        let mut callers = BTreeMap::new();
        let mut caller = |name: &String| {
            callers.entry(name.clone()).or_insert_with(|| Caller::new(Some(name.clone()), config, asked)).clone()
        };
        Self {
            named: keys.iter().map(|(name, key)| (Sha256::digest(key.expose()).into(), caller(name))).collect(),
            anonymous: config.anonymous.then(|| Caller::new(None, config, asked)),
        }
    }

    /// A `trusted` port is on loopback, with no keys set.
    pub(super) fn admit(&self, request: &Request, trusted: bool) -> Result<Caller, Status> {
        let caller = if trusted { Caller::LOCAL } else { self.identify(request)? };
        caller.spend_request().map(|()| caller)
    }

    fn identify(&self, request: &Request) -> Result<Caller, Status> {
        let Some(header) = request.headers().get(http::header::AUTHORIZATION) else {
            return self
                .anonymous
                .clone()
                .ok_or_else(|| Status::unauthenticated("a key is needed: send `authorization: Bearer KEY`"));
        };
        let (scheme, key) = header.to_str().ok().and_then(|value| value.split_once(' ')).unwrap_or_default();
        let offered: [u8; 32] = Sha256::digest(key.trim()).into();
        let found = self
            .named
            .iter()
            .fold(None, |found, (hash, caller)| if hash.ct_eq(&offered).into() { Some(caller) } else { found });
        let found = found.filter(|_| scheme.eq_ignore_ascii_case("bearer"));
        found.cloned().ok_or_else(|| {
            Status::unauthenticated("the key is not one of this server's: send `authorization: Bearer KEY`")
        })
    }
}
