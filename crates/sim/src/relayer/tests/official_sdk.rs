//! The official Python SDK and our client read each other's notes through the stand-in.
//!
//! `RIMBA_TEST_PYTHON` names a Python that has `tests/walrus_sdk/requirements.txt` installed.

use std::ffi::{OsStr, OsString};

use serde_json::{Value, json};
use tokio::process::Command;

use super::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/walrus_sdk/official_sdk.py");
const NOTES: [&str; 3] = [NOTE, "a \"large\" SUI transfer\nat night 🦭", "colossal odd transfer"];

fn python() -> Option<OsString> {
    let python = std::env::var_os("RIMBA_TEST_PYTHON").filter(|path| !path.is_empty());
    if python.is_none() {
        let reason = "set RIMBA_TEST_PYTHON to a Python with tests/walrus_sdk/requirements.txt";
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{reason}");
        eprintln!("skipped: {reason}");
    }
    python
}

/// The SDK goes by the real clock, so this stand-in's is left running.
async fn live_pair() -> (Relayer, Client) {
    let relayer = Relayer::start(Options::unlimited()).await.unwrap();
    let client = builder(&relayer).build().unwrap();
    (relayer, client)
}

async fn sdk(python: &OsStr, relayer: &Relayer, action: &str, texts: &[&str]) -> Value {
    let output = Command::new(python)
        .args([SCRIPT, relayer.url(), NAMESPACE, action])
        .args(texts)
        .env("MEMWAL_DELEGATE_KEY", relayer.delegate_key())
        .env("MEMWAL_ACCOUNT_ID", relayer.account_id())
        .env("no_proxy", "127.0.0.1")
        .env("PYTHONUTF8", "1")
        .kill_on_drop(true)
        .output()
        .await
        .expect("RIMBA_TEST_PYTHON names a program");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[tokio::test]
async fn our_client_recalls_what_the_official_sdk_remembers() {
    let Some(python) = python() else { return };
    let (relayer, client) = live_pair().await;
    let blob_ids = sdk(&python, &relayer, "remember", &NOTES).await;
    for (position, note) in NOTES.into_iter().enumerate() {
        let answer = client.recall(&RecallRequest::new(NAMESPACE, note)).await.unwrap();
        assert_eq!((answer.hits.len(), answer.hits[0].text.as_str()), (3, note));
        assert_eq!(blob_ids[position], answer.hits[0].blob_id);
    }
}

#[tokio::test]
async fn the_official_sdk_recalls_what_our_client_remembers() {
    let Some(python) = python() else { return };
    let (relayer, client) = live_pair().await;
    client.remember(NAMESPACE, NOTES[0], Some("one")).await.unwrap();
    client.remember_bulk(NAMESPACE, &NOTES[1..], Some("rest")).await.unwrap();
    assert_eq!(sdk(&python, &relayer, "recall", &NOTES).await, json!(NOTES));
    assert_eq!((relayer.counts().sessions, relayer.counts().bad_sessions), (1, 0));
}
