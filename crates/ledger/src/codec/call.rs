//! A call, with all that it was made from.

use std::sync::Arc;

use super::pb;
use rimba_core::{
    chain::Sighting,
    forecast::{Baselines, Blended, Forecast, Forecaster, Forecasts, Probability, Reason},
    memory::{Citation, Metric, Neighbours, Species, Tally, Vote, VoteRule},
    rounds::{Call, Freshness, Labels, Origin, Outlook, RoundId},
};

use super::parts::{self, Decoded, each, need};
use super::shared;

pub(super) fn encode(call: &Call) -> pb::StoredCall {
    let Call { sighting, blend, vote: Vote { rule, neighbours }, .. } = call;
    let reason = |&Reason { feature, value, effect }| pb::StoredReason { feature, value, effect };
    pb::StoredCall {
        round_id: Some(call.round_id.as_str()).filter(|id| *id != sighting.transfer.digest).unwrap_or_default().into(),
        origin: shared::origin(call.origin).into(),
        sighting: Some(parts::encode_sighting(&sighting.transfer, &sighting.coin)),
        checkpoint: sighting.checkpoint,
        time: sighting.time,
        question: Some(shared::question(&call.question)),
        species: call.species.packed(),
        seen_before: call.seen_before,
        other_forecasts: call
            .forecasts
            .iter()
            .map(|Forecast { forecaster, probability, abstains }| pb::StoredNamedForecast {
                forecaster: forecaster.into_str().into(),
                probability: probability.get(),
                abstains,
            })
            .collect(),
        blend_version: blend.version,
        model: blend.model,
        features: blend.features.to_vec(),
        reasons: blend.reasons.iter().map(reason).collect(),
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
        labels: Some(shared::labels(call.labels)),
        memory_state: shared::memory_state(call.freshness).into(),
        written_at: call.written_at,
        late: call.late,
        from_history: call.from_history,
        routine: call.routine,
        flood: call.flood,
        to_hub: call.to_hub,
        usd_value: call.usd_value,
        priced_at: call.priced_at,
        reading: call.reading as u32,
        outlook: call.outlook.0.iter().flat_map(|[first_three @ .., _]| first_three.map(u32::from)).collect(),
        outlook_wallet_rate: call.outlook.0.iter().map(|[.., wallet_rate]| u32::from(*wallet_rate)).collect(),
        chance_rates: blend.chance_rates.to_vec(),
        starter: blend.starter,
        history_complete: call.history_complete,
        prior: call.baselines.prior,
        prior_weight: call.baselines.prior_weight,
        wallet_weight: call.baselines.wallet_weight,
        ..Default::default()
    }
}

pub(super) fn decode(stored: pb::StoredCall) -> Decoded<Call> {
    let origin =
        [Origin::Sighting, Origin::Tracked].into_iter().find(|origin| shared::origin(*origin) == stored.origin());
    let states = [Freshness::Fresh, Freshness::Cached, Freshness::Unavailable];
    let freshness = states.into_iter().find(|freshness| shared::memory_state(*freshness) == stored.memory_state());
    let (transfer, coin) = parts::decode_sighting(need(stored.sighting, "sighting")?)?;
    let (question, labels, rule) =
        (need(stored.question, "question")?, need(stored.labels, "labels")?, need(stored.vote_rule, "vote rule")?);
    let vote = Vote {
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
    };
    // Format 1 had a field for each of these, and nothing in the list.
    let fields = [
        ((Forecaster::Blend, stored.blend), stored.abstains),
        ((Forecaster::Memory, stored.memory), vote.abstention().is_some()),
        ((Forecaster::BaseRate, stored.base_rate), false),
        ((Forecaster::Frequency, stored.frequency), false),
    ];
    let fields = fields.into_iter().filter(|_| stored.other_forecasts.is_empty());
    let others = (stored.other_forecasts.iter())
        .filter_map(|other| Some(((Forecaster::named(&other.forecaster)?, other.probability), other.abstains)));
    let forecast = |((forecaster, probability), abstains)| {
        Ok(Forecast { forecaster, probability: Probability::new(probability)?, abstains })
    };
    let forecasts = fields.chain(others).map(forecast).collect::<Decoded<Forecasts>>()?;
    let mut outlook = Outlook::default();
    let parts = |stored: Option<&u32>| {
        need(u16::try_from(*stored.unwrap_or(&0)).ok().filter(|parts| *parts <= Outlook::CERTAIN), "outlook")
    };
    for (position, (chance, three)) in outlook.0.iter_mut().zip(stored.outlook.chunks(3)).enumerate() {
        let [blend, base_rate, frequency] = [0, 1, 2].map(|column| parts(three.get(column)));
        *chance = [blend?, base_rate?, frequency?, parts(stored.outlook_wallet_rate.get(position))?];
    }
    let reason = |pb::StoredReason { feature, value, effect }| Reason { feature, value, effect };
    Ok(Call {
        round_id: RoundId::new(if stored.round_id.is_empty() { &transfer.digest } else { &stored.round_id }),
        reading: parts::decode_reading(stored.reading, Some(&transfer))?,
        origin: need(origin, "origin")?,
        species: Species::unpack(coin.symbol, stored.species)?,
        sighting: Sighting { transfer, coin, checkpoint: stored.checkpoint, time: stored.time },
        question: parts::decode_question(question)?,
        seen_before: stored.seen_before,
        blend: Blended {
            version: stored.blend_version,
            model: stored.model,
            features: stored.features.into(),
            chance_rates: stored.chance_rates.into(),
            starter: stored.starter,
            reasons: stored.reasons.into_iter().map(reason).collect(),
        },
        forecasts,
        baselines: Baselines {
            prior: stored.prior,
            prior_weight: stored.prior_weight,
            wallet_weight: stored.wallet_weight,
        },
        vote,
        labels: Labels { stream: labels.stream.parse()?, memory: labels.memory.parse()? },
        freshness: need(freshness, "memory state")?,
        written_at: stored.written_at,
        late: stored.late,
        from_history: stored.from_history,
        routine: stored.routine,
        flood: stored.flood,
        to_hub: stored.to_hub,
        usd_value: stored.usd_value,
        priced_at: stored.priced_at,
        outlook,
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
