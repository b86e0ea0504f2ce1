//! What [`super::Naturalist::step`] reads, and what it answers.

use crate::{
    Millis,
    chain::{Checkpoint, Coin, Coins, Reading, Sighting, Tip, Transfer},
    memory::Species,
    rounds::{Origin, Outcome, Record, Resolver, RoundId, Source},
    wallets::Directory,
};

/// A transfer to call, and the circumstances that the call records.
#[derive(Clone, Debug)]
pub struct CallInput {
    pub round_id: RoundId,
    pub origin: Origin,
    pub sighting: Sighting,
    pub source: Source,
    pub reading: Reading,
    /// Whether Walrus answered a recall made for this very call.
    pub just_recalled: bool,
    /// By the wall clock, or by a simulated or replayed chain's own.
    pub now: Millis,
    pub from_history: bool,
    /// Whether the list of names makes its largest recipient a hub.
    pub named_hub: bool,
    /// A recorded species and "seen before", which a backtest takes instead of deriving them.
    pub recorded: Option<(Option<Species>, bool)>,
}

impl CallInput {
    pub fn named_by(self, names: &Directory) -> Self {
        let named_hub =
            self.sighting.transfer.recipients.first().is_some_and(|paid| names.is_exchange(paid.fingerprint()));
        Self { named_hub, ..self }
    }

    /// A transfer that a bot describes, as if it came just after the checkpoint `tip`.
    pub fn described(transfer: Transfer, coin: Coin, tip: Tip) -> Self {
        Self::sighted(Sighting { transfer, coin, checkpoint: tip.checkpoint, time: tip.time }, tip.source)
    }

    /// A sighting from the chain, called at its checkpoint's own time with no fresh recall.
    pub fn sighted(sighting: Sighting, source: Source) -> Self {
        let (round_id, now) = (RoundId::new(&sighting.transfer.digest), sighting.time);
        Self {
            round_id,
            origin: Origin::Sighting,
            sighting,
            source,
            reading: Reading::default(),
            just_recalled: false,
            now,
            from_history: false,
            named_hub: false,
            recorded: None,
        }
    }
}

/// A checkpoint as [`Naturalist::step`] reads it: one from the chain, or a file's record of one.
pub trait Happenings {
    fn time(&self) -> Millis;
    /// The outcomes that it gives to rounds which are still open.
    fn outcomes(&self, open: &Resolver, coins: &Coins) -> Vec<Outcome>;
    /// See [`Checkpoint::thresholds`].
    fn thresholds(&self) -> u64;
    /// Its first sighting that is not called yet, and how many come before it. They are called in order.
    fn uncalled(&self, is_called: impl Fn(&RoundId) -> bool) -> Option<(usize, CallInput)>;
}

impl Happenings for Checkpoint {
    fn time(&self) -> Millis {
        self.time
    }

    fn outcomes(&self, open: &Resolver, coins: &Coins) -> Vec<Outcome> {
        open.settle(self, coins)
    }

    fn thresholds(&self) -> u64 {
        self.thresholds
    }

    fn uncalled(&self, is_called: impl Fn(&RoundId) -> bool) -> Option<(usize, CallInput)> {
        let called = self.sightings.partition_point(|sighting| is_called(&RoundId::new(&sighting.transfer.digest)));
        let input = CallInput::sighted(self.sightings.get(called)?.clone(), self.source);
        Some((called, CallInput { from_history: self.history.is_some(), reading: self.reading, ..input }))
    }
}

/// What a checkpoint adds to the ledger next.
pub enum Step {
    Write(Vec<Record>),
    /// Make this call with [`Naturalist::call`], and write it. A live service first recalls notes
    /// for it, and says what time it is.
    Call(Box<CallInput>),
    Done,
}
