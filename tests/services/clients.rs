//! Ordinary clients that must be answered, and requests within the limits that must not exhaust a service.

use rimba_api::v1::*;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpSocket,
};
use tonic::{Code, codec::CompressionEncoding};

use crate::harness::*;

#[tokio::test]
async fn gzip_forms_and_other_sites_are_served_and_bad_bodies_get_the_right_refusal() {
    let mut chain = Script::simulated().await;
    let server = chain.up_with(rimba(&["up"]).env("RIMBA_ACCESS_ALLOWED_ORIGINS", "https://Bots.example/")).await;
    server.call(&chain.sight(1)).await;
    let mut zipped = server.naturalist().send_compressed(CompressionEncoding::Gzip);
    zipped.predict(hypothetical(1)).await.unwrap();
    let swollen = zipped.predict(PredictRequest { request_id: "x".repeat(8 << 20), ..hypothetical(1) }).await;
    assert!(swollen.is_err_and(|status| status.code() != Code::Internal));

    let get = |path: &str, origin| {
        http().get(format!("{}{path}", server.http)).header("accept-encoding", "gzip").header("origin", origin).send()
    };
    let stream =
        get("/v1/calls?senders=&coin_type=+&recipients=0x1,,+0x2,&min_usd=", "https://bots.example").await.unwrap();
    assert!(stream.status() == 200 && !stream.headers().contains_key("content-encoding"));
    assert_eq!(stream.headers()["access-control-allow-origin"], "https://bots.example");
    let large = get("/metrics", "https://other.example").await.unwrap();
    assert!(
        large.headers()["content-encoding"] == "gzip" && !large.headers().contains_key("access-control-allow-origin")
    );
    server.reaches("rimba_coin_sightings_total{coin=\"SUI\"}", 1.0).await;

    let post = |body: String| http().post(format!("{}/v1/predict", server.http)).body(body).send();
    assert_eq!(post(" ".repeat((1 << 20) + 1)).await.unwrap().status(), 413);
    let echo = post(format!("{{\"\\u001b{}\": 1}}", "x".repeat(900_000))).await.unwrap().text().await.unwrap();
    assert!(echo.len() < 2_000 && echo.contains("INVALID_ARGUMENT") && !echo.contains("\\u001b"), "{echo}");

    let mut raw = tonic::client::Grpc::new(server.channel());
    raw.ready().await.unwrap();
    let (number_for_text, path) =
        (tonic::Request::new(Tally { yes: 1, total: 2 }), "/rimba.v1.NaturalistService/Predict".parse().unwrap());
    let answer = raw.unary(number_for_text, path, tonic_prost::ProstCodec::<Tally, Tally>::default()).await;
    assert_refused(answer, Code::InvalidArgument, "decode");
}

#[tokio::test]
async fn a_page_of_large_rounds_fits_a_grpc_client_and_readers_that_stop_are_dropped() {
    let server =
        Script::simulated().await.up_with(rimba(&["up"]).env("RIMBA_LOG_LEVEL", "info,rimba_runtime=debug")).await;
    for number in 0..30 {
        let recipients = (2..1_026).map(|number| format!("0x{number:x}")).collect();
        let request = PredictRequest { recipients, track: true, request_id: number.to_string(), ..hypothetical(1) };
        let round_id = server.naturalist().predict(request).await.unwrap().into_inner().call.unwrap().round_id;
        server.scorer().get_round(GetRoundRequest { round_id }).await.unwrap();
    }
    let list = async |page_token| {
        server
            .scorer()
            .list_rounds(ListRoundsRequest { include_tracked: true, page_token, ..Default::default() })
            .await
            .unwrap()
            .into_inner()
    };
    let first = list(String::new()).await;
    assert!(first.rounds.len() < 30 && first.rounds.len() + list(first.next_page_token).await.rounds.len() == 30);

    let stall = async |path: &str| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4_096).unwrap();
        let mut socket = socket.connect(server.http["http://".len()..].parse().unwrap()).await.unwrap();
        socket.write_all(format!("GET {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n").repeat(2).as_bytes()).await.unwrap();
        socket
    };
    let mut stalled = vec![stall("/v1/calls?include_tracked=true&after_cursor=0").await];
    server.reaches("rimba_subscribers", 1.0).await;
    for _ in 0..14 {
        stalled.push(stall("/v1/rounds?include_tracked=true").await);
    }
    eventually("the subscriber is dropped", async || (server.metric("rimba_subscribers").await == 0.0).then_some(()))
        .await;
    eventually("a page's reader is dropped too", async || {
        (server.log().matches("dropped a client that stopped reading").count() > 1).then_some(())
    })
    .await;
    drop(stalled);
    assert!(!list(String::new()).await.rounds.is_empty());
}

/// `node.localhost` is a loopback name that only the proxy is told the address of.
#[tokio::test]
async fn a_sui_node_is_reached_through_the_proxy_unless_it_is_on_this_machine_or_exempt() {
    let (mut chain, listener) =
        (Script::simulated().await, tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (proxy, node) = (format!("http://user:pass@{}", listener.local_addr().unwrap()), chain.node.url());
    let (asked, mut heads) = tokio::sync::mpsc::unbounded_channel();
    let address = node.replace("http://", "");
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.push(client.read_u8().await.unwrap());
            }
            asked.send(String::from_utf8(head).unwrap()).unwrap();
            let mut node = tokio::net::TcpStream::connect(&address).await.unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut node).await });
        }
    });
    let named = node.replace("127.0.0.1", "node.localhost");
    let server = rimba(&["up", "--chain-url", &named]).env("http_proxy", &proxy).start().await;
    chain.begin(&server).await;
    server.call(&chain.sight(1)).await;
    drop(server);
    let head = heads.recv().await.unwrap();
    assert!(head.starts_with("CONNECT node.localhost:") && head.contains("Basic dXNlcjpwYXNz"), "{head}");
    while heads.try_recv().is_ok() {}
    for url in [&node, &named] {
        rimba(&["doctor", "--chain-url", url]).env("http_proxy", &proxy).env("NO_PROXY", ".localhost").run().await;
        assert!(heads.try_recv().is_err(), "{url}");
    }
}
