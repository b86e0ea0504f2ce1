//! SubmitForecast.

use rimba_api::v1::{SubmitForecastRequest, SubmitForecastResponse};
use rimba_core::{
    SECOND,
    chain::BotAction,
    forecast::Probability,
    naturalist::{FORECAST_WINDOW, MAX_BOTS_PER_ROUND, MAX_MODELS_PER_BOT},
    rounds::{Entrant, Record, Refusal, RoundId, entrant::check_name},
};
use rimba_runtime::api::field;
use rimba_runtime::{clock, server::access::Caller};
use tonic::Status;

use super::Api;

impl Api {
    pub(super) async fn submit_forecast(
        &self,
        caller: Caller,
        request: SubmitForecastRequest,
    ) -> Result<SubmitForecastResponse, Status> {
        caller.may_write()?;
        let round_id = field::round_id("round_id", &request.round_id)?;
        let probability = request.probability.ok_or_else(|| field::invalid("probability", "is required"))?;
        let probability = field::check("probability", Probability::new(probability))?;
        let bot = caller.name().unwrap_or(request.bot.trim()).to_owned();
        field::check("bot", check_name(&bot))?;
        field::optional("model", &request.model, |model| check_name(model.trim()))?;
        let entrant = Entrant { bot, model: request.model.trim().to_owned() };
        self.replica.gate.pass().await?;
        if self.place(&round_id).is_none() {
            self.replica.feed.catch_up().await?;
        }
        // Only the leader's answer counts, but what this replica can refuse never reaches the store.
        let admitted = {
            let state = self.replica.state.read();
            let now = state.tip.map_or(0, |tip| if tip.source.is_real() { clock::now() } else { tip.time });
            state.naturalist.admit_forecast(&round_id, &entrant, now)
        };
        admitted.map_err(|refusal| refused(refusal, &round_id))?;
        let action = BotAction::Forecast { entrant: entrant.clone(), probability };
        match self.request(&caller, round_id.clone(), action).await? {
            Record::Refused(refusal) => Err(refused(refusal, &round_id)),
            _ => Ok(SubmitForecastResponse {
                bot: entrant.bot,
                model: entrant.model,
                chain: Some(self.replica.chain.status()),
            }),
        }
    }
}

fn refused(refusal: Refusal, round_id: &RoundId) -> Status {
    match refusal {
        Refusal::UnknownRound | Refusal::NoCheckpoint => {
            Status::not_found(format!("round_id: this ledger has no round {round_id}"))
        }
        Refusal::Repeated => Status::already_exists(
            "this bot already has a forecast on the round under that model, and it cannot be changed",
        ),
        Refusal::Late => Status::failed_precondition(format!(
            "too late: a forecast must come within {} s of the sighting's checkpoint, while the round is open",
            FORECAST_WINDOW / SECOND
        )),
        Refusal::TooManyBots => Status::resource_exhausted(format!(
            "the round has forecasts from the limit of {MAX_BOTS_PER_ROUND} bots, or from {MAX_MODELS_PER_BOT} of this bot's models"
        )),
        Refusal::NotASighting => Status::failed_precondition("round_id: a tracked round takes no forecasts"),
    }
}
