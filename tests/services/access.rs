//! Keys, limits and TLS.

use rimba_api::v1::*;
use tonic::{Code, Request, Status};

use crate::{
    bots::{forecast_by, resolving},
    harness::*,
};

const ALPHA: &str = "first-secret-0123456789";
const BETA: &str = "second-secret-0123456789";

fn keyed_up() -> Rimba {
    rimba(&["up"]).env("RIMBA_API_KEYS", &format!("alpha:{ALPHA}, beta:{BETA}"))
}

/// Callers without a key may read.
fn open_up() -> Rimba {
    keyed_up().env("RIMBA_ACCESS_ANONYMOUS", "true")
}

fn signed<T>(key: Option<&str>, message: T) -> Request<T> {
    let mut request = Request::new(message);
    if let Some(key) = key {
        request.metadata_mut().insert("authorization", format!("Bearer {key}").parse().unwrap());
    }
    request
}

fn track(request_id: &str) -> PredictRequest {
    PredictRequest { track: true, request_id: request_id.into(), ..hypothetical(1) }
}

async fn every_method(server: &Server, key: Option<&str>) -> Vec<Option<Status>> {
    let (mut naturalist, mut scorer) = (server.naturalist(), server.scorer());
    vec![
        naturalist.predict(signed(key, hypothetical(1))).await.err(),
        naturalist.resolve(signed(key, Default::default())).await.err(),
        naturalist.subscribe_calls(signed(key, Default::default())).await.err(),
        naturalist.submit_forecast(signed(key, Default::default())).await.err(),
        scorer.get_scorecard(signed(key, Default::default())).await.err(),
        scorer.list_rounds(signed(key, Default::default())).await.err(),
        scorer.get_round(signed(key, Default::default())).await.err(),
        scorer.get_leaderboard(signed(key, Default::default())).await.err(),
        scorer.list_notes(signed(key, Default::default())).await.err(),
        scorer.get_status(signed(key, Default::default())).await.err(),
        scorer.get_wallet(signed(key, Default::default())).await.err(),
        scorer.get_flows(signed(key, Default::default())).await.err(),
    ]
}

#[tokio::test]
async fn every_method_and_route_needs_the_key_but_health_does_not() {
    let server = keyed_up().start().await;
    let unauthenticated =
        |answer: &Option<Status>| answer.as_ref().is_some_and(|status| status.code() == Code::Unauthenticated);
    for key in [None, Some("wrong"), Some(&ALPHA[1..]), Some("alpha")] {
        assert!(every_method(&server, key).await.iter().all(unauthenticated), "{key:?}");
    }
    assert!(!every_method(&server, Some(BETA)).await.iter().any(unauthenticated));
    for route in [
        "predict",
        "resolve",
        "calls",
        "forecasts",
        "scorecard",
        "rounds",
        "rounds.csv",
        "round",
        "leaderboard",
        "notes",
        "status",
    ] {
        assert_eq!(server.get(&format!("/v1/{route}")).await.unwrap().0, 401, "{route}");
    }
    assert_eq!(http().get(format!("{}/v1/status", server.http)).bearer_auth(ALPHA).send().await.unwrap().status(), 200);
    let mut health = tonic_health::pb::health_client::HealthClient::new(server.channel());
    for service in ["", "rimba.v1.NaturalistService", "rimba.v1.ScorerService"] {
        let answer =
            health.check(tonic_health::pb::HealthCheckRequest { service: service.into() }).await.unwrap().into_inner();
        assert_eq!(answer.status(), tonic_health::pb::health_check_response::ServingStatus::Serving);
    }
    assert_eq!(server.metric("rimba_grpc_requests_total{method=\"Predict\",code=\"UNAUTHENTICATED\"}").await, 4.0);
}

#[tokio::test]
async fn anonymous_callers_read_and_a_key_writes_under_its_own_name_and_quota() {
    let mut chain = Script::simulated().await;
    let server = chain.up_with(open_up().env("RIMBA_ACCESS_WRITES_PER_HOUR", "2")).await;
    let round_id = server.call(&chain.sight(1)).await.round_id;
    let (mut client, forecast) = (server.naturalist(), forecast_by("beta", &round_id, Some(0.5)));
    assert_refused(
        client.predict(signed(Some("wrong"), hypothetical(1))).await,
        Code::Unauthenticated,
        "not one of this server's",
    );
    assert_refused(client.predict(track("a")).await, Code::Unauthenticated, "needs a key");
    assert_refused(client.submit_forecast(forecast.clone()).await, Code::Unauthenticated, "needs a key");
    assert_eq!(client.submit_forecast(signed(Some(ALPHA), forecast)).await.unwrap().into_inner().bot, "alpha");
    let alphas = client.predict(signed(Some(ALPHA), track("a"))).await.unwrap().into_inner().call.unwrap();
    assert_refused(
        client.predict(signed(Some(ALPHA), track("b"))).await,
        Code::ResourceExhausted,
        "access.writes_per_hour",
    );
    let betas = client.predict(signed(Some(BETA), track("a"))).await.unwrap().into_inner().call.unwrap();
    assert_ne!(alphas.round_id, betas.round_id);
    assert!(server.metric("rimba_key_requests_total{key=\"alpha\"}").await >= 3.0);
}

