//! The client against requests recorded from the official Python SDK.

use std::path::Path;

use chrono::DateTime;
use serde_json::Value;

use crate::{Credentials, session, signature::Signable};

fn vectors() -> Option<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/walrus-vectors.json");
    if !path.exists() {
        let in_ci = std::env::var("CI").is_ok_and(|ci| ci == "true");
        assert!(!in_ci, "{} is missing", path.display());
        eprintln!("skipped: {} is missing", path.display());
        return None;
    }
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn credentials(vectors: &Value, spelling: &str) -> Credentials {
    let inputs = &vectors["inputs"];
    Credentials::new(text(&inputs[spelling]), text(&inputs["account_id"])).unwrap()
}

#[test]
fn all_13_signatures_match_with_either_key_spelling() {
    let Some(vectors) = vectors() else { return };
    let requests = vectors["requests"].as_array().unwrap();
    assert_eq!(requests.len(), 13);
    for spelling in ["delegate_seed_hex", "delegate_suiprivkey"] {
        for request in requests {
            let recorded = &request["headers"];
            let signable = Signable {
                unix_seconds: text(&recorded["x-timestamp"]).parse().unwrap(),
                method: text(&request["method"]),
                path: text(&request["path"]),
                body: text(&request["body"]).as_bytes(),
                nonce: text(&recorded["x-nonce"]),
            };
            for (name, value) in signable.headers(&credentials(&vectors, spelling)) {
                assert_eq!(value, text(&recorded[name]), "{name} of {}", request["name"]);
            }
        }
    }
}

#[test]
fn the_seal_header_matches_and_is_hidden_from_debug() {
    let Some(vectors) = vectors() else { return };
    let recorded = &vectors["seal_session"];
    let seed = const_hex::decode(text(&recorded["session_seed_hex"])).unwrap();
    let header = session::header(
        &credentials(&vectors, "delegate_suiprivkey"),
        text(&vectors["inputs"]["package_id"]),
        seed.try_into().unwrap(),
        DateTime::from_timestamp_millis(recorded["creation_time_ms"].as_i64().unwrap()).unwrap(),
    );
    assert_eq!(header.to_str().unwrap(), text(&recorded["header"]));
    assert_eq!(format!("{header:?}"), "Sensitive");
}
