//! Predict, in its three ways.

use std::{sync::Arc, time::Duration};

use rimba_api::v1::{PredictRequest, PredictResponse};
use rimba_core::{
    Invalid,
    chain::{Address, BotAction, Coin, Tip, Transfer, amount},
    naturalist::CallInput,
    rounds::{Call, Origin, Record, Refusal, RoundId, Source},
};
use rimba_runtime::api::{field, view};
use rimba_runtime::{clock, server::access::Caller};
use tonic::Status;

use super::Api;

const MAX_RECIPIENTS: usize = 1_024;
const MAX_REQUEST_ID: usize = 128;
/// How long a digest's checkpoint may still be on its way.
const ARRIVAL: Duration = Duration::from_secs(3);

enum Way {
    Digest(RoundId),
    Sender(Address),
    Described(Transfer, Coin),
}

impl Api {
    pub(super) async fn predict(&self, caller: Caller, request: PredictRequest) -> Result<PredictResponse, Status> {
        if request.track {
            caller.may_write()?;
        }
        let way = self.way(&request)?;
        self.replica.gate.pass().await?;
        // The rarer ways are boxed, or their large futures would be copied for every hypothetical.
        let show = |call: &Call| view::call(call, &self.roles(call), &self.replica.context.names.now(), &[]);
        let mut call = match way {
            Way::Digest(round_id) => show(&*Box::pin(self.by_digest(&caller, &round_id)).await?),
            Way::Sender(sender) => show(&*Box::pin(self.by_sender(&sender)).await?),
            Way::Described(transfer, coin) if request.track => {
                show(&*Box::pin(self.track(&caller, &request.request_id, transfer, coin)).await?)
            }
            Way::Described(transfer, coin) => show(&self.hypothetical(transfer, coin).await?),
        };
        let chain = self.replica.chain.status();
        if let Some(labels) = call.labels.as_mut().filter(|_| chain.stream.is_empty()) {
            labels.stream.clear();
        }
        Ok(PredictResponse { call: Some(call), chain: Some(chain) })
    }

    fn way(&self, request: &PredictRequest) -> Result<Way, Status> {
        let describes = !request.coin_type.is_empty()
            || !request.amount_raw.is_empty()
            || !request.amount.is_empty()
            || !request.recipients.is_empty()
            || request.track;
        if !request.transaction_digest.is_empty() {
            if describes || !request.sender.is_empty() {
                return Err(field::invalid(
                    "transaction_digest",
                    "names a sighting, so give no sender, coin_type, amount_raw, recipients or track with it",
                ));
            }
            let digest = request.transaction_digest.trim();
            if digest.len() > 44 || digest.parse::<sui_sdk_types::Digest>().is_err() {
                return Err(field::invalid(
                    "transaction_digest",
                    Invalid::new(digest, "is not a Base58 transaction digest"),
                ));
            }
            return Ok(Way::Digest(RoundId::new(digest)));
        }
        if request.sender.is_empty() {
            return Err(field::invalid("sender", "is required, unless transaction_digest is given"));
        }
        let sender = field::check("sender", request.sender.parse())?;
        if !describes {
            return Ok(Way::Sender(sender));
        }
        let coin = field::check(
            "coin_type",
            self.replica.rules.coins.find(field::required("coin_type", &request.coin_type)?),
        )?;
        let (name, amount) = match (request.amount.as_str(), request.amount_raw.as_str()) {
            ("", raw) => ("amount_raw", amount::parse_raw(field::required("amount_raw", raw)?)),
            (whole, "") => ("amount", amount::parse_whole(whole, coin.decimals)),
            _ => return Err(field::invalid("amount", "stands in place of amount_raw, so give only one of them")),
        };
        let amount = field::check(name, amount)?;
        if amount == 0 {
            return Err(field::invalid(name, "must be above zero"));
        }
        let mut recipients: Vec<Address> = field::list("recipients", &request.recipients, MAX_RECIPIENTS)?;
        let mut named = foldhash::HashSet::default();
        recipients.retain(|recipient| *recipient != sender && named.insert(*recipient));
        Ok(Way::Described(
            Transfer {
                digest: String::new(),
                sender,
                coin_type: coin.coin_type.clone(),
                amount,
                recipients,
                gains: Vec::new(),
            },
            coin.clone(),
        ))
    }

