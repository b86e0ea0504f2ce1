//! The check that key servers make of a SEAL session before they let the relayer decrypt.

use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use sui_crypto::{
    SuiVerifier,
    ed25519::{Ed25519PrivateKey, Ed25519VerifyingKey},
};
use sui_sdk_types::{PersonalMessage, UserSignature};

use super::auth::PACKAGE_ID;

/// SEAL treats a session as expired this long before its lifetime ends.
const EXPIRY_MARGIN: TimeDelta = TimeDelta::seconds(10);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Session {
    address: String,
    package_id: String,
    creation_time_ms: i64,
    ttl_min: u8,
    personal_message_signature: String,
    session_key: String,
}

/// The session's public key, if the delegate certified it and it is in force.
pub(super) fn verify(header: &str, delegate: &Ed25519VerifyingKey, now: DateTime<Utc>) -> Option<[u8; 32]> {
    let session: Session = serde_json::from_slice(&STANDARD.decode(header).ok()?).ok()?;
    let created = DateTime::from_timestamp_millis(session.creation_time_ms)?;
    let lifetime = TimeDelta::minutes(session.ttl_min.into()) - EXPIRY_MARGIN;
    let in_force = (1..=30).contains(&session.ttl_min) && (TimeDelta::zero()..=lifetime).contains(&(now - created));
    let ours =
        session.package_id == PACKAGE_ID && session.address == delegate.public_key().derive_address().to_string();

    let key = Ed25519PrivateKey::from_suiprivkey(&session.session_key).ok()?;
    let key = key.public_key().into_inner();
    let certificate = format!(
        "Accessing keys of package {} for {} mins from {}, session key {}",
        session.package_id,
        session.ttl_min,
        created.format("%F %T UTC"),
        STANDARD.encode(key),
    );
    let signature = UserSignature::from_base64(&session.personal_message_signature).ok()?;
    let certificate = PersonalMessage(certificate.into_bytes().into());
    delegate.verify_personal_message(&certificate, &signature).ok()?;
    (in_force && ours).then_some(key)
}
