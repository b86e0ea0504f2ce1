//! The messages that stored entries share with the API.

use rimba_api::v1 as pb;
use rimba_core::rounds::{Answer, Freshness, Labels, Origin, Question};

pub fn state(answer: Option<Answer>) -> pb::RoundState {
    match answer {
        None => pb::RoundState::Pending,
        Some(Answer::Yes) => pb::RoundState::Yes,
        Some(Answer::No) => pb::RoundState::No,
        Some(Answer::Void) => pb::RoundState::Void,
    }
}

pub fn origin(origin: Origin) -> pb::Origin {
    match origin {
        Origin::Sighting => pb::Origin::Sighting,
        Origin::Tracked => pb::Origin::Tracked,
        Origin::Hypothetical => pb::Origin::Hypothetical,
    }
}

pub fn memory_state(freshness: Freshness) -> pb::MemoryState {
    match freshness {
        Freshness::Fresh => pb::MemoryState::Fresh,
        Freshness::Cached => pb::MemoryState::Cached,
        Freshness::Unavailable => pb::MemoryState::Unavailable,
    }
}

pub fn question(question: &Question) -> pb::Question {
    pb::Question { horizon_minutes: question.horizon.minutes(), move_rule: question.rule.to_string() }
}

pub fn labels(labels: Labels) -> pb::Labels {
    pb::Labels { stream: labels.stream.into_str().into(), memory: labels.memory.into_str().into() }
}
