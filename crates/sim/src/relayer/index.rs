//! Stored notes, searched by the words that they share with a query.
//!
//! A text's vector has a one for each hashed word and pair of adjacent words. Like an embedding,
//! it knows nothing of which traits matter, and a note's length sways its rank.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use chrono::{DateTime, Utc};

pub(super) struct Note {
    pub blob_id: String,
    pub text: String,
    pub stored_at: DateTime<Utc>,
    norm: f64,
}

#[derive(Default)]
pub(super) struct Index {
    namespaces: HashMap<String, Namespace>,
    blobs: u64,
}

#[derive(Default)]
struct Namespace {
    notes: Vec<Note>,
    /// For each feature, the positions of the notes that have it.
    postings: HashMap<u64, Vec<usize>>,
}

impl Index {
    /// Returns the note's blob id.
    pub fn insert(&mut self, namespace: &str, text: &str, now: DateTime<Utc>) -> String {
        self.blobs += 1;
        let blob_id = format!("simulated-blob-{}", self.blobs);
        let namespace = self.namespaces.entry(namespace.to_owned()).or_default();
        let features = features(text);
        for feature in &features {
            namespace.postings.entry(*feature).or_default().push(namespace.notes.len());
        }
        namespace.notes.push(Note {
            blob_id: blob_id.clone(),
            text: text.to_owned(),
            stored_at: now,
            norm: norm(&features),
        });
        blob_id
    }

    pub fn notes(&self, namespace: &str) -> &[Note] {
        self.namespaces.get(namespace).map_or(&[], |namespace| &namespace.notes)
    }

    /// The nearest notes with their distances, nearest first, and oldest first among equals.
    pub fn nearest(&self, namespace: &str, query: &str, limit: usize) -> Vec<(&Note, f64)> {
        let Some(Namespace { notes, postings }) = self.namespaces.get(namespace) else {
            return Vec::new();
        };
        let query = features(query);
        let mut shared = vec![0_u32; notes.len()];
        for positions in query.iter().filter_map(|feature| postings.get(feature)) {
            for &position in positions {
                shared[position] += 1;
            }
        }

        let query_norm = norm(&query);
        let distances =
            notes.iter().zip(shared).map(|(note, count)| distance(f64::from(count) / (note.norm * query_norm)));
        let mut nearest: Vec<(&Note, f64)> = notes.iter().zip(distances).collect();
        nearest.sort_by(|a, b| a.1.total_cmp(&b.1));
        nearest.truncate(limit);
        nearest
    }
}

/// Bends 1 − cosine into the range reported for the real embedding: about 0.1 to 0.2 for a note
/// on much the same subject, and over 0.6 for unrelated text.
fn distance(cosine: f64) -> f64 {
    let apart = (1.0 - cosine).max(0.0);
    0.55 * apart + 0.25 * apart.powi(5)
}

fn norm(features: &[u64]) -> f64 {
    (features.len().max(1) as f64).sqrt()
}

fn features(text: &str) -> Vec<u64> {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut features: Vec<u64> = words
        .chunks(1)
        .chain(words.windows(2))
        .map(|gram| {
            let mut hasher = DefaultHasher::new();
            gram.hash(&mut hasher);
            hasher.finish()
        })
        .collect();
    features.sort_unstable();
    features.dedup();
    features
}
