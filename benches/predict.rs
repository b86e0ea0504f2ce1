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
    floor::{Floor, Replies},
    median,
    raw::Client,
    traffic::{ROUND_EVERY, address},
    wire::Filler,
};

const CONNECTIONS: usize = 4;
const IN_FLIGHT: usize = 64;
/// A model's window ends at each multiple of this many outcomes.
const REFIT_EVERY: u64 = 2_048;
/// Ten times mainnet's rate.
const ARRIVAL_EVERY: Duration = Duration::from_millis(24);
/// In checkpoints, which makes a hundred times mainnet's sightings.
const SIGHTING_EVERY: u128 = 10;

type Requests = Arc<Vec<PredictRequest>>;

pub async fn measure(deployment: &mut Deployment, quick: bool) -> [Figure; 2] {
    let (passes, span) = if quick { (3, Duration::from_millis(600)) } else { (5, Duration::from_secs(3)) };
    approach_refit(deployment).await;
    let requests = varied(deployment.traffic.wallets);
    let mut client = deployment.naturalist.naturalist();
    let mut replies = Vec::new();
    for request in requests.iter().take(300) {
        replies.push(client.predict(signed(request.clone())).await.unwrap().into_inner());
    }
    let mean = replies.iter().map(Message::encoded_len).sum::<usize>() / replies.len();
    let prediction = replies.into_iter().min_by_key(|reply| reply.encoded_len().abs_diff(mean));
    let floor = Floor::start(&["server"], &Replies { prediction, events: Vec::new() });
    let (ours, bare) = (connect(&deployment.naturalist.grpc).await, connect(&floor.url).await);

    let (mut our_rates, mut bare_rates) = (Vec::new(), Vec::new());
    for _ in 0..passes {
        bare_rates.push(flat_out(&bare, &requests, span).await);
        our_rates.push(flat_out(&ours, &requests, span).await);
    }
    let rate = median(our_rates);

    let (mut our_tails, mut bare_tails, span) = (Vec::new(), Vec::new(), span.max(Duration::from_secs(2)));
    let filler = Filler::real();
    for pass in 0..if quick { 1 } else { passes } {
        if pass > 0 {
            approach_refit(deployment).await;
        }
        bare_tails.push(on_schedule(&bare, &requests, rate / 2.0, span).await);

        let fits = deployment.naturalist.metric("rimba_model_fits_total").await;
        let past_deadline = deployment.traffic.quiet(HOUR / 3);
        let arrivals = (1..span.as_millis() / ARRIVAL_EVERY.as_millis())
            .map(|number| deployment.traffic.next(number % SIGHTING_EVERY == 0));
        let frames: Vec<_> = [past_deadline].into_iter().chain(arrivals).map(|next| filler.frame(&next)).collect();
        let ingest = deployment.wire.subscriber().await;
        let arrive = async {
            for frame in frames {
                ingest.send(frame).await.unwrap();
                tokio::time::sleep(ARRIVAL_EVERY).await;
            }
        };
        our_tails.push(tokio::join!(on_schedule(&ours, &requests, rate / 2.0, span), arrive).0);
        assert!(deployment.naturalist.metric("rimba_model_fits_total").await > fits, "no refit began meanwhile");
    }
    deployment.settle().await;
    [
        Figure { name: "predict_throughput", unit: "a second", ours: rate, floor: median(bare_rates) },
        Figure { name: "predict_p99", unit: "µs", ours: median(our_tails), floor: median(bare_tails) },
    ]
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
async fn flat_out(clients: &[Client], requests: &Requests, span: Duration) -> f64 {
    let started = Instant::now();
    let bot = |number: usize| {
        let (mut client, requests) = (clients[number % CONNECTIONS].clone(), requests.clone());
        tokio::spawn(async move {
            let mut answered = 0;
            while started.elapsed() < span {
                client.predict(requests[(number + answered * IN_FLIGHT) % requests.len()].clone()).await;
                answered += 1;
            }
            answered
        })
    };
    let answered: usize = futures::future::try_join_all((0..IN_FLIGHT).map(bot)).await.unwrap().iter().sum();
    answered as f64 / started.elapsed().as_secs_f64()
}

/// The p99 in microseconds, each request timed from when it was due, however late it was sent.
async fn on_schedule(clients: &[Client], requests: &Requests, rate: f64, span: Duration) -> f64 {
    let (clients, requests, runtime) = (clients.to_vec(), requests.clone(), tokio::runtime::Handle::current());
    // On a thread, since tokio's timers tick only once a millisecond.
    let dispatch = move || {
        let started = Instant::now();
        let send = |number: usize| {
            let due = started + Duration::from_secs_f64(number as f64 / rate);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let (mut client, request) =
                (clients[number % CONNECTIONS].clone(), requests[number % requests.len()].clone());
            runtime.spawn(async move {
                client.predict(request).await;
                due.elapsed().as_secs_f64() * 1e6
            })
        };
        (0..(rate * span.as_secs_f64()) as usize).map(send).collect::<Vec<_>>()
    };
    let mut times = futures::future::try_join_all(tokio::task::spawn_blocking(dispatch).await.unwrap()).await.unwrap();
    times.sort_by(f64::total_cmp);
    times[times.len() * 99 / 100]
}
