//! RIMBA's own forecasters by name, and the list of their forecasts that a call carries.

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::forecast::Probability;

/// To add one, name it here and make its forecast in `learner.rs`. The ledger, the API, the
/// scorecard, the metrics and `verify` all follow this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Forecaster {
    Blend,
    Memory,
    BaseRate,
    Frequency,
    WalletRate,
}

impl Forecaster {
    pub const ALL: &[Self] = &[Self::Blend, Self::Memory, Self::BaseRate, Self::Frequency, Self::WalletRate];
    pub const COUNT: usize = Self::ALL.len();

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|forecaster| forecaster.into_str() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub forecaster: Forecaster,
    pub probability: Probability,
    /// The forecaster lacked evidence. Its probability is scored all the same.
    pub abstains: bool,
}

impl Forecast {
    pub fn new(forecaster: Forecaster, probability: Probability) -> Self {
        Self { forecaster, probability, abstains: false }
    }
}

/// At most one forecast from each forecaster, in the order of [`Forecaster::ALL`]. A call that is
/// older than a forecaster has none from it, and is not scored for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecasts(ArrayVec<Forecast, { Forecaster::COUNT }>);

impl Forecasts {
    pub fn get(&self, forecaster: Forecaster) -> Option<Forecast> {
        self.iter().find(|forecast| forecast.forecaster == forecaster)
    }

    pub fn probability(&self, forecaster: Forecaster) -> Option<Probability> {
        self.get(forecaster).map(|forecast| forecast.probability)
    }

    /// Replaces any earlier forecast from the same forecaster.
    pub fn set(&mut self, forecast: Forecast) {
        match self.0.binary_search_by_key(&forecast.forecaster, |known| known.forecaster) {
            Ok(position) => self.0[position] = forecast,
            Err(position) => self.0.insert(position, forecast),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Forecast> {
        self.0.iter().copied()
    }
}

impl FromIterator<Forecast> for Forecasts {
    fn from_iter<I: IntoIterator<Item = Forecast>>(forecasts: I) -> Self {
        let mut list = Self::default();
        forecasts.into_iter().for_each(|forecast| list.set(forecast));
        list
    }
}
