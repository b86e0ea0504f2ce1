//! `predict_throughput` and `predict_p99`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use prost::Message;
use rand::{Rng, SeedableRng};
use rimba_api::v1::PredictRequest;
use rimba_core::{HOUR, wallets::recent};

use crate::{
    Figure,
    deployment::{Deployment, round_id, signed},
    floor::{Floor, Script},
    harness::eventually,
    median,
    raw::{Client, PREDICT},
    traffic::{REFIT_EVERY, ROUND_EVERY, address},
    wire::Filler,
};

const CONNECTIONS: usize = 4;
const IN_FLIGHT: usize = 64;
/// Requests a second for the p99. The load and the server together then use under one core.
const RATE: f64 = 2_000.0;
/// How long one side is asked before the other has its turn.
const FLAT_OUT_TURN: Duration = Duration::from_millis(200);
const SCHEDULED_TURN: Duration = Duration::from_millis(100);
/// The p99 is of the requests made during this many fits of the model.
const FITS: usize = 10;

type Requests = Arc<Vec<PredictRequest>>;

pub async fn measure(deployment: &mut Deployment, passes: usize, with_p99: bool) -> Vec<Figure> {
    approach_refit(deployment).await;
    let requests = varied(deployment.traffic.wallets);
    let mut client = deployment.naturalist.naturalist();
    let mut replies = Vec::new();
    for request in requests.iter().take(300) {
        replies.push(client.predict(signed(request.clone())).await.unwrap().into_inner());
    }
    let mean = replies.iter().map(Message::encoded_len).sum::<usize>() / replies.len();
    let typical = replies.into_iter().min_by_key(|reply| reply.encoded_len().abs_diff(mean)).unwrap();
    let call = typical.call.as_ref().unwrap();
    assert!(!call.outlook.is_empty() && !call.model_version.ends_with(".0"), "no model gave an outlook");
    let mut floor = Floor::start(None).await;
    floor.load(Script::of(&[typical])).await;
    let (ours, bare) = (connect(&deployment.naturalist.grpc).await, connect(&floor.url).await);

    let mut rates = Vec::new();
    for _ in 0..=passes {
        rates.push([flat_out(&ours, &requests).await, flat_out(&bare, &requests).await]);
    }
    let mut figures = vec![Figure::of_passes("predict_throughput", "a second", rates)];
    if with_p99 {
        figures.push(p99_during_fits(deployment, &ours, &bare, &requests).await);
    } else {
        // The fit that is due must not fall into a later measurement.
        start_fit(deployment).await;
    }
    deployment.settle().await;
    figures
}

async fn p99_during_fits(deployment: &mut Deployment, ours: &[Client], bare: &[Client], requests: &Requests) -> Figure {
    let (mut our_times, mut bare_times) = (Vec::new(), Vec::new());
    let (filler, ingest) = (Filler::real(), deployment.wire.subscriber().await);
    for fit in 0..FITS {
        if fit > 0 {
            approach_refit(deployment).await;
        }
        start_fit(deployment).await;
        while deployment.is_fitting() {
            let frame = filler.frame(&deployment.traffic.next(false));
            let arrive = async {
                tokio::time::sleep(SCHEDULED_TURN / 2).await;
                ingest.send(frame).await.unwrap();
            };
            our_times.extend(tokio::join!(on_schedule(ours, requests, our_times.len()), arrive).0);
            bare_times.extend(on_schedule(bare, requests, bare_times.len()).await);
        }
    }
    let (count, medians) = (our_times.len(), [&our_times, &bare_times].map(|times| median(times.clone())));
    eprintln!("each p99 is of {count} requests, whose medians are {:.0} µs and {:.0} µs", medians[0], medians[1]);
    Figure { name: "predict_p99", unit: "µs", ours: p99(our_times), floor: p99(bare_times) }
}

fn p99(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * 99 / 100]
}

