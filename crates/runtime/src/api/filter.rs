//! Which rounds a caller wants. Subscriptions, lists, the CSV and the scorecard all ask here.

use std::ops::RangeInclusive;

use crate::api::{field, view};
use foldhash::HashSet;
use rimba_api::v1::{GetScorecardRequest, ListRoundsRequest, SubscribeCallsRequest};
use rimba_core::{
    chain::{Address, Coin, CoinType, Coins, Transfer, amount},
    forecast::{Forecaster, Probability},
    rounds::{Call, Chance, Origin},
    wallets::{Directory, Movement, Owner, Party, Roles},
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
            never_seen_only include_tracked movements addresses min_hub_chance)
    };
    ($from:expr => $to:ident: $($field:ident)*) => {{
        let from = $from;
        $to { $($field: from.$field,)* ..Default::default() }
    }};
}

/// What a filter needs to know of a round. Addresses are given as their fingerprints.
pub struct Facts<'a, R> {
    pub payer: Party,
    /// An iterator of [`Paid`].
    pub payees: R,
    pub coin_type: &'a CoinType,
    pub amount: u128,
    pub usd_value: Option<f64>,
    pub probability: f64,
    pub hub_chance: Option<f64>,
    pub routine: bool,
    pub seen_before: bool,
    pub tracked: bool,
}

#[derive(Clone, Copy)]
pub struct Paid {
    pub payee: Party,
    /// `None` if it is not known.
    pub share: Option<u128>,
    pub movement: Movement,
}

/// A transfer's payer and payees, as [`Facts`] takes them.
pub fn parties<'a>(transfer: &'a Transfer, roles: &'a Roles) -> (Party, impl Iterator<Item = Paid> + 'a) {
    let party = |address: &Address, hub: Option<Address>| Party {
        wallet: address.fingerprint(),
        hub: hub.map_or(0, |hub| hub.fingerprint()),
    };
    let payees = transfer.shares().zip(&roles.payees);
    (
        party(&transfer.sender, roles.payer),
        payees.map(move |((payee, share), &(hub, movement))| Paid { payee: party(payee, hub), share, movement }),
    )
}

