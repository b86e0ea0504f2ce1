//! The client against servers that are older, newer or broken in ways that the stand-in is not.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    http::{StatusCode, Uri},
};
use parking_lot::Mutex;
use walrus_memory::{JobState, Writes};

use super::*;

/// Answers each path as it was last told to, and any other with 404.
#[derive(Clone, Default)]
struct Script(Arc<Mutex<HashMap<&'static str, (u16, String)>>>);

impl Script {
    async fn start() -> (Self, Client) {
        let script = Self::default();
        script.answer("/version", 200, r#"{"apiVersion":"1.4.0"}"#);
        script.answer("/config", 200, r#"{"packageId":"0x2"}"#);
        let answers = script.clone();
        let app = Router::new().fallback(move |uri: Uri| async move {
            let (status, body) = answers.0.lock().get(uri.path()).cloned().unwrap_or((404, String::new()));
            (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], body)
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        let account = format!("0x{}", "1b".repeat(32));
        let credentials = Credentials::new(&"5a".repeat(32), &account).unwrap();
        let client = Client::builder(&url, credentials).max_answer_bytes(4096).build().unwrap();
        (script, client)
    }

    fn answer(&self, path: &'static str, status: u16, body: &str) {
        self.0.lock().insert(path, (status, body.to_owned()));
    }
}

#[tokio::test]
async fn the_version_comes_from_health_when_its_own_route_is_missing() {
    for status in [404, 405] {
        let (script, client) = Script::start().await;
        script.answer("/version", status, "");
        script.answer("/health", 200, r#"{"apiVersion":"1.2.3"}"#);
        assert_eq!(client.deployment().await.unwrap().api_version, "1.2.3");
    }
}

#[tokio::test]
async fn another_major_version_is_refused() {
    let (script, client) = Script::start().await;
    for body in [r#"{"apiVersion":"2.0.0"}"#, r#"{"apiVersion":"10.0.0"}"#, "{}"] {
        script.answer("/version", 200, body);
        let error = recall(&client).await.unwrap_err();
        assert!(matches!(error, Error::Incompatible { .. }) && !error.is_transient());
    }
}

#[tokio::test]
async fn a_failed_handshake_is_made_again_by_the_next_call() {
    let (script, client) = Script::start().await;
    script.answer("/api/recall", 200, r#"{"results":[]}"#);
    script.answer("/config", 502, "<html>Bad gateway</html>");
    assert!(matches!(recall(&client).await, Err(Error::Unavailable { status: 502, .. })));
    script.answer("/config", 200, r#"{"packageId":"0x2 for 30 mins"}"#);
    assert!(matches!(recall(&client).await, Err(Error::BadAnswer { .. })));
    script.answer("/config", 404, "");
    assert!(client.job_status("a").await.is_err());
    script.answer("/config", 200, r#"{"packageId":"0x2"}"#);
    recall(&client).await.unwrap();
}

#[tokio::test]
async fn redirects_are_not_followed() {
    let (script, client) = Script::start().await;
    script.answer("/api/recall", 307, "");
    script.answer("/moved", 200, r#"{"results":[]}"#);
    assert!(matches!(recall(&client).await, Err(Error::Rejected { status: 307, .. })));
}

#[tokio::test]
async fn oversized_and_malformed_answers_are_errors() {
    let (script, client) = Script::start().await;
    let padded = format!(r#"{{"results":[]}}{}"#, " ".repeat(4096));
    for body in [&padded, "{}", "<html>"] {
        script.answer("/api/recall", 200, body);
        assert!(matches!(recall(&client).await, Err(Error::BadAnswer { .. })));
    }
    for body in [r#"{"job_ids":["a"]}"#, r#"{"job_ids":["a","b\n"]}"#] {
        script.answer("/api/remember/bulk", 202, body);
        let outcome = client.remember_bulk(NAMESPACE, &[NOTE; 2], None).await;
        assert!(matches!(outcome, Err(Error::BadAnswer { .. })));
    }
}

#[tokio::test]
async fn the_relayers_own_words_are_labelled_cut_and_cleaned() {
    let (script, client) = Script::start().await;
    script.answer("/api/recall", 500, &format!("oops\n\u{1b}[2J{}", "x".repeat(3000)));
    let shown = recall(&client).await.unwrap_err().to_string();
    assert!(shown.contains("remote message: \"oops"), "{shown}");
    assert!(shown.len() < 400 && !shown.contains(char::is_control));
}

#[tokio::test]
async fn the_wait_comes_from_the_body_when_the_header_is_missing() {
    let (script, client) = Script::start().await;
    script.answer("/api/recall", 429, r#"{"retry_after_seconds":300}"#);
    assert_eq!(recall(&client).await.unwrap_err().retry_after(), Some(seconds(300)));
}

#[tokio::test]
async fn unknown_states_and_fields_and_missing_options_are_tolerated() {
    let (script, client) = Script::start().await;
    let statuses = r#"{"results":[{"job_id":"b","status":"certifying","eta":3}]}"#;
    script.answer("/api/remember/bulk/status", 200, statuses);
    let statuses = client.job_statuses(&["a", "b"]).await.unwrap();
    let [status] = &statuses[..] else { panic!("{statuses:?}") };
    assert_eq!(status.state, JobState::Unknown("certifying".to_owned()));
    assert!(!status.state.is_final());

    script.answer("/health", 200, r#"{"writes":"sluggish"}"#);
    assert_eq!(client.health().await.unwrap().writes, Some(Writes::Unknown));

    script.answer("/api/recall", 200, r#"{"results":[{"blob_id":"b","text":"t","distance":0}]}"#);
    assert_eq!(texts(&recall(&client).await.unwrap()), ["t"]);
}
