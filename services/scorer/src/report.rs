//! Scorecards as the API shows them, from the ledger or from a file alike.

use chrono::NaiveDate;
use rimba_api::v1 as pb;
use rimba_core::{
    rounds::{Chance, Labels, Source},
    score::{Counts, Difference, Estimate, OwnForecaster, Score, Scorecard, ScoredRound, Slice},
};
use rimba_runtime::api::view;
use tonic::Status;

use crate::{filter::Filter, state::Legend};

/// All of the response but the ledger's head and the chain's status. Each round comes with whether it
/// passes the filter's `listed` part.
pub fn scorecard<'a>(
    rounds: impl Iterator<Item = (&'a ScoredRound, bool)> + Clone,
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
    let wanted =
        rounds.clone().filter_map(|(number, (round, is_listed))| (is_listed && test(round)).then_some((number, round)));
    let development = Section::of(wanted, is_asked, chance, own, legend);
    let paired =
        rounds.map(|(number, (round, _))| (number, round)).filter(|(_, round)| round.labels == pair && !round.tracked);
    let headline = Section::of(paired, |round| is_asked(round) && round.is_headline(pair), chance, own, legend);
    let tracked = if filter.include_tracked { ", tracked rounds" } else { "" };
    Ok(pb::GetScorecardResponse {
        warning: filter.listed.as_ref().map(|(listed, names)| listed.warning(names)).unwrap_or_default(),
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
        rounds: impl Iterator<Item = (u32, &'a ScoredRound)> + Clone,
        counts: impl Fn(&ScoredRound) -> bool,
        chance: Chance,
        own: &[OwnForecaster],
        legend: &Legend,
    ) -> Self {
        let (mut excluded, mut late, mut streams) = (0, 0, Streams::default());
        // A chance that takes a sighting is scored under one set of thresholds: that of the newest round.
        let newest = chance.event().is_large().then(|| rounds.clone().last()).flatten();
        let era = newest.map(|(_, newest)| legend.eras.at(newest.time));
        let scorecard = Scorecard::of(
            rounds.filter(|(_, round)| {
                let is_in_era =
                    era.as_ref().is_none_or(|era| era.start <= round.time && round.deadline(chance) < era.end);
                let counted = counts(round) && is_in_era;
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
        let Counts { scored, void, pending, near_gap, unsettled, flood } = scorecard.counts;
        let [scored, void, pending, near_gap, unsettled, flood] =
            [scored, void, pending, near_gap, unsettled, flood].map(|count| count as u32);
        Self {
            rows,
            coin_rows,
            counts: pb::RoundCounts { scored, void, pending, excluded, late, near_gap, unsettled, flood },
            streams,
        }
    }
}

fn is_of_coin(row: &pb::ScoreRow) -> bool {
    !row.coin.is_empty()
}

fn empty_reason(Labels { stream, memory }: Labels, counts: &pb::RoundCounts) -> String {
    let pair = format!("the {} stream with {} memory", stream.into_str(), memory.into_str());
    match *counts {
        pb::RoundCounts { scored: 1.., .. } => String::new(),
        pb::RoundCounts { pending: 0, void: 0, excluded: 0, near_gap: 0, unsettled: 0, flood: 0, .. } => {
            format!("the headline counts only rounds called on {pair}, and there is none")
        }
        pb::RoundCounts { pending, void, excluded, near_gap, unsettled, flood, .. } => format!(
            "no round called on {pair} is scored yet: {pending} pending, {unsettled} whose window has not passed, {void} void, {flood} in floods, \
             {near_gap} next to a gap, and {excluded} late, resolved \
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
        subset: score.subset.into_str().into(),
        day: day.map(date).unwrap_or_default(),
        forecaster: score.forecaster.clone(),
        rounds: score.rounds as u32,
        brier: score.brier.value,
        brier_interval: interval(score.brier),
        log_loss: score.log_loss.value,
        log_loss_interval: interval(score.log_loss),
        skill: score.skill.map_or(0.0, |skill| skill.value),
        skill_interval: score.skill.and_then(interval),
        differences: score.differences.iter().map(difference).collect(),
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

pub fn difference(difference: &Difference) -> pb::Difference {
    pb::Difference {
        baseline: difference.baseline.into_str().into(),
        brier_difference: difference.brier.value,
        interval: interval(difference.brier),
        rounds: difference.rounds as u32,
        wallets: difference.wallets as u32,
    }
}