/// An empty list, and an empty owner, let every round pass.
#[derive(Clone, Debug, PartialEq)]
pub struct RoundFilter {
    pub senders: HashSet<u64>,
    pub recipients: HashSet<u64>,
    /// On either side.
    addresses: HashSet<u64>,
    excluded: HashSet<u64>,
    movements: Vec<Movement>,
    least_hub_chance: Option<f64>,
    /// Each with its least amount.
    coins: Vec<(CoinType, u128)>,
    least_usd: Option<f64>,
    /// Whether a transfer with no price passes `least_usd`.
    unpriced: bool,
    payer: Owner,
    payee: Owner,
    probability: RangeInclusive<f64>,
    /// What the sender must be, if it matters.
    routine: Option<bool>,
    seen_before: Option<bool>,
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
        let movement = |number: &i32| {
            let known = Movement::ALL.into_iter().find(|known| i32::from(view::movement(*known)) == *number);
            known.ok_or_else(|| field::invalid("movements", format_args!("{number} is not a Movement")))
        };
        let wallets = |name: &str, texts: &[String]| -> Result<_, Status> {
            Ok(field::list(name, texts, MAX_ADDRESSES)?.iter().map(Address::fingerprint).collect())
        };
        Ok(Self {
            senders: wallets("senders", &request.senders)?,
            recipients: wallets("recipients", &request.recipients)?,
            excluded: wallets("exclude_senders", &request.exclude_senders)?,
            addresses: wallets("addresses", &request.addresses)?,
            movements: request.movements.iter().map(movement).collect::<Result<_, _>>()?,
            least_hub_chance: field::check("min_hub_chance", request.min_hub_chance.map(Probability::new).transpose())?
                .map(Probability::get),
            coins: least_amounts(request, coins)?,
            least_usd: request.min_usd,
            unpriced: true,
            payer: Owner::new(&request.payer_name, &request.payer_kind),
            payee: Owner::new(&request.payee_name, &request.payee_kind),
            probability: low.get()..=high.get(),
            routine: request.exclude_routine.then_some(false),
            seen_before: request.never_seen_only.then_some(false),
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
        if request.routine_only && filter.routine.replace(true).is_some() {
            return Err(field::invalid("routine_only", "contradicts exclude_routine"));
        }
        if request.seen_before_only && filter.seen_before.replace(true).is_some() {
            return Err(field::invalid("seen_before_only", "contradicts never_seen_only"));
        }
        Ok(filter)
    }

    /// A score of large transfers must not hold small ones, so here an unpriced round fails `min_usd`.
    pub fn of_scorecard(request: &GetScorecardRequest, coins: &Coins) -> Result<Self, Status> {
        let filter = Self::of_subscription(&same_filters!(request.clone() => SubscribeCallsRequest), coins)?;
        Ok(Self { unpriced: false, ..filter })
    }

    /// Why it can match nothing, or an empty text.
    pub fn warning(&self, names: &Directory) -> String {
        names.doubt(&self.payer).or_else(|| names.doubt(&self.payee)).unwrap_or_default()
    }

    /// How much of a round it asks for, in base units. `None` if the round does not pass.
    pub fn share(&self, round: Facts<'_, impl Iterator<Item = Paid>>, names: &Directory) -> Option<u128> {
        let payer = round.payer;
        let fits = (self.tracked || !round.tracked)
            && self.routine.is_none_or(|routine| routine == round.routine)
            && self.seen_before.is_none_or(|seen_before| seen_before == round.seen_before)
            && self.probability.contains(&round.probability)
            && round.hub_chance >= self.least_hub_chance
            && (self.senders.is_empty() || self.senders.contains(&payer.wallet))
            && !self.excluded.contains(&payer.wallet)
            && (self.payer.is_empty() || names.is_owned(payer, &self.payer));
        let amount = match fits.then(|| self.picks_payees(payer))? {
            false => round.amount,
            true => {
                let wanted = round.payees.filter(|paid| self.wants(payer, paid, names));
                wanted.map(|paid| paid.share.unwrap_or(round.amount)).reduce(u128::saturating_add)?.min(round.amount)
            }
        };
        let dollars = round.usd_value.map(|dollars| dollars * (amount as f64 / round.amount.max(1) as f64));
        let is_enough = |(coin_type, least): &(CoinType, u128)| amount >= *least && coin_type == round.coin_type;
        let is_worth_it = dollars >= self.least_usd || (dollars.is_none() && self.unpriced);
        (is_worth_it && (self.coins.is_empty() || self.coins.iter().any(is_enough))).then_some(amount)
    }

    fn goes_by_owner(&self) -> bool {
        !self.payer.is_empty() || !self.payee.is_empty()
    }

    fn picks_payees(&self, payer: Party) -> bool {
        let by_address = !self.addresses.is_empty() && !self.addresses.contains(&payer.wallet);
        by_address || self.goes_by_owner() || !self.recipients.is_empty() || !self.movements.is_empty()
    }

    fn wants(&self, payer: Party, &Paid { payee, movement, .. }: &Paid, names: &Directory) -> bool {
        let is_withdrawal = movement == Movement::Deposit && payer.is_hub();
        let is_asked = match self.movements.is_empty() {
            true => !(self.goes_by_owner() && movement.is_plumbing()),
            false => {
                self.movements.contains(&movement) || (is_withdrawal && self.movements.contains(&Movement::Withdrawal))
            }
        };
        is_asked
            // What a deposit address pays is its owner's money only once it was counted as a deposit.
            && (self.payer.is_empty() || !payer.is_deposit_address() || movement == Movement::Sweep)
            && (self.payee.is_empty() || names.is_owned(payee, &self.payee))
            && (self.recipients.is_empty() || self.recipients.contains(&payee.wallet))
            && (self.addresses.is_empty() || [payer, payee].iter().any(|party| self.addresses.contains(&party.wallet)))
    }

    /// `None` if the call does not pass. Otherwise the positions of the payees that it asks for and that would
    /// not be shown anyway.
    pub fn match_call(&self, call: &Call, roles: &Roles, names: &Directory) -> Option<Vec<usize>> {
        let transfer = &call.sighting.transfer;
        let (payer, payees) = parties(transfer, roles);
        let facts = Facts {
            payer,
            payees,
            coin_type: &transfer.coin_type,
            amount: transfer.amount,
            usd_value: call.dollars(&names.coins),
            probability: call.probability(),
            hub_chance: call.outlook.get(Chance::Hub60, Forecaster::Blend),
            routine: call.routine,
            seen_before: call.seen_before,
            tracked: call.origin != Origin::Sighting,
        };
        self.share(facts, names)?;
        if transfer.recipients.len() <= view::MOST_PAYEES || !self.picks_payees(payer) {
            return Some(Vec::new());
        }
        let small = parties(transfer, roles).1.enumerate().skip(view::MOST_PAYEES);
        Some(small.filter(|(_, paid)| self.wants(payer, paid, names)).map(|(position, _)| position).collect())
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