    async fn by_digest(&self, caller: &Caller, round_id: &RoundId) -> Result<Arc<Call>, Status> {
        if self.place(round_id).is_none() {
            let _waiting = caller.start_waiting()?;
            self.until(ARRIVAL, || self.place(round_id).is_some()).await;
        }
        self.call(round_id).await?.ok_or_else(|| {
            Status::not_found(format!(
                "transaction_digest: {round_id} is no sighting in this ledger. It may be under the threshold, in a coin that is not \
                 watched, or from before the ledger began; describe it with sender, coin_type and amount_raw instead"
            ))
        })
    }

    async fn by_sender(&self, sender: &Address) -> Result<Arc<Call>, Status> {
        let newest = || self.replica.state.read().naturalist.resolver().sightings_of(sender).next().cloned();
        if newest().is_none() {
            self.replica.feed.catch_up().await?;
        }
        newest().ok_or_else(|| {
            Status::not_found(format!(
                "sender: {sender} has no open round. Add coin_type and amount_raw for the forecast if it made that transfer next, \
                 or use GetWallet (/v1/wallet, or `rimba wallet`) for its past"
            ))
        })
    }

    async fn hypothetical(&self, transfer: Transfer, coin: Coin) -> Result<Call, Status> {
        let replica = &self.replica;
        let mut may_wait = replica.rules.walrus;
        let mut fitted = None;
        loop {
            let call = {
                let state = replica.state.read();
                // Before the first checkpoint the label is a placeholder, which `predict` clears.
                let tip =
                    state.tip.unwrap_or_else(|| Tip { checkpoint: 0, time: clock::now(), source: Source::Custom });
                let described = CallInput::described(transfer.clone(), coin.clone(), tip);
                let now = if tip.source.is_real() { clock::now() } else { tip.time };
                let input = CallInput { origin: Origin::Hypothetical, now, ..described };
                state.call(input.named_by(&replica.context.names.now()))
            };
            let Some(call) = call else {
                match &mut fitted {
                    None => fitted = Some(replica.fitted.subscribe()),
                    Some(fitted) => _ = fitted.changed().await,
                }
                continue;
            };
            if replica.rules.walrus {
                replica.recall_queue.push(call.species);
            }
            let recalled = || replica.state.read().naturalist.notebook().is_some();
            if !std::mem::take(&mut may_wait) || call.labels.memory != rimba_core::rounds::Memory::None {
                return Ok(call);
            }
            Box::pin(self.until(replica.context.config.walrus.recall_wait, recalled)).await;
        }
    }

    async fn track(
        &self,
        caller: &Caller,
        request_id: &str,
        transfer: Transfer,
        coin: Coin,
    ) -> Result<Arc<Call>, Status> {
        if !(1..=MAX_REQUEST_ID).contains(&request_id.len()) {
            return Err(field::invalid(
                "request_id",
                format_args!("track needs one of 1 to {MAX_REQUEST_ID} bytes, so that a retry opens no second round"),
            ));
        }
        let round_id = RoundId::tracked(caller.name().unwrap_or_default(), request_id);
        if self.place(&round_id).is_none() {
            match self.request(caller, round_id.clone(), BotAction::Track { transfer: transfer.clone(), coin }).await? {
                Record::Call(call) => return Ok(call),
                Record::Refused(Refusal::Repeated) => {}
                _ => return Err(super::request::no_checkpoint()),
            }
        }
        let call =
            self.call(&round_id).await?.ok_or_else(|| Status::unavailable("this replica is rebuilding; try again"))?;
        if call.sighting.transfer != transfer {
            return Err(Status::already_exists(format!(
                "request_id: it opened the round {round_id} for another transfer"
            )));
        }
        Ok(call)
    }
}
