//! A RIMBA bot: `predict SENDER COIN AMOUNT_RAW`, `follow CURSOR_FILE` or `forecast CURSOR_FILE`.

use std::{env, error::Error, process::ExitCode, time::Duration, time::UNIX_EPOCH};

use rimba_api::{
    tonic::{
        Code, Request, Status,
        metadata::AsciiMetadataValue,
        service::{Interceptor, interceptor::InterceptedService},
        transport::Channel,
    },
    v1::{self as pb, naturalist_service_client::NaturalistServiceClient, subscribe_calls_response::Event},
};

type Outcome = Result<(), Box<dyn Error>>;
type Client = NaturalistServiceClient<InterceptedService<Channel, Key>>;

#[derive(Clone)]
struct Key(Option<AsciiMetadataValue>);

impl Interceptor for Key {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(key) = &self.0 {
            request.metadata_mut().insert("authorization", key.clone());
        }
        Ok(request)
    }
}

/// Asks about a transfer, has it tracked, and waits for the chain to grade it.
async fn predict(mut client: Client, sender: &str, coin: &str, amount_raw: &str) -> Outcome {
    let request = pb::PredictRequest {
        sender: sender.into(),
        coin_type: coin.into(),
        amount_raw: amount_raw.into(),
        track: true,
        request_id: format!("rust-{}", UNIX_EPOCH.elapsed()?.as_nanos()),
        ..Default::default()
    };
    let call = client.predict(request).await?.into_inner().call.unwrap_or_default();
    println!("call {} {:.2} {}", call.round_id, call.probability, call.species);
    let request =
        pb::ResolveRequest { round_id: call.round_id.clone(), wait: Some(Duration::from_secs(20 * 60).into()) };
    let round = client.resolve(request).await?.into_inner().round.unwrap_or_default();
    println!("outcome {} {}", call.round_id, round.state().as_str_name());
    Ok(())
}

/// Puts the bot's own probability on the leaderboard.
async fn forecast(client: &mut Client, call: &pb::Call) -> Outcome {
    let request = pb::SubmitForecastRequest {
        round_id: call.round_id.clone(),
        probability: Some(if call.sender_seen_before { 0.6 } else { 0.3 }), // Your model goes here.
        bot: "rust-example".into(),
        ..Default::default()
    };
    match client.submit_forecast(request).await {
        Ok(response) => println!("accepted {} as {}", call.round_id, response.into_inner().bot),
        Err(status) if matches!(status.code(), Code::FailedPrecondition | Code::AlreadyExists | Code::Unavailable) => {
            println!("refused {} {}", call.round_id, status.message());
        }
        Err(status) => return Err(status.into()),
    }
    Ok(())
}

async fn follow(mut client: Client, cursor_file: &str, forecasts: bool) -> Outcome {
    let mut events = rimba_api::follow(client.clone(), pb::SubscribeCallsRequest::default())
        .on_retry(|status, pause| eprintln!("retry in {pause:?}: {}", status.message()))
        .cursor_file(cursor_file)?;
    loop {
        let message = events.next().await?;
        // A call that was missed during a restart is still worth acting on until its deadline.
        match (message.live_call(), &message.event) {
            (Some(call), _) if forecasts => forecast(&mut client, call).await?,
            (Some(call), _) => println!("call {} {:.2} {}", call.round_id, call.probability, call.species),
            (_, Some(Event::Call(call))) => println!("skipped {}", call.round_id),
            (_, Some(Event::Heartbeat(pb::Heartbeat { gap: Some(gap), .. }))) => {
                println!("gap {} to {}", gap.first_checkpoint, gap.last_checkpoint)
            }
            _ => {}
        }
    }
}

async fn run() -> Outcome {
    let server = env::var("RIMBA_SERVER").unwrap_or_else(|_| "http://127.0.0.1:50051".into());
    let key = env::var("RIMBA_API_KEY").ok().filter(|key| !key.is_empty());
    let key = Key(key.map(|key| format!("Bearer {key}").parse()).transpose()?);
    let client = NaturalistServiceClient::with_interceptor(Channel::from_shared(server)?.connect_lazy(), key);
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["predict", sender, coin, amount_raw] => predict(client, sender, coin, amount_raw).await,
        ["follow", cursor_file] => follow(client, cursor_file, false).await,
        ["forecast", cursor_file] => follow(client, cursor_file, true).await,
        _ => Err("usage: predict SENDER COIN AMOUNT_RAW | follow CURSOR_FILE | forecast CURSOR_FILE".into()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    run().await.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
