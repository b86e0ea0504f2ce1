//! The stand-in's own checks, on requests that a correct client never sends.

use axum::{
    http::{Request, request::Parts},
    response::IntoResponse,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::DateTime;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sui_crypto::{Signer, SuiSigner, ed25519::Ed25519PrivateKey};
use sui_sdk_types::{Ed25519Signature, PersonalMessage};

use crate::relayer::{
    auth::{ACCOUNT_ID, Gate, PACKAGE_ID, delegate_key},
    seal,
};

const NOW: i64 = 1_800_000_000;

fn signed_stats() -> Parts {
    let (key, nonce) = (delegate_key(), uuid::Uuid::new_v4().to_string());
    let hash = const_hex::encode(Sha256::digest("{}"));
    let message = format!("{NOW}.POST./api/stats.{hash}.{nonce}.{ACCOUNT_ID}");
    let signature: Ed25519Signature = key.sign(message.as_bytes());
    let request = Request::post("/api/stats")
        .header("x-public-key", const_hex::encode(key.public_key().inner()))
        .header("x-signature", const_hex::encode(signature.inner()))
        .header("x-timestamp", NOW)
        .header("x-nonce", nonce)
        .header("x-account-id", ACCOUNT_ID);
    request.body(()).unwrap().into_parts().0
}

#[test]
fn altered_and_replayed_requests_are_refused() {
    let mut gate = Gate::default();
    let mut refusal = |request: &Parts, body: &str| {
        let answer = gate.admit(request, body.as_bytes(), NOW).err()?;
        Some(answer.into_response().status().as_u16())
    };
    let request = signed_stats();
    assert_eq!(refusal(&request, "{ }"), Some(401));
    assert_eq!(refusal(&request, "{}"), None);
    assert_eq!(refusal(&request, "{}"), Some(401));

    let mut other_path = signed_stats();
    other_path.uri = "/api/stats?all".parse().unwrap();
    assert_eq!(refusal(&other_path, "{}"), Some(401));

    let mut no_nonce = signed_stats();
    no_nonce.headers.remove("x-nonce");
    assert_eq!(refusal(&no_nonce, "{}"), Some(426));
}

fn session(signer: &Ed25519PrivateKey, package: &str) -> Value {
    let key = Ed25519PrivateKey::new([7; 32]);
    let text = format!(
        "Accessing keys of package {package} for 5 mins from 2027-01-15 08:00:00 UTC, session key {}",
        STANDARD.encode(key.public_key().inner())
    );
    let signature = signer.sign_personal_message(&PersonalMessage(text.as_bytes().into())).unwrap();
    json!({
        "address": delegate_key().public_key().derive_address().to_string(),
        "packageId": package,
        "creationTimeMs": NOW * 1000,
        "ttlMin": 5,
        "personalMessageSignature": signature.to_base64(),
        "sessionKey": key.to_suiprivkey().unwrap(),
    })
}

fn holds(session: &Value, age: i64) -> bool {
    let now = DateTime::from_timestamp(NOW + age, 0).unwrap();
    seal::verify(&STANDARD.encode(session.to_string()), &delegate_key().verifying_key(), now).is_some()
}

#[test]
fn a_session_holds_for_290_seconds() {
    let session = session(&delegate_key(), PACKAGE_ID);
    assert_eq!([-1, 0, 290, 291].map(|age| holds(&session, age)), [false, true, true, false]);
}

#[test]
fn a_foreign_or_altered_session_does_not_hold() {
    let stranger = Ed25519PrivateKey::new([8; 32]);
    assert!(!holds(&session(&stranger, PACKAGE_ID), 1));
    assert!(!holds(&session(&delegate_key(), ACCOUNT_ID), 1));
    for (field, value) in [
        ("address", json!(ACCOUNT_ID)),
        ("ttlMin", json!(30)),
        ("creationTimeMs", json!((NOW + 1) * 1000)),
        ("sessionKey", json!(stranger.to_suiprivkey().unwrap())),
    ] {
        let mut session = session(&delegate_key(), PACKAGE_ID);
        session[field] = value;
        assert!(!holds(&session, 1), "{field}");
    }
}
