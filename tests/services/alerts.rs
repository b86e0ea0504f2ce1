//! `rimba watch` and a stand-in for the chats. tests/alerts covers crashes and signatures.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{StatusCode, Uri},
};
use parking_lot::Mutex;
use rimba_core::{
    SECOND,
    chain::{Address, CoinType, Transfer},
};
use serde_json::Value;

use crate::harness::*;

/// Gives these answers in turn, and then 200. Returns its URL, and the bodies that it gets, each with its `query`.
async fn receiver(answers: &[(u16, &'static str)]) -> (String, Arc<Mutex<Vec<Value>>>) {
    let (bodies, answers) = (Arc::new(Mutex::new(Vec::new())), answers.to_vec());
    let kept = bodies.clone();
    let answer = async move |uri: Uri, Json(mut body): Json<Value>| {
        let (status, said) = answers.get(kept.lock().len()).copied().unwrap_or((200, ""));
        body["query"] = uri.query().into();
        kept.lock().push(body);
        (StatusCode::from_u16(status).unwrap(), [("retry-after", "1"), ("location", "/elsewhere")], said)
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
        let (url, bodies) = receiver(&[(429, "")]).await;
        let ran = watch(&url).args(&["--format", format, "--chat-id", "-5"]).run().await;
        assert!(ran.code == 0 && ran.err.contains("again in 1.0s") && !ran.err.contains("s3cret"), "{}", ran.err);
        assert_eq!(bodies.lock()[0]["query"] == "wait=true", format == "discord");
        let texts: Vec<String> = bodies.lock().iter().map(|body| body[field].as_str().unwrap().into()).collect();
        assert!(texts.len() == 3 && texts[1].ends_with(&ids[0]) && texts[2].ends_with(&ids[2]), "{texts:?}");
        assert!(
            [name, "Deposit of 500 SUI", "moves again within 15 min: ", "replayed"]
                .iter()
                .all(|part| texts[1].contains(part))
                && texts[1].matches('%').count() == 1,
            "{}",
            texts[1]
        );
    }
    let refusal = "{\"description\": \"no chat at /hooks/s3cret\\u001b[2J\"}";
    for (format, answer, cause) in [
        ("json", (410, ""), "would not help"),
        ("slack", (307, ""), "no redirect is followed"),
        ("telegram", (400, refusal), "it says \"no chat at /hooks/…\\u{1b}[2J\""),
    ] {
        let (url, bodies) = receiver(&[answer]).await;
        let ran = watch(&url).args(&["--format", format, "--chat-id", "-5"]).run().await;
        ran.fails(1, cause);
        assert!(bodies.lock().len() == 1 && !ran.err.contains("s3cret"));
    }
    let ((url, bodies), (proxy, proxied)) = (receiver(&[(404, ""), (400, "no_text")]).await, receiver(&[]).await);
    let ran = watch(&url).env("http_proxy", &proxy).run().await;
    assert!(ran.code == 0 && ran.err.contains("400 Bad Request with \"no_text\""), "{}", ran.err);
    assert_eq!((bodies.lock().len(), proxied.lock().len()), (4, 0));
    let (url, bodies) = receiver(&[(400, "{\"parameters\": {\"migrate_to_chat_id\": -1007}}")]).await;
    watch(&format!("{url}?chat_id=-5")).args(&["--format", "telegram"]).run().await.ok();
    assert!(bodies.lock().iter().map(|body| body["chat_id"].as_str().unwrap()).eq(["-5", "-1007", "-1007"]));
}

#[tokio::test]
async fn cooldowns_and_a_linked_cursor_outlast_a_restart_and_a_missing_folder_is_found_first() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let (server, (url, bodies)) = (chain.up().await, receiver(&[]).await);
    let ids = [chain.sight(1), chain.sight(1), chain.sight(2)];
    let [link, target, lost] = ["link", "target", "absent/cursor"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink(&target, &link).unwrap();
    std::fs::write(&target, "\u{feff}0\r\n").unwrap();
    let watch = |file: &std::path::Path| {
        let watch = rimba(&["watch", "--server", &server.grpc, "--calls-only", "--cooldown", "10m", "--count", "1"]);
        watch.args(&["--cursor-file", file.to_str().unwrap(), "--webhook", &url])
    };
    watch(&lost).args(&["--after", "0"]).run().await.fails(1, "folder must exist");
    assert!(bodies.lock().is_empty());
    assert!(watch(&link).run().await.ok().contains(&ids[0]));
    assert!(watch(&link).run().await.ok().contains(&ids[2]));
    assert!(link.is_symlink() && std::fs::read_to_string(&target).unwrap().contains('-'));
}

#[tokio::test]
async fn a_filter_goes_by_its_own_payees_share_even_among_thirty_thousand() {
    let (mut chain, folder) = (Script::simulated().await, tempfile::tempdir().unwrap());
    let server = chain.up().await;
    let payee = |number: u32| format!("0x{number:x}").parse::<Address>().unwrap();
    let airdrop = Transfer {
        digest: String::new(),
        sender: wallet(1),
        coin_type: CoinType::from_canonical(CoinType::SUI),
        amount: LARGE,
        recipients: (1..=30_000).map(payee).collect(),
        gains: Vec::new(),
    };
    let me = payee(29_000).to_hex();
    let ids = [
        chain.add_with(|block| block.transfer(&airdrop)),
        chain.sight(2),
        chain.add_with(|block| block.pay(wallet(3), payee(29_000), LARGE)),
    ];
    let watch = |count| rimba(&["watch", "--server", &server.grpc, "--after", "0", "--calls-only", "--count", count]);
    assert!(watch("1").run().await.ok().contains("and 29999 more"));
    let mine = watch("1").args(&["--recipient", &me]).run().await.ok();
    assert!(
        mine.contains("0.000001001 SUI (unpriced) from 0x0101…0101 to 0x0000…7148, as part of 500 SUI to 30000 payees"),
        "{mine}"
    );
    let ours = watch("1").args(&["--recipient", &format!("{me},{}", payee(29_001).to_hex())]).run().await.ok();
    assert!(ours.contains("0.000002001 SUI (unpriced) from 0x0101…0101 to 0x0000…7148 and 1 more, as part"), "{ours}");
    let large = watch("1").args(&["--recipient", &me, "--coin", "SUI", "--min-amount", "100"]).run().await.ok();
    assert!(large.contains(&ids[2]), "{large}");

    let list = folder.path().join("wallets.txt");
    std::fs::write(&list, format!("\u{feff}address,note\r\n# mine\r\n\"{}\",a sender\r\n\r\n {me} \r\n", wallet(2)))
        .unwrap();
    let either = watch("3").args(&["--address", &format!("@{}", list.display())]).run().await.ok();
    assert!(either.lines().zip(&ids).all(|(line, id)| line.contains(id)), "{either}");
    std::fs::write(&list, "# nobody yet\n").unwrap();
    watch("1").args(&["--address", &format!("@{}", list.display())]).run().await.fails(2, "one address on each line");

    server.json(&format!("/v1/round?round_id={}", ids[2])).await;
    let listed = rimba(&["rounds", "--server", &server.grpc, "--recipient", &me]).run().await.ok();
    assert!(listed.contains("0.000001001 SUI (unpriced) from 0x0101…0101 to 0x0000…7148"), "{listed}");
    std::fs::write(&list, server.get("/v1/rounds.csv").await.unwrap().1).unwrap();
    assert!(rimba(&["score", list.to_str().unwrap()]).run().await.ok().contains("3 pending"));
    for command in [&["rounds", "--server", &server.grpc][..], &["score", "--server", &server.grpc]] {
        let warned = rimba(command).args(&["--payee-kind", "cex"]).run().await.err;
        assert!(warned.starts_with("warning: ") && warned.contains("exchange"), "{warned}");
    }
    let watching = watch("1").args(&["--payee-kind", "cex"]).background();
    assert!(watching.logs("warning: ").await.contains("exchange"));
}
