//! `rimba score`, and the filter that it shares with `rimba backtest`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use clap::Args;
use rimba_api::v1::{Event, GetLeaderboardRequest, GetScorecardRequest, GetScorecardResponse, SubscribeCallsRequest};
use rimba_core::{offline::CsvRound, rounds::Call};
use rimba_runtime::{Config, same_filters};

use crate::{
    bot::{Filters, Period, Server, refusal},
    settings::ConfigFile,
    show,
};

#[derive(Args)]
pub struct Score {
    /// A rounds CSV, whose recorded forecasts are scored, with any p_* column of your own [default: ask the running service]
    file: Option<PathBuf>,
    /// Print the leaderboard of RIMBA's forecasters and the bots
    #[arg(long, conflicts_with_all = ["file", "event", "within"])]
    leaderboard: bool,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    report: Report,
}

#[derive(Args)]
pub struct Report {
    /// Only rounds of this stream: tatum, public, custom, replay or simulated
    #[arg(long)]
    stream: Option<String>,
    /// Only rounds of this memory: walrus, local or none
    #[arg(long)]
    memory: Option<String>,
    #[command(flatten)]
    period: Period,
    /// Score this event of the outlook, in place of the main question
    #[arg(long, value_parser = ["move", "large-move", "forward", "reach-hub"])]
    event: Option<String>,
    /// The event's minutes: 1, 2 or 5 for a move, 15 or 60 for a large one [default: the horizon, or the shortest]
    #[arg(long, value_name = "MINUTES")]
    within: Option<u32>,
    /// Print the response as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Score {
    pub async fn run(self) -> anyhow::Result<()> {
        if let Some(file) = &self.file {
            let rows = rimba_rounds_csv::read_file_to_score(file).with_context(|| file.display().to_string())?;
            return self.report.print_rows(&rows, None, &self.config.load()?);
        }
        let (mut scorer, request) = (self.server.scorer().await?, self.report.request());
        if !self.leaderboard {
            return self.report.print(&scorer.get_scorecard(request).await.map_err(refusal)?.into_inner());
        }
        let mut filters = SubscribeCallsRequest::from(self.report.filters);
        let coin_type = filters.coin_types.pop().unwrap_or_default();
        ensure!(filters == Default::default(), "--leaderboard takes one --coin, and none of the other filters");
        let GetScorecardRequest { stream, memory, start_time, end_time, question, .. } = request;
        let request = GetLeaderboardRequest { stream, memory, coin_type, start_time, end_time, question };
        let board = scorer.get_leaderboard(request).await.map_err(refusal)?.into_inner();
        if self.report.json { show::json(&board) } else { show::say(show::leaderboard(&board)) }
    }
}

impl Report {
    /// Scores `calls` if given, and otherwise the forecasts that the rows record.
    pub fn print_rows(&self, rows: &[CsvRound], calls: Option<&[Arc<Call>]>, config: &Config) -> anyhow::Result<()> {
        let card = rimba_scorer::score_rows(rows, calls, &self.request(), config.load_names()?.now(), config.headline);
        self.print(&card.map_err(refusal)?)
    }

    /// Refuses a bad filter before any long work.
    pub fn check(&self, config: &Config) -> anyhow::Result<()> {
        // Which times an event has depends on the file's horizon.
        let request = GetScorecardRequest { within_minutes: 0, ..self.request() };
        rimba_scorer::score_rows(&[], None, &request, config.load_names()?.now(), config.headline)
            .map(drop)
            .map_err(refusal)
    }

    fn print(&self, card: &GetScorecardResponse) -> anyhow::Result<()> {
        show::warn(&card.warning);
        if self.json { show::json(card) } else { show::say(show::scorecard(card)) }
    }

    fn request(&self) -> GetScorecardRequest {
        let event_name = self.event.as_ref().map(|event| format!("EVENT_{}", event.replace('-', "_").to_uppercase()));
        GetScorecardRequest {
            stream: self.stream.clone().unwrap_or_default(),
            memory: self.memory.clone().unwrap_or_default(),
            start_time: self.period.from,
            end_time: self.period.before,
            event: event_name.as_deref().and_then(Event::from_str_name).unwrap_or_default().into(),
            within_minutes: self.within.unwrap_or(0),
            ..same_filters!(SubscribeCallsRequest::from(self.filters.clone()) => GetScorecardRequest)
        }
    }
}

pub fn read_rows(file: &Path) -> anyhow::Result<Vec<CsvRound>> {
    rimba_rounds_csv::read_file(file).with_context(|| file.display().to_string())
}
