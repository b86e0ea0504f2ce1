//! A call, with all that it was made from.

use std::sync::Arc;

use rimba_api::v1 as pb;
use rimba_core::{
    baseline::Baselines,
    blend::{Blended, Reason},
    labels::{Freshness, Labels},
    note::Tally,
    probability::Probability,
    question::{Horizon, Question},
    round::{Call, Origin, RoundId},
    species::Species,
    transfer::Sighting,
    vote::{Citation, Metric, Neighbours, Vote, VoteRule},
};

use super::parts::{self, Decoded, each, need};
use crate::view;

pub(super) fn encode(call: &Call) -> pb::StoredCall {
    let Call { sighting, blend, vote: Vote { rule, neighbours }, .. } = call;
    pb::StoredCall {
        round_id: Some(call.round_id.as_str()).filter(|id| *id != sighting.transfer.digest).unwrap_or_default().into(),
        origin: view::origin(call.origin).into(),
        sighting: Some(parts::encode_sighting(&sighting.transfer, &sighting.coin)),
        checkpoint: sighting.checkpoint,
        time: sighting.time,
        question: Some(view::question(&call.question)),
        species: call.species.packed(),
        seen_before: call.seen_before,
        blend: blend.probability.get(),
        memory: call.memory.get(),
        base_rate: call.base_rate.get(),
        frequency: call.frequency.get(),
        abstains: blend.abstains,
        blend_version: blend.version,
        model: blend.model,
        features: blend.features.clone(),
        reasons: blend
            .reasons
            .iter()
            .map(|&Reason { feature, value, effect }| pb::StoredReason { feature, value, effect })
            .collect(),
        vote_rule: Some(pb::StoredVoteRule {
            by_embedding: rule.metric == Metric::Embedding,
            cutoff: rule.cutoff,
            nearest: rule.nearest,
            prior_weight: rule.prior_weight,
            least_evidence: rule.least_evidence,
            clamp: rule.clamp,
        }),
        citations: neighbours.citations.iter().map(encode_citation).collect(),
        near_misses: neighbours.near_misses.iter().map(encode_citation).collect(),
        labels: Some(view::labels(call.labels)),
        memory_state: view::memory_state(call.freshness).into(),
        written_at: call.written_at,
        late: call.late,
        history_complete: call.history_complete,
        prior: call.baselines.prior,
        prior_weight: call.baselines.prior_weight,
        wallet_weight: call.baselines.wallet_weight,
    }
}

pub(super) fn decode(stored: pb::StoredCall) -> Decoded<Call> {
    let origin =
        [Origin::Sighting, Origin::Tracked].into_iter().find(|origin| view::origin(*origin) == stored.origin());
    let states = [Freshness::Fresh, Freshness::Cached, Freshness::Unavailable];
    let freshness = states.into_iter().find(|freshness| view::memory_state(*freshness) == stored.memory_state());
    let (transfer, coin) = parts::decode_sighting(need(stored.sighting, "sighting")?)?;
    let (question, labels, rule) =
        (need(stored.question, "question")?, need(stored.labels, "labels")?, need(stored.vote_rule, "vote rule")?);
    Ok(Call {
        round_id: RoundId::new(if stored.round_id.is_empty() { &transfer.digest } else { &stored.round_id }),
        origin: need(origin, "origin")?,
        species: Species::unpack(coin.symbol, stored.species)?,
        sighting: Sighting { transfer, coin, checkpoint: stored.checkpoint, time: stored.time },
        question: Question {
            horizon: Horizon::from_minutes(question.horizon_minutes)?,
            rule: question.move_rule.parse()?,
        },
        seen_before: stored.seen_before,
        blend: Blended {
            probability: Probability::new(stored.blend)?,
            abstains: stored.abstains,
            version: stored.blend_version,
            model: stored.model,
            features: stored.features,
            reasons: stored
                .reasons
                .into_iter()
                .map(|pb::StoredReason { feature, value, effect }| Reason { feature, value, effect })
                .collect(),
        },
        memory: Probability::new(stored.memory)?,
        base_rate: Probability::new(stored.base_rate)?,
        frequency: Probability::new(stored.frequency)?,
        baselines: Baselines {
            prior: stored.prior,
            prior_weight: stored.prior_weight,
            wallet_weight: stored.wallet_weight,
        },
        vote: Vote {
            rule: VoteRule {
                metric: if rule.by_embedding { Metric::Embedding } else { Metric::Traits },
                cutoff: rule.cutoff,
                nearest: rule.nearest,
                prior_weight: rule.prior_weight,
                least_evidence: rule.least_evidence,
                clamp: rule.clamp,
            },
            neighbours: Arc::new(Neighbours {
                citations: each(stored.citations, decode_citation)?,
                near_misses: each(stored.near_misses, decode_citation)?,
            }),
        },
        labels: Labels { stream: labels.stream.parse()?, memory: labels.memory.parse()? },
        freshness: need(freshness, "memory state")?,
        written_at: stored.written_at,
        late: stored.late,
        history_complete: stored.history_complete,
    })
}

fn encode_citation(citation: &Citation) -> pb::StoredCitation {
    pb::StoredCitation {
        note_id: parts::encode_note_id(citation.note_id),
        yes: citation.tally.yes,
        total: citation.tally.n,
        trait_distance: (citation.trait_distance * 1000.0).round() as u32,
        embedding_distance: citation.embedding_distance,
    }
}

fn decode_citation(stored: pb::StoredCitation) -> Decoded<Citation> {
    Ok(Citation {
        note_id: parts::decode_note_id(stored.note_id)?,
        tally: Tally { yes: stored.yes, n: stored.total },
        trait_distance: f64::from(stored.trait_distance) / 1000.0,
        embedding_distance: stored.embedding_distance,
    })
}
