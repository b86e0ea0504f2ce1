//! Which rounds a caller wants. Subscriptions, lists, the CSV and the scorecard all ask here.

use std::ops::RangeInclusive;

use crate::api::field;
use foldhash::HashSet;
use rimba_api::v1::{GetScorecardRequest, ListRoundsRequest, SubscribeCallsRequest};
use rimba_core::{
    chain::{Address, Coin, CoinType, Coins, amount},
    forecast::Probability,
    rounds::{Call, Origin},
    wallets::{Directory, Owner},
};
use tonic::Status;

const MAX_ADDRESSES: usize = 10_000;
const MAX_COINS: usize = 100;

/// Moves the filters of one request into a request of the other kind.
#[macro_export]
macro_rules! same_filters {
    ($from:expr => $to:ident) => {
        $crate::same_filters!($from => $to: coin_type coin_types min_amount min_amount_raw min_usd senders recipients
            exclude_senders payer_name payer_kind payee_name payee_kind min_probability max_probability exclude_routine
            never_seen_only include_tracked)
    };
    ($from:expr => $to:ident: $($field:ident)*) => {{
        let from = $from;
        $to { $($field: from.$field,)* ..Default::default() }
    }};
}

/// What a filter needs to know of a round. Addresses are given as their fingerprints.
pub struct Facts<'a, R> {
    pub sender: u64,
    /// Each with what it got, if that is known.
    pub recipients: R,
    pub coin_type: &'a CoinType,
    pub amount: u128,
    pub usd_value: Option<f64>,
    pub probability: f64,
    pub routine: bool,
    pub seen_before: bool,
    pub tracked: bool,
}

/// An empty list, and an empty owner, let every round pass.
#[derive(Clone, Debug, PartialEq)]
pub struct RoundFilter {
    pub senders: HashSet<u64>,
    pub recipients: HashSet<u64>,
    excluded: HashSet<u64>,
    /// Each with its least amount.
    coins: Vec<(CoinType, u128)>,
    least_usd: Option<f64>,
    /// Whether a transfer with no price passes `least_usd`.
    unpriced: bool,
    payer: Owner,
    payee: Owner,
    probability: RangeInclusive<f64>,
    routine: bool,
    seen_before: bool,
    tracked: bool,
}

impl RoundFilter {
    pub fn of_subscription(request: &SubscribeCallsRequest, coins: &Coins) -> Result<Self, Status> {
        let low = field::check("min_probability", Probability::new(request.min_probability.unwrap_or(0.0)))?;
        let high = field::check("max_probability", Probability::new(request.max_probability.unwrap_or(1.0)))?;
        if low > high {
            return Err(field::invalid("min_probability", "is above max_probability"));
        }
        if request.min_usd.is_some_and(|dollars| !(0.0..f64::INFINITY).contains(&dollars)) {
            return Err(field::invalid("min_usd", "must be a number of dollars from zero up"));
        }
        let wallets = |name: &str, texts: &[String]| -> Result<_, Status> {
            Ok(field::list(name, texts, MAX_ADDRESSES)?.iter().map(Address::fingerprint).collect())
        };
        Ok(Self {
            senders: wallets("senders", &request.senders)?,
            recipients: wallets("recipients", &request.recipients)?,
            excluded: wallets("exclude_senders", &request.exclude_senders)?,
            coins: least_amounts(request, coins)?,
            least_usd: request.min_usd,
            unpriced: true,
            payer: Owner::new(&request.payer_name, &request.payer_kind),
            payee: Owner::new(&request.payee_name, &request.payee_kind),
            probability: low.get()..=high.get(),
            routine: !request.exclude_routine,
            seen_before: !request.never_seen_only,
            tracked: request.include_tracked,
        })
    }

    /// The state and the period are left to the caller.
    pub fn of_list(request: &ListRoundsRequest, coins: &Coins) -> Result<Self, Status> {
        let wallet =
            |name, text| field::optional(name, text, |text| text.parse().map(|one: Address| one.fingerprint()));
        let mut filter = Self::of_subscription(&same_filters!(request.clone() => SubscribeCallsRequest), coins)?;
        filter.senders.extend(wallet("sender", &request.sender)?);
        filter.recipients.extend(wallet("recipient", &request.recipient)?);
        Ok(filter)
    }

