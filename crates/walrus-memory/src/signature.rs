//! The headers that authenticate one request.

use sha2::{Digest, Sha256};
use sui_crypto::Signer;
use sui_sdk_types::Ed25519Signature;

use crate::Credentials;

/// What a signature covers, beside the account id.
pub(crate) struct Signable<'a> {
    pub unix_seconds: i64,
    pub method: &'a str,
    /// With its query, exactly as sent.
    pub path: &'a str,
    pub body: &'a [u8],
    pub nonce: &'a str,
}

impl Signable<'_> {
    pub fn headers(&self, credentials: &Credentials) -> [(&'static str, String); 5] {
        let Self { unix_seconds, method, path, body, nonce } = *self;
        let digest = const_hex::encode(Sha256::digest(body));
        let account = credentials.account_id();
        let message = format!("{unix_seconds}.{method}.{path}.{digest}.{nonce}.{account}");
        let signature: Ed25519Signature = credentials.key.sign(message.as_bytes());
        [
            ("x-public-key", credentials.public_key().to_owned()),
            ("x-signature", const_hex::encode(signature.inner())),
            ("x-timestamp", unix_seconds.to_string()),
            ("x-nonce", nonce.to_owned()),
            ("x-account-id", account.to_owned()),
        ]
    }
}
