//! The flags that say which rounds are wanted, for `watch`, `rounds` and `score` alike.

use chrono::{NaiveDate, NaiveTime};
use clap::{Args, ValueEnum};
use rimba_api::{
    Timestamp,
    v1::{Movement, SubscribeCallsRequest},
};
use rimba_runtime::api::field;

#[derive(Args)]
pub struct Period {
    /// Only from this UTC day or RFC 3339 time on
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub from: Option<Timestamp>,
    /// Only before this UTC day or RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub before: Option<Timestamp>,
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    let day = text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc());
    day.or_else(|_| text.parse())
        .map(Timestamp::from)
        .map_err(|_| "give a day such as 2026-11-07, or a time such as 2026-11-07T12:00:00Z")
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only this coin, by symbol or type; repeat it for several
    #[arg(long)]
    coin: Vec<String>,
    /// Only from this many whole coins
    #[arg(long, value_name = "AMOUNT", requires = "coin")]
    min_amount: Option<String>,
    /// Only from this many US dollars, by RIMBA's estimate
    #[arg(long, value_name = "DOLLARS")]
    min_usd: Option<f64>,
    /// Only from this wallet; repeat it for several
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    sender: Vec<String>,
    /// Only to this wallet; repeat it for several
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    recipient: Vec<String>,
    /// Only from or to this wallet; repeat it for several, or give @FILE with one on each line
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', value_parser = addresses)]
    address: Vec<Addresses>,
    /// Only this movement; repeat it for several. Without it, a name or kind passes no sweep, internal move or
    /// money between hubs. The CSV's spelling, between_hubs, works too
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    movement: Vec<Kind>,
    /// Only if the money's chance of reaching a hub within the hour is at least this
    #[arg(long, value_name = "P")]
    min_hub_chance: Option<f64>,
    /// Not from this wallet; repeat it for several
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    exclude_sender: Vec<String>,
    /// Only from this name, such as Binance
    #[arg(long, value_name = "NAME")]
    payer_name: Option<String>,
    /// Only from this kind of name, such as exchange
    #[arg(long, value_name = "KIND")]
    payer_kind: Option<String>,
    /// Only to this name, or its deposit addresses. A hub with no name goes by its address
    #[arg(long, value_name = "NAME")]
    payee_name: Option<String>,
    /// Only to this kind of name
    #[arg(long, value_name = "KIND")]
    payee_kind: Option<String>,
    /// Not from senders that made 10 or more large transfers in the 24 h before
    #[arg(long)]
    no_routine: bool,
    /// Only from senders at their first large transfer
    #[arg(long)]
    never_seen: bool,
    /// Only calls of at least this probability
    #[arg(long, value_name = "P")]
    min_probability: Option<f64>,
    /// Only calls of at most this probability
    #[arg(long, value_name = "P")]
    max_probability: Option<f64>,
    /// Also rounds that bots asked to have tracked
    #[arg(long)]
    include_tracked: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Deposit = Movement::Deposit as isize,
    Withdrawal = Movement::Withdrawal as isize,
    Sweep = Movement::Sweep as isize,
    Internal = Movement::Internal as isize,
    #[value(alias = "between_hubs")]
    BetweenHubs = Movement::BetweenHubs as isize,
    Other = Movement::Other as isize,
}

#[derive(Clone)]
struct Addresses(Vec<String>);

fn addresses(given: &str) -> Result<Addresses, String> {
    match given.strip_prefix('@') {
        None => Ok(Addresses(vec![given.into()])),
        Some(file) => rimba_rounds_csv::read_addresses(file).map(Addresses).map_err(|cause| cause.to_string()),
    }
}

impl From<Filters> for SubscribeCallsRequest {
    fn from(flags: Filters) -> Self {
        Self {
            coin_types: flags.coin.iter().flat_map(|coins| field::split(coins)).map(String::from).collect(),
            min_amount: flags.min_amount.unwrap_or_default(),
            min_usd: flags.min_usd,
            addresses: flags.address.into_iter().flat_map(|given| given.0).collect(),
            movements: flags.movement.into_iter().map(|kind| kind as i32).collect(),
            min_hub_chance: flags.min_hub_chance,
            senders: flags.sender,
            recipients: flags.recipient,
            exclude_senders: flags.exclude_sender,
            payer_name: flags.payer_name.unwrap_or_default(),
            payer_kind: flags.payer_kind.unwrap_or_default(),
            payee_name: flags.payee_name.unwrap_or_default(),
            payee_kind: flags.payee_kind.unwrap_or_default(),
            exclude_routine: flags.no_routine,
            never_seen_only: flags.never_seen,
            min_probability: flags.min_probability,
            max_probability: flags.max_probability,
            include_tracked: flags.include_tracked,
            ..Self::default()
        }
    }
}