    /// A score of large transfers must not hold small ones, so here an unpriced round fails `min_usd`.
    pub fn of_scorecard(request: &GetScorecardRequest, coins: &Coins) -> Result<Self, Status> {
        let filter = Self::of_subscription(&same_filters!(request.clone() => SubscribeCallsRequest), coins)?;
        Ok(Self { unpriced: false, ..filter })
    }

    pub fn passes(
        &self,
        round: Facts<'_, impl Iterator<Item = (u64, Option<u128>)> + Clone>,
        names: &Directory,
    ) -> bool {
        let is_owned = |wallet: u64, wanted: &Owner| names.get(wallet).is_some_and(|owner| owner.fits(wanted));
        // With a payee's name or kind, only what went to such payees counts toward a least amount.
        let amount = if self.payee.is_empty() {
            Some(round.amount)
        } else {
            let wanted = round.recipients.clone().filter(|(one, _)| is_owned(*one, &self.payee));
            wanted.map(|(_, share)| share.unwrap_or(round.amount)).reduce(u128::saturating_add)
        };
        let Some(amount) = amount.map(|amount| amount.min(round.amount)) else { return false };
        let dollars = round.usd_value.map(|dollars| dollars * (amount as f64 / round.amount.max(1) as f64));
        let is_enough = |(coin_type, least): &(CoinType, u128)| amount >= *least && coin_type == round.coin_type;
        (self.tracked || !round.tracked)
            && (self.routine || !round.routine)
            && (self.seen_before || !round.seen_before)
            && self.probability.contains(&round.probability)
            && (dollars >= self.least_usd || (dollars.is_none() && self.unpriced))
            && (self.coins.is_empty() || self.coins.iter().any(is_enough))
            && (self.senders.is_empty() || self.senders.contains(&round.sender))
            && !self.excluded.contains(&round.sender)
            && (self.payer.is_empty() || is_owned(round.sender, &self.payer))
            && (self.recipients.is_empty() || round.recipients.clone().any(|(one, _)| self.recipients.contains(&one)))
    }

    pub fn passes_call(&self, call: &Call, names: &Directory) -> bool {
        let transfer = &call.sighting.transfer;
        let facts = Facts {
            sender: transfer.sender.fingerprint(),
            recipients: transfer.shares().map(|(recipient, share)| (recipient.fingerprint(), share)),
            coin_type: &transfer.coin_type,
            amount: transfer.amount,
            usd_value: call.dollars(&names.coins),
            probability: call.probability(),
            routine: call.routine,
            seen_before: call.seen_before,
            tracked: call.origin != Origin::Sighting,
        };
        self.passes(facts, names)
    }
}

fn least_amounts(request: &SubscribeCallsRequest, known: &Coins) -> Result<Vec<(CoinType, u128)>, Status> {
    let mut coins: Vec<&Coin> =
        field::optional("coin_type", &request.coin_type, |text| known.find(text))?.into_iter().collect();
    for text in field::list::<String>("coin_types", &request.coin_types, MAX_COINS)? {
        coins.push(field::check("coin_types", known.find(&text))?);
    }
    let raw = field::optional("min_amount_raw", &request.min_amount_raw, amount::parse_raw)?;
    if raw.is_some() && (coins.is_empty() || coins.iter().any(|coin| *coin != coins[0])) {
        return Err(field::invalid(
            "min_amount_raw",
            "needs coin_type, and no other coin, since base units differ between coins",
        ));
    }
    if coins.is_empty() && !request.min_amount.is_empty() {
        return Err(field::invalid("min_amount", "needs coin_type or coin_types. For any coin, give min_usd"));
    }
    let least = |coin: &Coin| {
        let whole =
            field::optional("min_amount", &request.min_amount, |text| amount::parse_whole(text, coin.decimals))?;
        Ok((coin.coin_type.clone(), whole.max(raw).unwrap_or(0)))
    };
    coins.into_iter().map(least).collect()
}