#[tokio::test]
async fn a_large_write_takes_its_bytes_from_the_quota_and_one_always_fits() {
    let server = Script::simulated().await.up_with(open_up().env("RIMBA_ACCESS_WRITES_PER_HOUR", "20")).await;
    let large = |id| {
        signed(
            Some(ALPHA),
            PredictRequest { recipients: (2..1_026).map(|number| format!("0x{number:x}")).collect(), ..track(id) },
        )
    };
    server.naturalist().predict(large("a")).await.unwrap();
    assert_refused(server.naturalist().predict(large("b")).await, Code::ResourceExhausted, "each KiB");
}

#[tokio::test]
async fn each_limit_is_named_and_holds_for_one_key_only() {
    let mut chain = Script::simulated().await;
    let limits = open_up().env("RIMBA_ACCESS_STREAMS", "1").env("RIMBA_ACCESS_WAITING_CALLS", "1");
    let server = chain.up_with(limits.env("RIMBA_ACCESS_IN_FLIGHT", "2")).await;
    let subscribe = async |key| server.naturalist().subscribe_calls(signed(Some(key), after(""))).await;
    let held = subscribe(ALPHA).await.unwrap();
    assert_refused(subscribe(ALPHA).await, Code::ResourceExhausted, "access.streams");
    subscribe(BETA).await.unwrap();
    drop(held);
    eventually("the slot is free", async || subscribe(ALPHA).await.ok()).await;

    let waiting = resolving(&server.call(&chain.sight(1)).await.round_id, 600);
    let wait = |key| {
        let (mut client, request) = (server.naturalist(), signed(Some(key), waiting.clone()));
        tokio::spawn(async move { client.resolve(request).await })
    };
    let (refused, _, _still_waiting) = futures::future::select_all([wait(ALPHA), wait(ALPHA)]).await;
    assert_refused(refused.unwrap(), Code::ResourceExhausted, "access.waiting_calls");
    let mut second = wait(BETA);
    let shed = eventually("shedding", async || {
        if second.is_finished() {
            second = wait(BETA);
        }
        server.naturalist().predict(hypothetical(1)).await.err()
    });
    assert_refused(Err::<(), _>(shed.await), Code::Unavailable, "access.in_flight");
    server.ready().await;
}

#[tokio::test]
async fn a_key_over_its_rate_is_refused_and_another_is_not() {
    let server = keyed_up().env("RIMBA_ACCESS_REQUESTS_PER_SECOND", "1").start().await;
    let refusal =
        eventually("the limit", async || server.naturalist().predict(signed(Some(ALPHA), hypothetical(1))).await.err())
            .await;
    assert_refused(Err::<(), _>(refusal), Code::ResourceExhausted, "access.requests_per_second");
    server.naturalist().predict(signed(Some(BETA), hypothetical(1))).await.unwrap();
}

#[tokio::test]
async fn a_request_that_nobody_answers_ends_at_the_deadline() {
    let (redis, chain) = (Redis::start().await, Script::simulated().await);
    redis.command::<()>(&["SET", "rimba:lease:naturalist", "a replica that hangs"]);
    let server = chain.up_with(redis.rimba("up").env("RIMBA_ACCESS_DEADLINE", "1s")).await;
    assert_refused(server.naturalist().predict(track("a")).await, Code::DeadlineExceeded, "access.deadline");
}

#[tokio::test]
async fn tls_covers_both_ports_and_redis() {
    let folder = tempfile::tempdir().unwrap();
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let issue = || {
        let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        std::fs::write(&cert, pair.cert.pem()).unwrap();
        std::fs::write(&key, pair.signing_key.serialize_pem()).unwrap();
        pair
    };
    let pair = issue();
    let port = Redis::free_port().to_string();
    let redis = Redis::with(&[
        "--tls-port",
        &port,
        "--tls-cert-file",
        &cert,
        "--tls-key-file",
        &key,
        "--tls-auth-clients",
        "no",
    ])
    .await;
    let up = rimba(&["up", "--demo", "--redis-url", &format!("rediss://127.0.0.1:{port}")]).env("SSL_CERT_FILE", &cert);
    let server = up.env("RIMBA_TLS_CERT_FILE", &cert).env("RIMBA_TLS_KEY_FILE", &key).spawn().await;
    server.logs("RIMBA is up").await;

    let predict =
        rimba(&["predict", "--sender", "0x1", "--amount", "500", "--server", &server.grpc.replace("http:", "https:")]);
    predict.clone().args(&["--ca-file", &cert]).run().await.ok();
    predict.run().await.fails(1, "error");
    assert_eq!(server.get("/readyz").await, None);
    let trusting = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([reqwest::Certificate::from_pem(pair.cert.pem().as_bytes()).unwrap()]);
    assert_eq!(
        trusting
            .build()
            .unwrap()
            .get(format!("{}/readyz", server.http.replace("http:", "https:")))
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
    issue();
    predict.args(&["--ca-file", &cert]).run().await.ok();
    eventually("checkpoints in Redis", async || (redis.command::<u64>(&["XLEN", "rimba:sightings"]) > 0).then_some(()))
        .await;
}
