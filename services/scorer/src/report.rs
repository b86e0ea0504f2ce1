//! Scorecards as the API shows them, from the ledger or from a file alike.

use std::{collections::BTreeMap, sync::Arc};

use chrono::NaiveDate;
use foldhash::HashMap;
use rimba_api::v1 as pb;
use rimba_core::{
    chain::Coins,
    offline::{CsvRound, grading},
    rounds::{Call, Chance, Labels, Source},
    score::{Counts, Estimate, OwnForecaster, Score, Scorecard, ScoredRound, Slice},
};
use rimba_runtime::api::view;
use tonic::Status;

use crate::{filter::Filter, state::Legend};

/// The scorecard of a rounds CSV. With `calls`, one for each row as a backtest gives them, it
/// scores those forecasts instead of the recorded ones. A bad filter is INVALID_ARGUMENT.
pub fn score_rows(
    rows: &[CsvRound],
    calls: Option<&[Arc<Call>]>,
    request: &pb::GetScorecardRequest,
    coins: &Coins,
    headline: Labels,
) -> Result<pb::GetScorecardResponse, Status> {
    let filter = Filter::of_scorecard(request, coins)?;
    if calls.is_some_and(|calls| !calls.iter().map(|call| &call.round_id).eq(rows.iter().map(|row| &row.round_id))) {
        return Err(Status::internal("the calls to score are not those of the rows"));
    }
    let mut legend = Legend::default();
    legend.newest_question = rows.iter().max_by_key(|row| row.checkpoint).map(|row| row.question.clone());
    let (mut wallets, grades) = (HashMap::default(), grading::grade(rows));
    let compact = |(position, row): (usize, &CsvRound)| {
        let (next, coin_type) = (wallets.len() as u32, &row.transfer.coin_type);
        let wallet = *wallets.entry(row.transfer.sender).or_insert(next);
        let symbol = coins.get(coin_type).map_or(coin_type.as_str(), |coin| coin.symbol.as_str());
        let round = ScoredRound::of_row(
            row,
            grades[position],
            wallet,
            legend.add_coin(coin_type, symbol),
            legend.add_question(&row.question),
        );
        calls.map_or(round, |calls| round.with_forecasts_of(&calls[position]))
    };
    let rounds: Vec<ScoredRound> = rows.iter().enumerate().map(compact).collect();
    let mut response = scorecard(rounds.iter(), &legend, &filter, headline, &own_forecasters(rows))?;
    if calls.is_some() {
        response.rows_label += " The forecasts are a backtest's, made afterwards with no look-ahead.";
    }
    Ok(response)
}

fn own_forecasters(rows: &[CsvRound]) -> Vec<OwnForecaster> {
    let mut by_name: BTreeMap<&str, Vec<Option<f64>>> = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        for (name, probability) in &row.own_forecasts {
            by_name.entry(name).or_insert_with(|| vec![None; rows.len()])[position] = Some(probability.get());
        }
    }
    by_name.into_iter().map(|(name, probabilities)| OwnForecaster { name: name.into(), probabilities }).collect()
}

/// All of the response but the ledger's head and the chain's status.
pub fn scorecard<'a>(
    rounds: impl Iterator<Item = &'a ScoredRound> + Clone,
    legend: &Legend,
    filter: &Filter,
    pair: Labels,
    own: &[OwnForecaster],
) -> Result<pb::GetScorecardResponse, Status> {
    let question = filter.question(legend);
    let asked = question.and_then(|question| legend.question(question));
    let horizon = question.map(|question| question.horizon).unwrap_or_default();
    let chance = filter.chance(horizon)?;
    let is_asked =
        |round: &ScoredRound| Some(round.question) == asked && (chance == Chance::Main || round.outlook.has(chance));
    let (test, rounds) = (filter.test(legend), (0..).zip(rounds));
    let development = Section::of(rounds.clone().filter(|(_, round)| test(round)), is_asked, chance, own, legend);
    let paired = rounds.filter(|(_, round)| round.labels == pair && !round.tracked);
    let headline = Section::of(paired, |round| is_asked(round) && round.is_headline(pair), chance, own, legend);
    let tracked = if filter.include_tracked { ", tracked rounds" } else { "" };
    Ok(pb::GetScorecardResponse {
        event: view::event(chance.event()).into(),
        within_minutes: chance.minutes(horizon),
        headline: Some(pb::Headline {
            labels: Some(view::labels(pair)),
            empty_reason: empty_reason(pair, &headline.counts),
            rows: headline.rows,
            counts: Some(headline.counts),
            coin_rows: headline.coin_rows,
        }),
        rows: development.rows,
        rows_label: format!(
            "development data: every round under the filter{tracked} and late calls included.{}",
            development.streams.caveat()
        ),
        counts: Some(development.counts),
        question: question.map(view::question),
        coin_rows: development.coin_rows,
        ..Default::default()
    })
}

