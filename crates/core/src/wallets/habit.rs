//! What an address has done lately, in a fixed size however busy it is.

use serde::{Deserialize, Serialize};

use crate::{Millis, SECOND, chain::Sighting, memory::Species};

/// Seconds over which a sighting fades from the count of those sent, and of those received.
const SENT_FADE: f32 = 3_600.0;
const RECEIVED_FADE: f32 = 900.0;

/// A mean in which older values count for less.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Fading {
    pub sum: f32,
    pub weight: f32,
}

impl Fading {
    /// `keep` is the share of the past that survives this value.
    pub fn add(&mut self, value: f32, keep: f32) {
        *self = Self { sum: self.sum * keep + value, weight: self.weight * keep + 1.0 };
    }

    pub fn mean(self) -> Option<f32> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }

    /// The mean, pulled toward `prior` as if by `weight` more values.
    pub fn shrunk(self, prior: f32, weight: f32) -> f32 {
        (self.sum + prior * weight) / (self.weight + weight)
    }
}

/// A count of events that fades with time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Pulse {
    /// The last event, in seconds since the Unix epoch.
    last: u32,
    level: f32,
}

impl Pulse {
    fn since(self, time: Millis) -> Option<f32> {
        (self.level > 0.0).then(|| seconds(time).saturating_sub(self.last) as f32)
    }

    fn level(self, time: Millis, fade: f32) -> f32 {
        self.since(time).map_or(0.0, |since| self.level * libm::expf(-(since / fade).min(20.0)))
    }

    fn beat(&mut self, time: Millis, fade: f32) {
        *self = Self { last: seconds(time), level: self.level(time, fade) + 1.0 };
    }
}

/// What sightings brought in of one coin and have not taken out, in thresholds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Holding {
    coin: u32,
    amount: f32,
}

/// How a transfer stands to the sighting that funded its sender. The numbers are stored in calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Unfunded = 0,
    PassesAll = 1,
    PassesPart = 2,
    SendsOther = 3,
}

/// The logarithms of the seconds between a wallet's sightings.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Gaps {
    logs: Fading,
    squares: f32,
}

impl Gaps {
    const KEEP: f32 = 0.85;

    fn with(mut self, gap: f32) -> Self {
        let log = libm::logf(1.0 + gap);
        self.logs.add(log, Self::KEEP);
        Self { squares: self.squares * Self::KEEP + log * log, ..self }
    }

    /// Seconds.
    pub fn typical(self) -> Option<f32> {
        self.logs.mean().map(|log| libm::expf(log) - 1.0)
    }

    /// The factor by which a gap usually differs from the typical one: 1 for clockwork.
    pub fn spread(self) -> Option<f32> {
        let mean = self.logs.mean().filter(|_| self.logs.weight > 1.0)?;
        Some(libm::expf((self.squares / self.logs.weight - mean * mean).max(0.0).sqrt()))
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Habit {
    sent: Pulse,
    gaps: Gaps,
    log_size: Fading,
    /// Whether its sightings came within 15 minutes of an earlier move.
    busy: Fading,

    received: Pulse,
    /// Whether those who paid it were at their first sighting.
    pub newcomers: Fading,
    /// Who paid it last, or 0.
    pub funder: u64,
    /// What `funder` was when the wallet last sent. The outcome of that round counts toward this funder.
    pub spent_funder: u64,
    /// That last payment in thresholds, or 0 once the wallet has sent since.
    pub funding: f32,
    /// The two coins that it received last, newest first.
    holdings: [Holding; 2],
}

impl Habit {
    pub fn send(&mut self, sighting: &Sighting, species: Species) {
        self.gaps = self.gaps(sighting.time);
        self.busy = self.busy(species);
        self.sent.beat(sighting.time, SENT_FADE);
        self.log_size.add(libm::logf(size(sighting)), 0.85);
        self.spent_funder = self.funder;
        self.funding = 0.0;
        let coin = coin(sighting);
        if let Some(holding) = self.holdings.iter_mut().find(|holding| holding.coin == coin) {
            holding.amount = (holding.amount - size(sighting)).max(0.0);
        }
    }

    /// The whole amount counts as the largest recipient's, since a transfer does not say its share.
    pub fn receive(&mut self, sighting: &Sighting, from_newcomer: bool) {
        self.received.beat(sighting.time, RECEIVED_FADE);
        self.newcomers.add(from_newcomer.into(), 0.99);
        self.funder = sighting.transfer.sender.fingerprint();
        self.funding = size(sighting);
        let holding = Holding { coin: coin(sighting), amount: self.holds(sighting) + self.funding };
        if self.holdings[0].coin != holding.coin {
            self.holdings[1] = self.holdings[0];
        }
        self.holdings[0] = holding;
    }

    /// The gaps between its sightings, as they would be after one more at `time`.
    pub fn gaps(&self, time: Millis) -> Gaps {
        self.sent.since(time).map_or(self.gaps, |gap| self.gaps.with(gap))
    }

    /// The share of its sightings that soon followed another move, counting one more of this species.
    pub fn busy(&self, species: Species) -> Fading {
        let mut busy = self.busy;
        busy.add((species.pace() < 2).into(), 0.9);
        busy
    }

    pub fn since_sent(&self, time: Millis) -> Option<f32> {
        self.sent.since(time)
    }

    pub fn since_received(&self, time: Millis) -> Option<f32> {
        self.received.since(time)
    }

    pub fn sent_lately(&self, time: Millis) -> f32 {
        self.sent.level(time, SENT_FADE)
    }

    pub fn received_lately(&self, time: Millis) -> f32 {
        self.received.level(time, RECEIVED_FADE)
    }

    pub fn size_over_usual(&self, sighting: &Sighting) -> Option<f32> {
        self.log_size.mean().map(|log| size(sighting) / libm::expf(log))
    }

    /// The amount over the payment that the wallet has just had, if that was in the same coin.
    pub fn share_passed_on(&self, sighting: &Sighting) -> Option<f32> {
        (self.funding > 0.0 && self.holdings[0].coin == coin(sighting)).then(|| size(sighting) / self.funding)
    }

    pub fn flow(&self, sighting: &Sighting) -> Flow {
        match self.share_passed_on(sighting) {
            Some(share) if (share - 1.0).abs() < 0.01 => Flow::PassesAll,
            Some(share) if share < 1.0 => Flow::PassesPart,
            _ if self.funding > 0.0 => Flow::SendsOther,
            _ => Flow::Unfunded,
        }
    }

    /// What it is known to hold of the sighting's coin, over the amount.
    pub fn cover(&self, sighting: &Sighting) -> Option<f32> {
        (self.funder != 0).then(|| self.holds(sighting) / size(sighting))
    }

    pub fn holds_another_coin(&self, sighting: &Sighting) -> bool {
        self.holdings.iter().any(|holding| holding.amount > 0.0 && holding.coin != coin(sighting))
    }

    fn holds(&self, sighting: &Sighting) -> f32 {
        let coin = coin(sighting);
        self.holdings.iter().find(|holding| holding.coin == coin).map_or(0.0, |holding| holding.amount)
    }
}

/// In thresholds, and kept where its logarithm and sums stay finite.
pub fn size(sighting: &Sighting) -> f32 {
    sighting.coin.multiple(sighting.transfer.amount).clamp(1e-12, 1e18) as f32
}

fn coin(sighting: &Sighting) -> u32 {
    sighting.transfer.coin_type.fingerprint() as u32
}

fn seconds(time: Millis) -> u32 {
    (time / SECOND).clamp(0, u32::MAX.into()) as u32
}
