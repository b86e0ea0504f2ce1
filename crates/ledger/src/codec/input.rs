//! Checkpoints, gaps and bots' requests.

use super::pb::{self, sightings_entry::Input as Stored, stored_request};
use rimba_core::{
    chain::{BotAction, Checkpoint, History, Input, Reading, Request, Sighting, Swap},
    forecast::Probability,
    rounds::{ChainId, Entrant, RoundId},
};

use super::parts::{self, Decoded, each, need};

pub(super) fn encode(input: &Input) -> Stored {
    match input {
        Input::Checkpoint(checkpoint) => Stored::Checkpoint(encode_checkpoint(checkpoint)),
        Input::Gap(gap) => Stored::Gap(parts::encode_gap(gap)),
        Input::Request(request) => Stored::Request(pb::StoredRequest {
            ticket: request.ticket,
            received_at: request.received_at,
            round_id: request.round_id.as_str().into(),
            wish: Some(match &request.action {
                BotAction::Track { transfer, coin } => {
                    stored_request::Wish::Track(parts::encode_sighting(transfer, coin))
                }
                BotAction::Forecast { entrant, probability } => stored_request::Wish::Forecast(pb::StoredForecast {
                    round_id: String::new(),
                    bot: entrant.bot.clone(),
                    model: entrant.model.clone(),
                    probability: probability.get(),
                }),
            }),
        }),
    }
}

pub(super) fn decode(stored: Stored) -> Decoded<Input> {
    Ok(match stored {
        Stored::Checkpoint(stored) => Input::Checkpoint(decode_checkpoint(stored)?),
        Stored::Gap(gap) => Input::Gap(parts::decode_gap(gap)),
        Stored::Request(stored) => Input::Request(Request {
            ticket: stored.ticket,
            received_at: stored.received_at,
            round_id: RoundId::new(&stored.round_id),
            action: match need(stored.wish, "wish")? {
                stored_request::Wish::Track(sighting) => {
                    let (transfer, coin) = parts::decode_sighting(sighting)?;
                    BotAction::Track { transfer, coin }
                }
                stored_request::Wish::Forecast(forecast) => BotAction::Forecast {
                    entrant: Entrant { bot: forecast.bot, model: forecast.model },
                    probability: Probability::new(forecast.probability)?,
                },
            },
        }),
    })
}

fn encode_checkpoint(checkpoint: &Checkpoint) -> pb::StoredCheckpoint {
    let sighting = |sighting: &Sighting| parts::encode_sighting(&sighting.transfer, &sighting.coin);
    let swap = |&Swap { coin, signer, price, in_sui }| pb::StoredSwap { coin, signer, price, in_sui };
    pb::StoredCheckpoint {
        chain_id: checkpoint.chain_id.0.clone(),
        number: checkpoint.number,
        history: checkpoint.history.map(|History { first, last }| pb::StoredHistory { first, last }),
        reading: checkpoint.reading as u32,
        thresholds: checkpoint.thresholds,
        digest: checkpoint.digest.clone(),
        time: checkpoint.time,
        stream: checkpoint.source.into_str().into(),
        behind_node: checkpoint.node_time.saturating_sub(checkpoint.time),
        sightings: checkpoint.sightings.iter().map(sighting).collect(),
        others: checkpoint.others.iter().map(parts::encode_transfer).collect(),
        swaps: checkpoint.swaps.iter().map(swap).collect(),
    }
}

fn decode_checkpoint(stored: pb::StoredCheckpoint) -> Decoded<Checkpoint> {
    let swap = |pb::StoredSwap { coin, signer, price, in_sui }| Swap { coin, signer, price, in_sui };
    let checkpoint = Checkpoint {
        chain_id: ChainId(stored.chain_id),
        number: stored.number,
        digest: stored.digest,
        reading: Reading::default(),
        thresholds: stored.thresholds,
        history: stored.history.map(|pb::StoredHistory { first, last }| History { first, last }),
        time: stored.time,
        source: stored.stream.parse()?,
        node_time: stored.time.saturating_add(stored.behind_node),
        sightings: each(stored.sightings, |sighting| {
            let (transfer, coin) = parts::decode_sighting(sighting)?;
            Ok(Sighting { transfer, coin, checkpoint: stored.number, time: stored.time })
        })?,
        others: each(stored.others, parts::decode_transfer)?,
        swaps: stored.swaps.into_iter().map(swap).collect(),
    };
    let reading = parts::decode_reading(stored.reading, checkpoint.transfers().next())?;
    Ok(Checkpoint { reading, ..checkpoint })
}
