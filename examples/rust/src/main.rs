//! A RIMBA bot: `predict SENDER COIN AMOUNT_RAW`, `follow CURSOR_FILE` or `forecast CURSOR_FILE`.

use std::{env, error::Error, fs, io, time::Duration, time::UNIX_EPOCH};

use rimba_api::{
    tonic::{Code, Request, Status, metadata::AsciiMetadataValue, transport::Channel},
    v1::{self as pb, naturalist_service_client::NaturalistServiceClient, subscribe_calls_response::Event},
};

type Outcome = Result<(), Box<dyn Error>>;

struct Bot {
    client: NaturalistServiceClient<Channel>,
    authorization: Option<AsciiMetadataValue>,
}

impl Bot {
    fn request<M>(&self, message: M) -> Request<M> {
        let mut request = Request::new(message);
        if let Some(value) = &self.authorization {
            request.metadata_mut().insert("authorization", value.clone());
        }
        request
    }

    /// Asks about a transfer, has it tracked, and waits for the chain to grade it.
    async fn predict(&mut self, sender: &str, coin: &str, amount_raw: &str) -> Outcome {
        let request = self.request(pb::PredictRequest {
            sender: sender.into(),
            coin_type: coin.into(),
            amount_raw: amount_raw.into(),
            track: true,
            request_id: format!("rust-{}", UNIX_EPOCH.elapsed()?.as_nanos()),
            ..Default::default()
        });
        let call = self.client.predict(request).await?.into_inner().call.unwrap_or_default();
        println!("call {} {:.2} {}", call.round_id, call.probability, call.species);
        let wait = Some(Duration::from_secs(20 * 60).into());
        let request = self.request(pb::ResolveRequest { round_id: call.round_id.clone(), wait });
        let round = self.client.resolve(request).await?.into_inner().round.unwrap_or_default();
        println!("outcome {} {}", call.round_id, round.state().as_str_name());
        Ok(())
    }

    /// Puts the bot's own probability on the leaderboard.
    async fn forecast(&mut self, call: &pb::Call) -> Result<(), Status> {
        let request = self.request(pb::SubmitForecastRequest {
            round_id: call.round_id.clone(),
            probability: Some(if call.sender_seen_before { 0.6 } else { 0.3 }), // Your model goes here.
            bot: "rust-example".into(),
        });
        match self.client.submit_forecast(request).await {
            Ok(response) => println!("accepted {} as {}", call.round_id, response.into_inner().bot),
            Err(status) if matches!(status.code(), Code::FailedPrecondition | Code::AlreadyExists) => {
                println!("refused {} {}", call.round_id, status.message());
            }
            Err(status) => return Err(status),
        }
        Ok(())
    }

    /// Handles one stream's events until it ends, saving the cursor after each.
    async fn listen(&mut self, cursor_file: &str, forecasts: bool, pause: &mut u64) -> Outcome {
        let after_cursor = match fs::read_to_string(cursor_file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            saved => saved?.trim().to_owned(),
        };
        let request = self.request(pb::SubscribeCallsRequest { after_cursor, ..Default::default() });
        let mut stream = self.client.subscribe_calls(request).await?.into_inner();
        while let Some(message) = stream.message().await? {
            match message.event {
                Some(Event::Call(call)) if message.replayed || call.late => println!("skipped {}", call.round_id),
                Some(Event::Call(call)) if forecasts => self.forecast(&call).await?,
                Some(Event::Call(call)) => println!("call {} {:.2} {}", call.round_id, call.probability, call.species),
                _ => {}
            }
            // A rename is atomic, so a crash leaves no half-written cursor.
            let draft = format!("{cursor_file}.new");
            fs::write(&draft, message.cursor)?;
            fs::rename(draft, cursor_file)?;
            *pause = 1;
        }
        Ok(())
    }

    async fn follow(&mut self, cursor_file: &str, forecasts: bool) -> Outcome {
        // A broken connection shows as one of the last three. OUT_OF_RANGE never mends, so it ends the bot.
        let passing = [Code::Unavailable, Code::ResourceExhausted, Code::Unknown, Code::Internal, Code::Cancelled];
        let mut pause = 1;
        loop {
            if let Err(error) = self.listen(cursor_file, forecasts, &mut pause).await {
                match error.downcast_ref::<Status>() {
                    Some(status) if passing.contains(&status.code()) => eprintln!("retry in {pause} s: {status}"),
                    _ => return Err(error),
                }
            }
            tokio::time::sleep(Duration::from_secs(pause)).await;
            pause = (pause * 2).min(30);
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let server = env::var("RIMBA_SERVER").unwrap_or_else(|_| "http://127.0.0.1:50051".into());
    let channel = Channel::from_shared(server)?.http2_keep_alive_interval(Duration::from_secs(30)).connect_lazy();
    let key = env::var("RIMBA_API_KEY").ok().filter(|key| !key.is_empty());
    let authorization = key.map(|key| format!("Bearer {key}").parse()).transpose()?;
    let mut bot = Bot { client: NaturalistServiceClient::new(channel), authorization };
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["predict", sender, coin, amount_raw] => bot.predict(sender, coin, amount_raw).await,
        ["follow", cursor_file] => bot.follow(cursor_file, false).await,
        ["forecast", cursor_file] => bot.follow(cursor_file, true).await,
        _ => Err("usage: predict SENDER COIN AMOUNT_RAW | follow CURSOR_FILE | forecast CURSOR_FILE".into()),
    }
}
