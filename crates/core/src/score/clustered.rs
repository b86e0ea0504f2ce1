//! Ratios of sums, with 95% intervals that allow for one wallet's rounds being alike.
//!
//! A mean is a sum over a count, and a skill one sum over another, so one estimator serves both:
//! the cluster-robust variance of the linearised ratio, with Student's t on the wallets less one.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// `None` with fewer than two wallets, which show nothing of the spread.
    pub interval: Option<Interval>,
}

impl Estimate {
    /// Cuts the interval to the values that the quantity can take.
    pub(super) fn within(self, least: f64, most: f64) -> Self {
        let cut = |Interval { low, high }| Interval { low: low.max(least), high: high.min(most) };
        Self { interval: self.interval.map(cut), ..self }
    }
}

/// Sums of `K` columns. One wallet's rounds must be added one after another.
#[derive(Clone)]
pub struct Clustered<const K: usize> {
    wallet: Option<u32>,
    /// The current wallet's sums.
    open: [f64; K],
    totals: [f64; K],
    /// Over the closed wallets, the products of their sums. Only the upper triangle is kept.
    products: [[f64; K]; K],
    wallets: u64,
}

impl<const K: usize> Default for Clustered<K> {
    fn default() -> Self {
        Self { wallet: None, open: [0.0; K], totals: [0.0; K], products: [[0.0; K]; K], wallets: 0 }
    }
}

impl<const K: usize> Clustered<K> {
    pub fn add(&mut self, wallet: u32, values: &[f64; K]) {
        if self.wallet != Some(wallet) {
            for row in 0..K {
                for column in row..K {
                    self.products[row][column] += self.open[row] * self.open[column];
                }
            }
            (self.wallet, self.open) = (Some(wallet), [0.0; K]);
            self.wallets += 1;
        }
        for (column, value) in values.iter().enumerate() {
            self.open[column] += value;
            self.totals[column] += value;
        }
    }

    pub fn wallets(&self) -> u64 {
        self.wallets
    }

    pub fn total(&self, column: usize) -> f64 {
        self.totals[column]
    }

    /// The denominator's total must not be zero.
    pub fn ratio(&self, numerator: usize, denominator: usize) -> Estimate {
        self.ratio_with_floor(numerator, denominator, 0.0)
    }

    /// `least_variance` is a floor on the variance of the numerator's total.
    pub fn ratio_with_floor(&self, numerator: usize, denominator: usize, least_variance: f64) -> Estimate {
        let scale = self.totals[denominator];
        let value = self.totals[numerator] / scale;
        let residual = [(numerator, 1.0), (denominator, -value)];
        let product = |a: usize, b: usize| self.products[a.min(b)][a.max(b)] + self.open[a] * self.open[b];
        let squares: f64 = residual.iter().flat_map(|(a, x)| residual.map(|(b, y)| x * y * product(*a, b))).sum();
        let interval = (self.wallets > 1).then(|| {
            let variance = squares * self.wallets as f64 / (self.wallets - 1) as f64;
            let margin = student_975(self.wallets - 1) * variance.max(least_variance).sqrt() / scale;
            Interval { low: value - margin, high: value + margin }
        });
        Estimate { value, interval }
    }
}

/// The 97.5th percentile of Student's t, to within 1e-5: a table, then the Cornish-Fisher series.
pub fn student_975(degrees: u64) -> f64 {
    const TABLE: [f64; 10] =
        [12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912, 2.364624, 2.306004, 2.262157, 2.228139];
    const SERIES: [f64; 5] = [1.959963985, 2.372271230, 2.822498616, 2.555849680, 1.589534053];
    let series = || SERIES.iter().rev().fold(0.0, |sum, term| sum / degrees as f64 + term);
    TABLE.get(degrees as usize - 1).copied().unwrap_or_else(series)
}
