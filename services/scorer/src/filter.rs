//! Which rounds a request is about.

use rimba_api::{Timestamp, v1 as pb};
use rimba_core::{
    Millis,
    chain::{CoinType, Coins},
    rounds::{Horizon, Memory, Question, Source},
    score::ScoredRound,
};
use rimba_ledger::field;
use tonic::Status;

use crate::state::Names;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub stream: Option<Source>,
    pub memory: Option<Memory>,
    pub coin_type: Option<CoinType>,
    pub start: Option<Millis>,
    pub end: Option<Millis>,
    pub include_tracked: bool,
    /// [`Self::test`] leaves this one to its caller, who counts the rounds of other questions.
    pub question: Option<Question>,
}

impl Filter {
    /// The part that every request has.
    pub fn new(coins: &Coins, coin: &str, start: Option<Timestamp>, end: Option<Timestamp>) -> Result<Self, Status> {
        let (start, end) = (field::time("start_time", start)?, field::time("end_time", end)?);
        if start.zip(end).is_some_and(|(start, end)| end < start) {
            return Err(field::invalid("end_time", "is before start_time: swap them"));
        }
        let coin_type = field::optional("coin_type", coin, |text| coins.find(text).map(|coin| coin.coin_type.clone()))?;
        Ok(Self { coin_type, start, end, ..Self::default() })
    }

    pub fn of_scorecard(request: &pb::GetScorecardRequest, coins: &Coins) -> Result<Self, Status> {
        Ok(Self {
            stream: field::optional("stream", &request.stream, str::parse)?,
            memory: field::optional("memory", &request.memory, str::parse)?,
            include_tracked: request.include_tracked,
            question: request.question.as_ref().map(question).transpose()?,
            ..Self::new(coins, &request.coin_type, request.start_time, request.end_time)?
        })
    }

    /// The question to score: the one asked for, or the newest round's.
    pub fn question<'a>(&'a self, names: &'a Names) -> Option<&'a Question> {
        self.question.as_ref().or(names.newest_question.as_ref())
    }

    pub fn test(&self, names: &Names) -> impl Fn(&ScoredRound) -> bool + Copy + use<> {
        let Self { stream, memory, start, end, include_tracked, .. } = *self;
        let coin = self.coin_type.as_ref().map(|coin_type| names.coin(coin_type));
        move |round| {
            (include_tracked || !round.tracked)
                && stream.is_none_or(|stream| round.labels.stream == stream)
                && memory.is_none_or(|memory| round.labels.memory == memory)
                && coin.is_none_or(|coin| coin == Some(round.coin))
                && start.is_none_or(|start| round.time >= start)
                && end.is_none_or(|end| round.time < end)
        }
    }
}

fn question(asked: &pb::Question) -> Result<Question, Status> {
    Ok(Question {
        horizon: field::check("question.horizon_minutes", Horizon::from_minutes(asked.horizon_minutes))?,
        rule: field::optional("question.move_rule", &asked.move_rule, str::parse)?.unwrap_or_default(),
    })
}
