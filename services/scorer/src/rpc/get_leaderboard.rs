//! `GetLeaderboard`.

use rimba_api::v1 as pb;
use rimba_core::{
    SECOND,
    score::{
        DECIDED_EARLY, Difference, Estimate, Interval, LEAST_ROUNDS, LEAST_WALLETS, Leaderboard, REFERENCE,
        ScoredRound, Standing, TIE,
    },
};
use rimba_runtime::api::view;
use tonic::Status;

use super::Scorer;
use crate::{
    filter::Filter,
    report::{self, Streams},
    state::Tables,
};

/// Without API keys anyone can make up names, and the response must stay small.
const LISTED: usize = 1_000;

impl Scorer {
    pub async fn leaderboard(&self, request: pb::GetLeaderboardRequest) -> Result<pb::GetLeaderboardResponse, Status> {
        let pb::GetLeaderboardRequest { stream, memory, coin_type, start_time, end_time, question } = request;
        let request =
            pb::GetScorecardRequest { stream, memory, coin_type, start_time, end_time, question, ..Default::default() };
        let (ranked, _) = self
            .leaderboards
            .get(
                &self.replica,
                Filter::of_scorecard(&request, &self.replica.feed.coins().await?, self.replica.names.now())?,
                rank,
            )
            .await?;
        Ok(pb::GetLeaderboardResponse { chain: Some(self.chain()), ..(*ranked).clone() })
    }
}

fn rank(tables: &Tables, filter: &Filter) -> pb::GetLeaderboardResponse {
    let question = filter.question(&tables.legend);
    let asked = question.and_then(|question| tables.legend.question(question));
    let test = filter.test(&tables.legend);
    let counts = |round: &&ScoredRound| Some(round.question) == asked && test(round);
    let mut by_bot = vec![Vec::new(); tables.bots.len() as usize];
    for (submitted, number) in tables.submitted.iter().zip(0..) {
        by_bot[submitted.bot as usize].push(number);
    }
    let forecast = |number: u32| {
        let submitted = tables.submitted.get(number)?;
        Some((Some(&tables.rounds.get(submitted.round)?.round).filter(counts)?, submitted.probability))
    };
    let bots =
        tables.bots.iter().zip(by_bot).map(|(name, numbers)| (&**name, numbers.into_iter().filter_map(forecast)));
    let mut streams = Streams::default();
    let rounds = tables.rounds.iter().map(|slot| &slot.round).filter(counts).inspect(|round| streams.add(round));
    let leaderboard = Leaderboard::of(rounds, bots);
    let (reference, early) = (REFERENCE.into_str(), DECIDED_EARLY / SECOND);
    pb::GetLeaderboardResponse {
        standings: leaderboard.standings.into_iter().take(LISTED).map(standing).collect(),
        method: format!(
            "Each forecaster is compared with {reference} on the rounds that both forecast, and ranked by the low end \
             of the 95% interval of its gain in Brier score, so that neither easy rounds nor luck pay. Under {TIE} either way is a tie. A rank takes \
             {LEAST_ROUNDS} rounds from {LEAST_WALLETS} wallets. Rounds decided in their first {early} s are left out \
             for everyone, as are floods, and those whose window reaches a gap or has not passed. This is development data.{}",
            streams.caveat()
        ),
        early_rounds: leaderboard.decided_early as u32,
        chain: None,
        flood_rounds: leaderboard.flood as u32,
        near_gap_rounds: leaderboard.near_gap as u32,
        reference: reference.into(),
        rounds: leaderboard.rounds as u32,
        question: question.map(view::question),
    }
}

fn standing(standing: Standing) -> pb::Standing {
    // A difference is the gain with its sign turned. Subtracting from zero avoids a negative zero.
    let interval = standing.gain.interval.map(|gain| Interval { low: 0.0 - gain.high, high: 0.0 - gain.low });
    let difference = Estimate { value: 0.0 - standing.gain.value, interval };
    pb::Standing {
        rank: standing.rank.unwrap_or(0),
        forecaster: standing.name,
        model: standing.model,
        bot: standing.is_bot,
        rounds: standing.rounds as u32,
        brier: standing.brier.value,
        skill: standing.skill.map_or(0.0, |skill| skill.value),
        skill_interval: standing.skill.and_then(report::interval),
        differences: vec![report::difference(&Difference {
            baseline: REFERENCE,
            brier: difference,
            rounds: standing.rounds,
            wallets: standing.wallets,
        })],
        brier_interval: report::interval(standing.brier),
        reference_brier: standing.reference_brier,
        wallets: standing.wallets as u32,
    }
}
