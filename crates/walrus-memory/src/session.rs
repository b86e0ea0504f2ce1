//! The SEAL session: a short-lived key, certified by the delegate, with which the relayer decrypts.

use std::sync::{Mutex, PoisonError};

use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::{DateTime, TimeDelta, Utc};
use reqwest::header::HeaderValue;
use serde::Serialize;
use sui_crypto::{SuiSigner, ed25519::Ed25519PrivateKey};
use sui_sdk_types::PersonalMessage;

use crate::Credentials;

const LIFETIME_MINUTES: u32 = 5;
/// The relayer refuses a session from 290 s; the rest is for a recall in flight.
const REUSE: TimeDelta = TimeDelta::seconds(270);
/// Key servers may refuse a session dated in their future.
const BACKDATE: TimeDelta = TimeDelta::seconds(5);

/// The session in use, shared by a client's clones.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<Option<(DateTime<Utc>, HeaderValue)>>);

impl Sessions {
    /// Age is by the wall clock, which unlike a monotonic one runs on while the machine sleeps.
    pub fn current(&self, credentials: &Credentials, package_id: &str, now: DateTime<Utc>) -> HeaderValue {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((created, header)) = &*slot
            && (TimeDelta::zero()..REUSE).contains(&(now - *created))
        {
            return header.clone();
        }
        let created = now - BACKDATE;
        let header = header(credentials, package_id, rand::random(), created);
        *slot = Some((created, header.clone()));
        header
    }

    /// Forgets `refused`, unless a concurrent call has replaced it already.
    pub fn discard(&self, refused: &HeaderValue) {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|(_, header)| header == refused);
    }
}

/// Fields in the official SDK's order.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Exported<'a> {
    address: String,
    package_id: &'a str,
    mvr_name: Option<&'a str>,
    creation_time_ms: i64,
    ttl_min: u32,
    personal_message_signature: String,
    session_key: String,
}

pub(crate) fn header(
    credentials: &Credentials,
    package_id: &str,
    seed: [u8; 32],
    created: DateTime<Utc>,
) -> HeaderValue {
    let session_key = Ed25519PrivateKey::new(seed);
    let message = format!(
        "Accessing keys of package {package_id} for {LIFETIME_MINUTES} mins from {} UTC, \
         session key {}",
        created.format("%Y-%m-%d %H:%M:%S"),
        STANDARD.encode(session_key.public_key().inner()),
    );
    let signature = credentials
        .key
        .sign_personal_message(&PersonalMessage(message.as_bytes().into()))
        .expect("Ed25519 signs any message");
    let exported = Exported {
        address: credentials.key.public_key().derive_address().to_string(),
        package_id,
        mvr_name: None,
        creation_time_ms: created.timestamp_millis(),
        ttl_min: LIFETIME_MINUTES,
        personal_message_signature: signature.to_base64(),
        session_key: session_key.to_suiprivkey().expect("33 bytes fit in Bech32"),
    };
    let json = serde_json::to_vec(&exported).expect("strings and integers serialise");
    let mut header = HeaderValue::try_from(STANDARD.encode(json)).expect("base64 is ASCII");
    header.set_sensitive(true);
    header
}
