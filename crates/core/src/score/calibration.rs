//! Whether senders moved as often as the forecasts said.

const BINS: usize = 10;

/// The forecasts from `low` up to `high`. The last bin includes 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    pub low: f64,
    pub high: f64,
    pub rounds: u64,
    /// Zero in an empty bin, as is the rate.
    pub mean_forecast: f64,
    pub yes_rate: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sums {
    rounds: u32,
    yes: u32,
    forecasts: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration([Sums; BINS]);

impl Calibration {
    pub(super) fn add(&mut self, probability: f64, moved: bool) {
        let bin = &mut self.0[((probability * BINS as f64) as usize).min(BINS - 1)];
        bin.rounds += 1;
        bin.yes += u32::from(moved);
        bin.forecasts += probability;
    }

    pub fn bins(&self) -> impl Iterator<Item = Bin> {
        self.0.iter().enumerate().map(|(position, sums)| Bin {
            low: position as f64 / BINS as f64,
            high: (position + 1) as f64 / BINS as f64,
            rounds: sums.rounds.into(),
            mean_forecast: sums.forecasts / f64::from(sums.rounds.max(1)),
            yes_rate: f64::from(sums.yes) / f64::from(sums.rounds.max(1)),
        })
    }

    /// The gap between a bin's mean forecast and its rate, averaged over the rounds.
    pub fn error(&self) -> f64 {
        let gaps: f64 = self.0.iter().map(|sums| (sums.forecasts - f64::from(sums.yes)).abs()).sum();
        gaps / self.0.iter().map(|sums| f64::from(sums.rounds)).sum::<f64>().max(1.0)
    }
}