/// Fills the recent transfers with two hours of small transfers, and leaves one round open, whose outcome
/// ends a model's window.
async fn approach_refit(deployment: &mut Deployment) {
    let (traffic, filler) = (&mut deployment.traffic, Filler::none());
    let to_go = REFIT_EVERY - traffic.rounds % REFIT_EVERY;
    let mut frames: Vec<_> = (1..to_go).map(|_| filler.frame(&traffic.round(ROUND_EVERY))).collect();
    frames.extend((0..recent::SPAN / ROUND_EVERY).map(|_| filler.frame(&traffic.small_transfers())));
    let last = traffic.round(ROUND_EVERY);
    frames.push(filler.frame(&last));
    deployment.run_through(frames, &round_id(&last)).await;
    deployment.settle().await;
}

/// Ends the round that [`approach_refit`] left open.
async fn start_fit(deployment: &mut Deployment) {
    let frame = Filler::none().frame(&deployment.traffic.quiet(HOUR / 3));
    deployment.wire.subscriber().await.send(frame).await.unwrap();
    eventually("a fit", async || deployment.is_fitting().then_some(())).await;
}

/// Busy, rare and unknown wallets, in both coins and every size and shape.
fn varied(wallets: u64) -> Requests {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
    let mut request = || {
        let (coin, unit, least) =
            if random.random_bool(0.3) { ("USDC", 1_000_000, 70) } else { ("SUI", 1_000_000_000, 290) };
        let amount: u128 = least * unit * [1, 3, 9, 30][random.random_range(0..4)] + random.random_range(0..2);
        let sender = if random.random_bool(0.5) {
            random.random_range(0..wallets * 2)
        } else {
            (wallets as f64).powf(random.random()) as u64
        };
        let recipients = (0..[0, 1, 1, 1, 2, 5][random.random_range(0..6)])
            .map(|offset| address(sender % 97 + offset).to_hex())
            .collect();
        PredictRequest {
            sender: address(sender).to_hex(),
            coin_type: coin.into(),
            amount_raw: amount.to_string(),
            recipients,
            ..Default::default()
        }
    };
    Arc::new((0..20_000).map(|_| request()).collect())
}

async fn connect(url: &str) -> Vec<Client> {
    futures::future::join_all((0..CONNECTIONS).map(|_| Client::connect(url))).await
}

/// Requests a second.
async fn flat_out(clients: &[Client], requests: &Requests) -> f64 {
    let started = Instant::now();
    let bot = |number: usize| {
        let (mut client, requests) = (clients[number % CONNECTIONS].clone(), requests.clone());
        tokio::spawn(async move {
            let mut answered = 0;
            while started.elapsed() < FLAT_OUT_TURN {
                client.call(PREDICT, requests[(number + answered * IN_FLIGHT) % requests.len()].clone()).await;
                answered += 1;
            }
            answered
        })
    };
    let answered: usize = futures::future::try_join_all((0..IN_FLIGHT).map(bot)).await.unwrap().iter().sum();
    answered as f64 / started.elapsed().as_secs_f64()
}

/// The microseconds of each request from the one numbered `first`, timed from when it was due.
async fn on_schedule(clients: &[Client], requests: &Requests, first: usize) -> Vec<f64> {
    let (clients, requests, runtime) = (clients.to_vec(), requests.clone(), tokio::runtime::Handle::current());
    // On a thread, since tokio's timers tick only once a millisecond.
    let dispatch = move || {
        let started = Instant::now();
        let send = |number: usize| {
            let due = started + Duration::from_secs_f64(number as f64 / RATE);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let (mut client, request) =
                (clients[number % CONNECTIONS].clone(), requests[(first + number) % requests.len()].clone());
            runtime.spawn(async move {
                client.call(PREDICT, request).await;
                due.elapsed().as_secs_f64() * 1e6
            })
        };
        (0..(RATE * SCHEDULED_TURN.as_secs_f64()) as usize).map(send).collect::<Vec<_>>()
    };
    futures::future::try_join_all(tokio::task::spawn_blocking(dispatch).await.unwrap()).await.unwrap()
}
