//! A recall's request, and what its untrusted answer adds to the notebook.

use std::{
    collections::BTreeMap,
    time::{Duration, UNIX_EPOCH},
};

use rimba_core::{
    chain::Tip,
    memory::{Note, Notebook, Species},
    naturalist::Naturalist,
    rounds::{Recalled, RecalledNote},
};
use rimba_runtime::{clock, config::WalrusConfig};
use walrus_memory::{Recall, RecallRequest, ScoringWeights};

/// Longer than any real blob id.
pub(super) const MAX_BLOB_ID: usize = 128;

pub fn request(config: &WalrusConfig, namespace: &str, species: Species) -> RecallRequest {
    // The original's weights. They only reorder the hits, so the vote does not depend on them.
    let weights = ScoringWeights::default().semantic(1.0).recency(0.5, Duration::from_secs(3 * 86_400));
    RecallRequest::new(namespace, species.sentence())
        .limit(config.recall_limit as usize)
        .weights(weights)
        .deadline(config.timeout.mul_f64(0.9))
}

pub struct ParsedRecall {
    pub recalled: Recalled,
    /// How many texts were ignored, by cause.
    pub ignored: BTreeMap<&'static str, u64>,
}

/// Notes that count checkpoints after `tip` are left for a later recall, so no call can cite one.
pub fn parse_recall(naturalist: &Naturalist, species: Species, recall: &Recall, tip: Tip) -> ParsedRecall {
    let (mut ignored, mut hits, mut standing) = (BTreeMap::new(), BTreeMap::new(), Notebook::default());
    ignored.insert("dropped", recall.dropped as u64);
    for hit in &recall.hits {
        let cause = match hit.text.parse::<Note>() {
            Ok(note) if note.topic != naturalist.topic() => "other_question",
            Ok(note) if naturalist.rules().coins.iter().all(|coin| coin.symbol != note.species.coin()) => "other_coin",
            Ok(note) if note.checkpoint > tip.checkpoint => "future",
            Ok(note) if (0.0..=2.0).contains(&hit.distance.max(0.0)) && hit.blob_id.len() <= MAX_BLOB_ID => {
                // One id names one note, whatever else a second text under it claims.
                if let std::collections::btree_map::Entry::Vacant(first) = hits.entry(note.id) {
                    first.insert(hit);
                    standing.insert(note);
                }
                continue;
            }
            _ => "invalid",
        };
        *ignored.entry(cause).or_default() += 1;
    }
    let new = standing.notes().filter(|note| naturalist.notebook().is_none_or(|known| known.would_keep(note)));
    let found = |note: &Note| {
        let hit = hits[&note.id];
        let created_at = hit.created_at.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(clock::millis);
        RecalledNote {
            note: note.clone(),
            blob_id: hit.blob_id.clone(),
            created_at: created_at.filter(|_| tip.source.is_real()),
        }
    };
    let embeddings = standing.notes().map(|note| (note.id, hits[&note.id].distance.max(0.0) as f32)).collect();
    ParsedRecall {
        recalled: Recalled { species, time: tip.time, notes: new.map(found).collect(), embeddings },
        ignored,
    }
}
