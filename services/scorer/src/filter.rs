//! Which rounds a request is about.

use std::{collections::BTreeSet, sync::Arc};

use rimba_api::{Timestamp, v1 as pb};
use rimba_core::{
    Millis,
    chain::{CoinType, Coins},
    rounds::{Chance, Event, Horizon, Memory, Question, Source},
    score::ScoredRound,
    wallets::Directory,
};
use rimba_runtime::api::{field, filter::RoundFilter, view};
use tonic::Status;

use crate::state::Legend;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub stream: Option<Source>,
    pub memory: Option<Memory>,
    pub coin_type: Option<CoinType>,
    pub start: Option<Millis>,
    pub end: Option<Millis>,
    pub include_tracked: bool,
    /// The filters that lists take too, with the names that they go by. [`Self::test`] leaves them to its caller.
    pub listed: Option<(RoundFilter, Arc<Directory>)>,
    /// [`Self::test`] leaves this one to its caller, who counts the rounds of other questions.
    pub question: Option<Question>,
    /// The event to score, and its minutes unless they are the usual ones.
    pub event: Option<(Event, Option<u32>)>,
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

    pub fn of_scorecard(
        request: &pb::GetScorecardRequest,
        coins: &Coins,
        names: Arc<Directory>,
    ) -> Result<Self, Status> {
        Ok(Self {
            stream: field::optional("stream", &request.stream, str::parse)?,
            memory: field::optional("memory", &request.memory, str::parse)?,
            include_tracked: request.include_tracked,
            listed: Some((RoundFilter::of_scorecard(request, coins)?, names)),
            event: event(request)?,
            question: request.question.as_ref().map(question).transpose()?,
            ..Self::new(coins, &request.coin_type, request.start_time, request.end_time)?
        })
    }

    /// The question to score: the one asked for, or the newest round's.
    pub fn question<'a>(&'a self, legend: &'a Legend) -> Option<&'a Question> {
        self.question.as_ref().or(legend.newest_question.as_ref())
    }

    /// The chance to score under a question with this horizon.
    pub fn chance(&self, horizon: Horizon) -> Result<Chance, Status> {
        let Some((event, minutes)) = self.event else { return Ok(Chance::Main) };
        let asked = || Chance::ALL.into_iter().filter(|chance| chance.event() == event && chance.is_asked(horizon));
        asked().find(|chance| minutes.is_none_or(|minutes| chance.minutes(horizon) == minutes)).ok_or_else(|| {
            let times: BTreeSet<u32> = asked().map(|chance| chance.minutes(horizon)).collect();
            let times: Vec<String> = times.iter().map(u32::to_string).collect();
            field::invalid("within_minutes", format_args!("must be one of {} for this event", times.join(", ")))
        })
    }

    pub fn test(&self, legend: &Legend) -> impl Fn(&ScoredRound) -> bool + Copy + use<> {
        let Self { stream, memory, start, end, include_tracked, .. } = *self;
        let coin = self.coin_type.as_ref().map(|coin_type| legend.coin(coin_type));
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

fn event(request: &pb::GetScorecardRequest) -> Result<Option<(Event, Option<u32>)>, Status> {
    let minutes = Some(request.within_minutes).filter(|minutes| *minutes > 0);
    if request.event == i32::from(pb::Event::Unspecified) {
        return Ok(minutes.map(|_| (Event::Move, minutes)));
    }
    let event =
        Chance::ALL.map(Chance::event).into_iter().find(|event| i32::from(view::event(*event)) == request.event);
    Ok(Some((
        event.ok_or_else(|| field::invalid("event", format_args!("{} is not an Event", request.event)))?,
        minutes,
    )))
}
