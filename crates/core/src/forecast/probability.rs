//! A number that is always from 0 to 1.

use serde::{Deserialize, Serialize};

use crate::Invalid;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Probability(f64);

impl Probability {
    pub fn new(value: f64) -> Result<Self, Invalid> {
        if (0.0..=1.0).contains(&value) {
            Ok(Self(value))
        } else {
            Err(Invalid::new(&value.to_string(), "is not a probability: give a number from 0 to 1"))
        }
    }

    /// The nearest probability at least `margin` from certainty. NaN says nothing, so it is a half.
    pub fn clamped(value: f64, margin: f64) -> Self {
        Self(if value.is_nan() { 0.5 } else { value.max(margin).min(1.0 - margin).clamp(0.0, 1.0) })
    }

    pub fn get(self) -> f64 {
        self.0
    }
}
