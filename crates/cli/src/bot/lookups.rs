//! `rimba wallet`, `rimba rounds`, `rimba flows` and `rimba trace`.

use clap::{Args, ValueEnum};
use rimba_api::v1::{
    GetFlowsRequest, GetWalletRequest, ListRoundsRequest, ListRoundsResponse, Order, RoundState, SubscribeCallsRequest,
    TraceRoundRequest,
};
use rimba_runtime::same_filters;

use super::{Filters, Period, Server, refusal};
use crate::show;

#[derive(Args)]
pub struct Wallet {
    /// Any Sui address, or an owner's name such as Binance
    address: String,
    /// Print the response as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Wallet {
    pub async fn run(self) -> anyhow::Result<()> {
        let request = GetWalletRequest { address: self.address };
        let wallet = self.server.scorer().await?.get_wallet(request).await.map_err(refusal)?.into_inner();
        if self.json { show::json(&wallet) } else { show::say(show::wallet(&wallet)) }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum State {
    Pending = RoundState::Pending as isize,
    Yes = RoundState::Yes as isize,
    No = RoundState::No as isize,
    Void = RoundState::Void as isize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Newest = Order::Unspecified as isize,
    Oldest = Order::Oldest as isize,
    Dollars = Order::Dollars as isize,
    Amount = Order::Amount as isize,
}

#[derive(Args)]
pub struct Rounds {
    /// What comes first, out of all the rounds that match
    #[arg(long, value_enum, default_value_t = Sort::Newest, ignore_case = true)]
    sort: Sort,
    /// Only rounds in this state
    #[arg(long, ignore_case = true)]
    state: Option<State>,
    #[command(flatten)]
    period: Period,
    /// The most rounds to print
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// Print the rounds as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    filters: Filters,
}

impl Rounds {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut client = self.server.scorer().await?;
        let filters = SubscribeCallsRequest::from(self.filters);
        let focus = show::Focus::new(&filters);
        let request = ListRoundsRequest {
            state: self.state.map_or(0, |state| state as i32),
            order: self.sort as i32,
            start_time: self.period.from,
            end_time: self.period.before,
            ..same_filters!(filters => ListRoundsRequest)
        };
        let mut all = ListRoundsResponse::default();
        loop {
            let page_size = (self.count - all.rounds.len() as u32).min(1_000);
            let request = ListRoundsRequest { page_size, page_token: all.next_page_token, ..request.clone() };
            let mut page = client.list_rounds(request).await.map_err(refusal)?.into_inner();
            all.rounds.append(&mut page.rounds);
            all = ListRoundsResponse { rounds: all.rounds, ..page };
            if all.next_page_token.is_empty() || all.rounds.len() >= self.count as usize {
                break;
            }
        }
        show::warn(&all.warning);
        let mut advice = show::PriceAdvice::default();
        all.rounds.iter().flat_map(|round| &round.call).for_each(|call| advice.give(call));
        if self.json {
            return show::json(&all);
        }
        all.rounds.iter().filter_map(|round| show::round_line(round, &focus)).try_for_each(show::say)?;
        if all.rounds.is_empty() {
            eprintln!("No round matches.");
        } else if !all.next_page_token.is_empty() {
            eprintln!("There are more: raise --count.");
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Flows {
    #[command(flatten)]
    period: Period,
    /// Only this coin, by symbol or type
    #[arg(long)]
    coin: Option<String>,
    /// Also give a series with steps this long, such as 1h
    #[arg(long, value_name = "TIME")]
    every: Option<humantime::Duration>,
    /// Only this name, or the hub with this address
    #[arg(long)]
    name: Option<String>,
    /// Only this kind of name, such as exchange
    #[arg(long)]
    kind: Option<String>,
    /// Print the response as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Flows {
    pub async fn run(self) -> anyhow::Result<()> {
        let request = GetFlowsRequest {
            start_time: self.period.from,
            end_time: self.period.before,
            coin_type: self.coin.unwrap_or_default(),
            name: self.name.unwrap_or_default(),
            kind: self.kind.unwrap_or_default(),
            interval: self.every.map(|every| std::time::Duration::from(every).into()),
        };
        let flows = self.server.scorer().await?.get_flows(request).await.map_err(refusal)?.into_inner();
        if self.json { show::json(&flows) } else { show::say(show::flows(&flows)) }
    }
}

#[derive(Args)]
pub struct Trace {
    /// A round's id, which for a sighting is its transaction's digest
    round_id: String,
    /// Print the response as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Trace {
    pub async fn run(self) -> anyhow::Result<()> {
        let request = TraceRoundRequest { round_id: self.round_id };
        let trace = self.server.scorer().await?.trace_round(request).await.map_err(refusal)?.into_inner();
        if self.json { show::json(&trace) } else { show::say(show::trace(&trace)) }
    }
}
