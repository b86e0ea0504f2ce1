//! The scorecard of a rounds CSV.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use rimba_api::v1 as pb;
use rimba_core::{
    forecast::Forecaster,
    offline::{CsvRound, grading},
    rounds::{Call, Chance, Labels},
    score::{Grading, OwnForecaster, ScoredRound},
    wallets::{Directory, Roles},
};
use rimba_runtime::api::filter::{Facts, parties};
use tonic::Status;

use crate::{filter::Filter, report::scorecard, state::Legend};

/// With `calls`, one for each row as a backtest gives them, it scores those forecasts instead of the
/// recorded ones. A bad filter is INVALID_ARGUMENT.
pub fn score_rows(
    rows: &[CsvRound],
    calls: Option<&[Arc<Call>]>,
    request: &pb::GetScorecardRequest,
    names: Arc<Directory>,
    headline: Labels,
) -> Result<pb::GetScorecardResponse, Status> {
    let filter = Filter::of_scorecard(request, &names.coins, names.clone())?;
    if calls.is_some_and(|calls| !calls.iter().map(|call| &call.round_id).eq(rows.iter().map(|row| &row.round_id))) {
        return Err(Status::internal("the calls to score are not those of the rows"));
    }
    let (mut legend, mut wallets, grades) = (legend_of(rows), HashMap::default(), grading::grade(rows));
    let compact = |(position, row): (usize, &CsvRound)| {
        let (next, coin_type) = (wallets.len() as u32, &row.transfer.coin_type);
        let wallet = *wallets.entry(row.transfer.sender).or_insert(next);
        let symbol = names.coins.get(coin_type).map_or(coin_type.as_str(), |coin| coin.symbol.as_str());
        let (coin, question) = (legend.add_coin(coin_type, symbol), legend.add_question(&row.question));
        let round = ScoredRound::of_row(row, grades[position], wallet, coin, question);
        calls.map_or(round, |calls| round.with_forecasts_of(&calls[position]))
    };
    let mut rounds: Vec<ScoredRound> = rows.iter().enumerate().map(compact).collect();
    settle(rows, &mut rounds);
    let roles = grading::roles(rows, &grades, names.clone());
    let listed =
        rounds.iter().zip(rows).zip(&roles).map(|((round, row), roles)| (round, is_listed(row, round, roles, &filter)));
    let mut response = scorecard(listed, &legend, &filter, headline, &own_forecasters(rows))?;
    if calls.is_some() {
        response.rows_label += " The forecasts are a backtest's, made afterwards with no look-ahead.";
    }
    Ok(response)
}

fn legend_of(rows: &[CsvRound]) -> Legend {
    let (mut legend, mut ordered) = (Legend::default(), Vec::from_iter(rows));
    ordered.sort_by_key(|row| row.checkpoint);
    legend.newest_question = ordered.last().map(|row| row.question.clone());
    for row in ordered {
        if let Some(threshold) = row.exact.as_ref().and_then(|exact| exact.threshold) {
            legend.eras.sighted(&row.transfer.coin_type, threshold, row.created_at);
        }
    }
    legend
}

/// A file with no pending round is scored whole. Otherwise a window must end before the file does.
fn settle(rows: &[CsvRound], rounds: &mut [ScoredRound]) {
    let resolved = rows.iter().filter_map(|row| row.exact.as_ref()?.resolved_at);
    let end = rows.iter().map(|row| row.created_at).chain(resolved).max().unwrap_or(0);
    for chance in Chance::ALL {
        // What is derived from the rows themselves is graded only where they cover its window.
        let is_derived = chance.event().is_large() && rows.iter().all(|row| row.exact.is_none());
        let is_pending = |round: &ScoredRound| {
            (chance == Chance::Main || round.outlook.has(chance)) && round.progress(chance) == Grading::Pending
        };
        let is_whole = is_derived || !rounds.iter().any(is_pending);
        rounds
            .iter_mut()
            .filter(|round| is_whole || round.deadline(chance) < end)
            .for_each(|round| round.settle(chance));
    }
}

fn is_listed(row: &CsvRound, round: &ScoredRound, roles: &Roles, filter: &Filter) -> bool {
    let (transfer, Some((listed, names))) = (&row.transfer, &filter.listed) else { return true };
    let at_fixed_price = names.coins.fixed_price(&transfer.coin_type).map(|price| transfer.worth(price));
    let given = |forecaster| round.forecasts.probability(forecaster);
    let (payer, payees) = parties(transfer, roles);
    let facts = Facts {
        payer,
        payees,
        hub_chance: round.outlook.get(Chance::Hub60, Forecaster::Blend),
        coin_type: &transfer.coin_type,
        amount: transfer.amount,
        usd_value: row.exact.as_ref().and_then(|exact| exact.usd_value).or(at_fixed_price),
        // The original's calls were its memory's.
        probability: given(Forecaster::Blend).or(given(Forecaster::Memory)).unwrap_or_default(),
        routine: round.routine,
        seen_before: round.seen_before,
        tracked: false,
    };
    listed.share(facts, names).is_some()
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
