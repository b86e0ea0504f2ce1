//! `rimba watch` and a stand-in for the chats. tests/alerts covers crashes and signatures.

use std::sync::Arc;

use axum::{Json, Router, http::StatusCode};
use parking_lot::Mutex;
use rimba_core::SECOND;
use serde_json::Value;

use crate::harness::*;

/// Gives these statuses in turn, and then 200. Returns its URL and the bodies that it gets.
async fn receiver(statuses: &[u16]) -> (String, Arc<Mutex<Vec<Value>>>) {
    let (bodies, statuses) = (Arc::new(Mutex::new(Vec::new())), statuses.to_vec());
    let kept = bodies.clone();
    let answer = async move |Json(body): Json<Value>| {
        let status = statuses.get(kept.lock().len()).copied().unwrap_or(200);
        kept.lock().push(body);
        (StatusCode::from_u16(status).unwrap(), [("retry-after", "1"), ("location", "/elsewhere")])
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hooks/s3cret", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (url, bodies)
}

#[tokio::test]
async fn a_chat_gets_plain_text_once_for_each_cooldown_and_the_url_is_never_shown() {
    let (mut chain, names) = (Script::simulated().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&names, format!("address,name,kind\n{},<!channel> @everyone *x*,exchange", wallet(255))).unwrap();
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_NAMES_FILE", names.path().to_str().unwrap())).await;
    let ids = [chain.sight(1), chain.sight(1), chain.add(600 * SECOND, &[(1, LARGE)]).remove(0)];
    let watch = |url: &str| {
        rimba(&["watch", "--server", &server.grpc, "--after", "0", "--calls-only", "--cooldown", "10m", "--count", "2"])
            .env("RIMBA_WEBHOOK_URL", url)
    };
    for (format, field, name) in [
        ("slack", "text", "&lt;!channel&gt; @\u{200b}everyone *x*"),
        ("discord", "content", "\\<!channel\\> @\u{200b}everyone \\*x\\*"),
        ("telegram", "text", "<!channel> @\u{200b}everyone *x*"),
    ] {
        let (url, bodies) = receiver(&[429]).await;
        let ran = watch(&url).args(&["--format", format, "--chat-id", "-5"]).run().await;
        assert!(ran.code == 0 && ran.err.contains("again in 1.0s") && !ran.err.contains("s3cret"), "{}", ran.err);
        let texts: Vec<String> = bodies.lock().iter().map(|body| body[field].as_str().unwrap().into()).collect();
        assert!(texts.len() == 3 && texts[1].ends_with(&ids[0]) && texts[2].ends_with(&ids[2]), "{texts:?}");
        assert!(
            [name, "500 SUI", "Chance of a move: ", "replayed"].iter().all(|part| texts[1].contains(part)),
            "{}",
            texts[1]
        );
    }
    for (status, cause) in [(404, "would not help"), (307, "no redirect is followed")] {
        let (url, bodies) = receiver(&[status]).await;
        let ran = watch(&url).run().await;
        ran.fails(1, cause);
        assert!(bodies.lock().len() == 1 && !ran.err.contains("s3cret"));
    }
}