/// The streams that some rounds came from.
#[derive(Default)]
pub struct Streams([bool; Source::ALL.len()]);

impl Streams {
    pub fn add(&mut self, round: &ScoredRound) {
        self.0[round.labels.stream as usize] = true;
    }

    /// A sentence to append, or nothing when every round is of a live chain.
    pub fn caveat(&self) -> &'static str {
        match (self.0[Source::Simulated as usize], self.0[Source::Replay as usize]) {
            (true, true) => " It holds simulated and replayed rounds, which are not a live chain's.",
            (true, false) => " It holds simulated rounds, which say nothing about a real chain.",
            (false, true) => " It holds replayed rounds, which were not called live.",
            (false, false) => "",
        }
    }
}

struct Section {
    rows: Vec<pb::ScoreRow>,
    coin_rows: Vec<pb::ScoreRow>,
    counts: pb::RoundCounts,
    streams: Streams,
}

impl Section {
    /// Scores the rounds that count, and counts the others as excluded.
    fn of<'a>(
        rounds: impl Iterator<Item = (u32, &'a ScoredRound)>,
        counts: impl Fn(&ScoredRound) -> bool,
        chance: Chance,
        own: &[OwnForecaster],
        legend: &Legend,
    ) -> Self {
        let (mut excluded, mut late, mut streams) = (0, 0, Streams::default());
        let scorecard = Scorecard::of(
            rounds.filter(|(_, round)| {
                let counted = counts(round);
                late += u32::from(round.late);
                excluded += u32::from(!counted);
                if counted {
                    streams.add(round);
                }
                counted
            }),
            chance,
            own,
        );
        let (coin_rows, rows) = scorecard.scores.iter().map(|score| row(score, legend)).partition(is_of_coin);
        let Counts { scored, void, pending, near_gap, unsettled } = scorecard.counts;
        let [scored, void, pending, near_gap, unsettled] =
            [scored, void, pending, near_gap, unsettled].map(|count| count as u32);
        Self {
            rows,
            coin_rows,
            counts: pb::RoundCounts { scored, void, pending, excluded, late, near_gap, unsettled },
            streams,
        }
    }
}

fn is_of_coin(row: &pb::ScoreRow) -> bool {
    !row.coin.is_empty()
}

fn empty_reason(Labels { stream, memory }: Labels, counts: &pb::RoundCounts) -> String {
    let pair = format!("the {} stream with {} memory", stream.as_str(), memory.as_str());
    match *counts {
        pb::RoundCounts { scored: 1.., .. } => String::new(),
        pb::RoundCounts { pending: 0, void: 0, excluded: 0, near_gap: 0, .. } => {
            format!("the headline counts only rounds called on {pair}, and there is none")
        }
        pb::RoundCounts { pending, void, excluded, near_gap, .. } => format!(
            "no round called on {pair} is scored yet: {pending} pending, {void} void, {near_gap} next to a gap, and {excluded} late, resolved \
             on another stream, of another question or with no such forecast"
        ),
    }
}

fn row(score: &Score, legend: &Legend) -> pb::ScoreRow {
    let (day, coin) = match score.slice {
        Slice::Whole => (None, ""),
        Slice::Day(day) => (Some(day), ""),
        Slice::Coin(coin) => (None, legend.symbol(coin)),
    };
    let date = |day: i64| {
        let date = day.try_into().ok().and_then(NaiveDate::from_epoch_days);
        date.map_or_else(|| day.to_string(), |date| date.to_string())
    };
    let bins = score.calibration.bins().filter(|bin| day.is_none() && bin.rounds > 0).map(|bin| pb::CalibrationBin {
        low: bin.low,
        high: bin.high,
        rounds: bin.rounds as u32,
        mean_probability: bin.mean_forecast,
        yes_share: bin.yes_rate,
    });
    pb::ScoreRow {
        subset: score.subset.as_str().into(),
        day: day.map(date).unwrap_or_default(),
        forecaster: score.forecaster.clone(),
        rounds: score.rounds as u32,
        brier: score.brier.value,
        brier_interval: interval(score.brier),
        log_loss: score.log_loss.value,
        log_loss_interval: interval(score.log_loss),
        skill: score.skill.map_or(0.0, |skill| skill.value),
        skill_interval: score.skill.and_then(interval),
        differences: score.differences.iter().map(|(baseline, by)| difference(baseline.as_str(), *by)).collect(),
        calibration: bins.collect(),
        calibration_error: score.calibration.error(),
        abstention_share: score.abstained,
        yes_share: score.yes_rate,
        coin: coin.into(),
        wallets: score.wallets as u32,
    }
}

pub fn interval(estimate: Estimate) -> Option<pb::Interval> {
    estimate.interval.map(|interval| pb::Interval { low: interval.low, high: interval.high })
}

pub fn difference(baseline: &str, estimate: Estimate) -> pb::Difference {
    pb::Difference { baseline: baseline.into(), brier_difference: estimate.value, interval: interval(estimate) }
}
