//! Finding the texts nearest to a query.

use std::time::{Duration, SystemTime};

use chrono::DateTime;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Client, Error, limits, transport::Call};

/// What to recall.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct RecallRequest {
    query: String,
    namespace: String,
    limit: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    scoring_weights: Option<ScoringWeights>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline_ms: Option<u64>,
}

impl RecallRequest {
    /// Asks for the ten texts in `namespace` that are nearest to `query`.
    pub fn new(namespace: impl Into<String>, query: impl Into<String>) -> Self {
        Self { query: query.into(), namespace: namespace.into(), limit: 10, scoring_weights: None, deadline_ms: None }
    }

    /// How many hits to ask for, from 1 to [`limits::MAX_RECALL_HITS`].
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Reorders the nearest hits. It does not change which ones come back.
    pub fn weights(mut self, weights: ScoringWeights) -> Self {
        self.scoring_weights = Some(weights);
        self
    }

    /// Tells the relayer when to give up, with a 504. Keep it under the client's timeout.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline_ms = Some(deadline.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Checks the request as [`Client::recall`] does, without sending it.
    pub fn check(&self) -> Result<(), Error> {
        limits::check_namespace(&self.namespace)?;
        limits::check_text("query", &self.query)?;
        limits::check_count("limit", self.limit, limits::MAX_RECALL_HITS, "hits")?;
        if self.deadline_ms == Some(0) {
            return Err(Error::invalid("deadline", "it must be at least 1 ms"));
        }
        self.scoring_weights.map_or(Ok(()), ScoringWeights::check)
    }
}

/// How hits are ordered: by the weighted sum of three terms, with each weight from 0 to 100.
///
/// The default orders by distance alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[must_use]
pub struct ScoringWeights {
    semantic: f64,
    recency: f64,
    recency_half_life_days: f64,
    importance: f64,
}

impl Default for ScoringWeights {
    fn default() -> Self {
        Self { semantic: 1.0, recency: 0.0, recency_half_life_days: 30.0, importance: 0.0 }
    }
}

impl ScoringWeights {
    /// The weight of 1 − distance.
    pub fn semantic(mut self, weight: f64) -> Self {
        self.semantic = weight;
        self
    }

    /// The weight of a term that starts at 1 and halves with each `half_life` of a text's age.
    pub fn recency(mut self, weight: f64, half_life: Duration) -> Self {
        self.recency = weight;
        self.recency_half_life_days = half_life.as_secs_f64() / 86_400.0;
        self
    }

    /// The weight of a text's importance, which is 0.5 for all that this client writes.
    pub fn importance(mut self, weight: f64) -> Self {
        self.importance = weight;
        self
    }

    fn check(self) -> Result<(), Error> {
        for (field, weight) in [
            ("semantic weight", self.semantic),
            ("recency weight", self.recency),
            ("importance weight", self.importance),
        ] {
            if !(0.0..=100.0).contains(&weight) {
                return Err(Error::invalid(field, format!("it must be 0 to 100, not {weight}")));
            }
        }
        if self.recency_half_life_days == 0.0 {
            return Err(Error::invalid("recency half-life", "it must be above zero"));
        }
        Ok(())
    }
}

/// What a recall found.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Recall {
    /// The nearest texts, related or not, best first. The same blob can appear twice.
    #[serde(rename = "results")]
    pub hits: Vec<Hit>,
    /// Hits that the relayer could not fetch or decrypt. Others do not take their place.
    #[serde(rename = "dropped_count", default)]
    pub dropped: usize,
}

impl Recall {
    /// Whether there were hits and every one was dropped. That means that the memory is
    /// unavailable, whereas no hits and no drops means that the relayer found nothing.
    pub fn all_dropped(&self) -> bool {
        self.hits.is_empty() && self.dropped > 0
    }
}

/// One recalled text.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// The Walrus blob that holds it.
    pub blob_id: String,
    /// The text as stored. Any delegate of the account may have written it.
    pub text: String,
    /// Cosine distance from the query: 0 is identical, and 2 is the most.
    pub distance: f64,
    /// The weighted score, when recency or importance has a weight.
    pub score: Option<f64>,
    /// When the relayer indexed it, on relayers that say.
    #[serde(default, deserialize_with = "rfc_3339")]
    pub created_at: Option<SystemTime>,
}

/// An unreadable date is not worth losing the hit for.
fn rfc_3339<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SystemTime>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    Ok(text.and_then(|text| Some(DateTime::parse_from_rfc3339(&text).ok()?.into())))
}

impl Client {
    /// Finds the texts nearest to a query. Costs [`cost::RECALL`](crate::cost::RECALL).
    ///
    /// After an answer with [every hit dropped](Recall::all_dropped), or
    /// [`Error::SessionExpired`], the next call uses a new session.
    pub async fn recall(&self, request: &RecallRequest) -> Result<Recall, Error> {
        request.check()?;
        let mut recall = self.sealed(Call::post("/api/recall", request)?, Recall::all_dropped).await?;
        recall.hits.truncate(request.limit);
        Ok(recall)
    }
}
