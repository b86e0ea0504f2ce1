//! The memory's forecast: nearby notes vote, each by its tally and its nearness.

use std::{cmp::Reverse, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    forecast::Probability,
    memory::{NoteId, Tally},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Traits,
    Embedding,
}

/// Each call stores its rule, so that its vote can be recomputed after the settings change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VoteRule {
    pub metric: Metric,
    pub cutoff: f64,
    pub nearest: u32,
    /// How many outcomes the base rate counts for.
    pub prior_weight: f64,
    /// The least weighted outcomes for a vote.
    pub least_evidence: f64,
    /// The vote stays this far from 0 and 1.
    pub clamp: f64,
}

impl Default for VoteRule {
    fn default() -> Self {
        Self { metric: Metric::Traits, cutoff: 0.22, nearest: 20, prior_weight: 1.0, least_evidence: 2.0, clamp: 0.02 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub note_id: NoteId,
    pub tally: Tally,
    pub trait_distance: f64,
    /// Known when Walrus returned the note for this very species.
    pub embedding_distance: Option<f32>,
}

impl Citation {
    pub fn distance(&self, rule: &VoteRule) -> f64 {
        match rule.metric {
            Metric::Traits => self.trait_distance,
            Metric::Embedding => self.embedding_distance.map_or(f64::INFINITY, f64::from),
        }
    }

    pub fn weight(&self, rule: &VoteRule) -> f64 {
        (1.0 - self.distance(rule) / rule.cutoff).max(0.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Neighbours {
    /// Nearest first.
    pub citations: Vec<Citation>,
    /// The few nearest notes beyond the cut-off, when there was room for them. They do not vote.
    pub near_misses: Vec<Citation>,
}

impl Neighbours {
    const NEAR_MISSES: usize = 3;

    /// Takes each note with its checkpoint. Among equally near notes the newer wins, and then
    /// the order given; never the id, which differs between deployments.
    pub fn choose(candidates: impl Iterator<Item = (Citation, u64)>, rule: &VoteRule) -> Self {
        let mut candidates: Vec<(Citation, u64)> = candidates.collect();
        // The bits of a distance sort as it does, once a zero has lost its sign.
        candidates
            .sort_by_key(|(citation, checkpoint)| (citation.distance(rule).abs().to_bits(), Reverse(*checkpoint)));
        let nearest = candidates.into_iter().take(rule.nearest as usize).map(|(citation, _)| citation);
        let (citations, mut near_misses): (Vec<_>, Vec<_>) =
            nearest.partition(|citation| citation.distance(rule) < rule.cutoff);
        near_misses.truncate(Self::NEAR_MISSES);
        Self { citations, near_misses }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub rule: VoteRule,
    pub neighbours: Arc<Neighbours>,
}

impl Vote {
    /// Adds Walrus's distances to the citations, for the record. The vote stays as it is.
    pub fn note_embeddings(&mut self, distances: &[(NoteId, f32)]) {
        let Neighbours { citations, near_misses } = Arc::make_mut(&mut self.neighbours);
        for citation in citations.iter_mut().chain(near_misses) {
            let found = distances.iter().find(|(id, _)| *id == citation.note_id);
            citation.embedding_distance = citation.embedding_distance.or(found.map(|(_, distance)| *distance));
        }
    }

    /// The weighted count of outcomes behind the vote.
    pub fn evidence(&self) -> f64 {
        self.weighted(|tally| tally.n)
    }

    /// The base rate itself when the memory abstains.
    pub fn probability(&self, base_rate: Probability) -> Probability {
        let evidence = self.evidence();
        if evidence < self.rule.least_evidence {
            return base_rate;
        }
        let prior = self.rule.prior_weight;
        Probability::clamped(
            (self.weighted(|tally| tally.yes) + prior * base_rate.get()) / (evidence + prior),
            self.rule.clamp,
        )
    }

    pub fn abstention(&self) -> Option<Abstention> {
        let (evidence, needed) = (self.evidence(), self.rule.least_evidence);
        (evidence < needed).then_some(Abstention { notes: self.neighbours.citations.len(), evidence, needed })
    }

    fn weighted(&self, count: fn(Tally) -> u32) -> f64 {
        self.neighbours
            .citations
            .iter()
            .fold(0.0, |sum, citation| sum + citation.weight(&self.rule) * f64::from(count(citation.tally)))
    }
}

/// Why the memory gave the base rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Abstention {
    notes: usize,
    evidence: f64,
    needed: f64,
}

impl fmt::Display for Abstention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.notes {
            0 => f.write_str("no note is near this species"),
            _ => write!(f, "the nearby notes weigh {:.2} outcomes, and a vote needs {}", self.evidence, self.needed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vote(notes: &[(f64, u32, u32)]) -> Vote {
        let rule = VoteRule::default();
        let candidates = notes.iter().zip(0..).map(|(&(trait_distance, yes, n), id)| {
            (
                Citation {
                    note_id: NoteId::Unique(id),
                    tally: Tally { yes, n },
                    trait_distance,
                    embedding_distance: None,
                },
                1,
            )
        });
        Vote { rule, neighbours: Arc::new(Neighbours::choose(candidates, &rule)) }
    }

    #[test]
    fn notes_vote_by_nearness_and_one_on_the_cutoff_is_a_near_miss() {
        let vote = vote(&[(0.0, 3, 4), (0.11, 0, 2), (0.22, 9, 9)]);
        assert_eq!(vote.probability(Probability::new(0.4).unwrap()).get(), 3.4 / 6.0);
        assert_eq!((vote.neighbours.citations.len(), vote.neighbours.near_misses.len()), (2, 1));
    }

    #[test]
    fn thin_evidence_abstains_with_the_base_rate_and_says_why() {
        let (vote, base) = (vote(&[(0.11, 3, 3)]), Probability::new(0.4).unwrap());
        assert_eq!(vote.probability(base), base);
        assert!(vote.abstention().unwrap().to_string().contains("1.50"));
    }

    #[test]
    fn only_the_twenty_nearest_vote_and_the_result_is_clamped() {
        let vote = vote(&[(0.0, 100, 100); 25]);
        assert_eq!(
            (vote.neighbours.citations.len(), vote.probability(Probability::new(0.4).unwrap()).get()),
            (20, 0.98)
        );
    }
}
