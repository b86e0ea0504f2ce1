//! The one account, and the check of a request's signature, timestamp and nonce.

use std::collections::HashMap;

use axum::http::{StatusCode, request::Parts};
use sha2::{Digest, Sha256};
use sui_crypto::{
    Verifier,
    ed25519::{Ed25519PrivateKey, Ed25519VerifyingKey},
};
use sui_sdk_types::Ed25519Signature;
use uuid::Uuid;

use super::answer::{Answer, Handled};

pub(super) const ACCOUNT_ID: &str = "0x00000000000000000000000000000000000000000000000000000000000051a1";
pub(super) const OWNER: &str = "0x00000000000000000000000000000000000000000000000000000000000051a2";
pub(super) const PACKAGE_ID: &str = "0x00000000000000000000000000000000000000000000000000000000000051a3";

const MAX_DRIFT_SECONDS: u64 = 300;
const NONCE_SECONDS: i64 = 900;

pub(super) fn delegate_key() -> Ed25519PrivateKey {
    Ed25519PrivateKey::new(Sha256::digest("the stand-in relayer's throwaway key").into())
}

pub(super) fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}

pub(super) struct Gate {
    pub delegate: Ed25519VerifyingKey,
    /// With the second at which each was accepted.
    nonces: HashMap<Uuid, i64>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { delegate: delegate_key().verifying_key(), nonces: HashMap::new() }
    }
}

impl Gate {
    pub fn admit(&mut self, request: &Parts, body: &[u8], now: i64) -> Handled<()> {
        let refused = || Answer::bare(StatusCode::UNAUTHORIZED);
        let field = |name| header(request, name).ok_or_else(refused);
        let public_key = const_hex::decode(field("x-public-key")?).map_err(|_| refused())?;
        let signature = const_hex::decode_to_array(field("x-signature")?).map_err(|_| refused())?;
        let timestamp = field("x-timestamp")?;
        let account = field("x-account-id")?;
        let nonce = header(request, "x-nonce").ok_or(Answer::bare(StatusCode::UPGRADE_REQUIRED))?;

        let sent_at: i64 = timestamp.parse().map_err(|_| refused())?;
        if sent_at.abs_diff(now) > MAX_DRIFT_SECONDS {
            return Err(refused().header("x-auth-error", "ERR_TIMESTAMP_OUT_OF_BOUNDS"));
        }

        let path = request.uri.path_and_query().ok_or_else(refused)?.as_str();
        let body_hash = const_hex::encode(Sha256::digest(body));
        let message = [timestamp, request.method.as_str(), path, &body_hash, nonce, account].join(".");
        let genuine = public_key == self.delegate.public_key().inner()
            && account == ACCOUNT_ID
            && self.delegate.verify(message.as_bytes(), &Ed25519Signature::new(signature)).is_ok();
        if genuine && nonce.parse().is_ok_and(|nonce| self.is_first_use(nonce, now)) { Ok(()) } else { Err(refused()) }
    }

    fn is_first_use(&mut self, nonce: Uuid, now: i64) -> bool {
        let first = self.nonces.get(&nonce).is_none_or(|seen| now - *seen > NONCE_SECONDS);
        if first {
            self.nonces.insert(nonce, now);
        }
        first
    }
}
