//! Which calls a subscriber wants.

use std::ops::RangeInclusive;

use foldhash::HashSet;
use rimba_api::v1::SubscribeCallsRequest;
use rimba_core::{
    chain::{Address, CoinType, Coins, amount},
    forecast::Probability,
    rounds::{Call, Origin},
};
use rimba_ledger::field;
use tonic::Status;

const MAX_SENDERS: usize = 10_000;

pub(super) struct Filter {
    coin_type: Option<CoinType>,
    least: u128,
    senders: HashSet<Address>,
    probability: RangeInclusive<f64>,
    tracked: bool,
}

impl Filter {
    pub(super) fn new(request: &SubscribeCallsRequest, coins: &Coins) -> Result<Self, Status> {
        let coin_type = field::optional("coin_type", &request.coin_type, |text| coins.find(text))?
            .map(|coin| coin.coin_type.clone());
        let least = field::optional("min_amount_raw", &request.min_amount_raw, amount::parse_raw)?;
        if least.is_some() && coin_type.is_none() {
            return Err(field::invalid("min_amount_raw", "needs coin_type, since base units differ between coins"));
        }
        let low = field::check("min_probability", Probability::new(request.min_probability.unwrap_or(0.0)))?;
        let high = field::check("max_probability", Probability::new(request.max_probability.unwrap_or(1.0)))?;
        if low > high {
            return Err(field::invalid("min_probability", "is above max_probability"));
        }
        Ok(Self {
            coin_type,
            least: least.unwrap_or(0),
            senders: field::list::<Address>("senders", &request.senders, MAX_SENDERS)?.into_iter().collect(),
            probability: low.get()..=high.get(),
            tracked: request.include_tracked,
        })
    }

    pub(super) fn passes(&self, call: &Call) -> bool {
        let transfer = &call.sighting.transfer;
        (self.tracked || call.origin == Origin::Sighting)
            && self.coin_type.as_ref().is_none_or(|coin_type| *coin_type == transfer.coin_type)
            && transfer.amount >= self.least
            && (self.senders.is_empty() || self.senders.contains(&transfer.sender))
            && self.probability.contains(&call.probability())
    }
}
