//! Turns a sighting and its past into the feature vector, in a fixed number of look-ups.

use super::{
    Clues,
    features::{COUNT, Feature, MISSING},
    rates::{Groups, Rates},
};
use crate::{
    Millis, SECOND,
    chain::Address,
    forecast::{Forecaster, Forecasts},
    wallets::{
        Directory, Party,
        habit::{self, Habit},
        timeline::Moment,
    },
};

/// `forecasts` are those of the forecasters that the blend builds on.
pub fn features(clues: &Clues<'_>, rates: &Rates, forecasts: &Forecasts) -> Vec<f32> {
    let transfer = &clues.sighting.transfer;
    let sender = transfer.sender.fingerprint();
    let habit = clues.history.habit(&transfer.sender);
    let given = |forecaster: Forecaster| {
        forecasts.get(forecaster).filter(|given| !given.abstains).map(|given| given.probability.get() as f32)
    };
    let mut vector = Vector(vec![MISSING; COUNT]);
    vector.set(Feature::Memory, given(Forecaster::Memory));
    vector.set(Feature::BaseRate, given(Forecaster::BaseRate));
    vector.set(Feature::Frequency, given(Forecaster::Frequency));
    vector.rates(clues, rates, &habit);
    vector.pace(clues, sender, &habit);
    vector.funding(clues, sender, &habit);
    if let Some(recipient) = transfer.recipients.first() {
        vector.recipient(clues, recipient);
        vector.roles(clues, sender, recipient.fingerprint());
    }
    vector.amount(clues, &habit);
    vector.0
}

struct Vector(Vec<f32>);

impl Vector {
    fn set(&mut self, feature: Feature, value: impl Into<Option<f32>>) {
        self.0[feature as usize] = value.into().filter(|value| value.is_finite()).unwrap_or(MISSING);
    }

    /// Each rate is shrunk toward a broader one: base rate, class, kin, recipient, wallet, and last
    /// the wallet in like circumstances.
    fn rates(&mut self, clues: &Clues<'_>, rates: &Rates, habit: &Habit) {
        let flow = habit.flow(clues.sighting) as u8;
        let groups = Groups::of(clues.sighting, clues.species, flow, habit.funder);
        let rate = |group: Option<u64>| group.map(|group| rates.group(group)).unwrap_or_default();
        let known = |group: Option<u64>, prior: f32| {
            Some(rate(group)).filter(|rate| rate.weight > 0.0).map(|rate| rate.shrunk(prior, 3.0))
        };
        let class = rates.group(groups.class).shrunk(self.0[Feature::BaseRate as usize], 5.0);
        let kin = rates.group(groups.kin).shrunk(class, 8.0);
        let recipient = known(groups.recipient, kin);
        let in_coin = rate(groups.recipient_coin);
        let peers = in_coin.shrunk(recipient.unwrap_or(kin), 2.0);
        self.set(Feature::Flow, f32::from(flow));
        self.set(Feature::KinRate, kin);
        self.set(Feature::PeerRate, peers);
        self.set(Feature::RecipientRate, recipient);
        self.set(Feature::RecipientRounds, in_coin.weight.round());
        self.set(Feature::FunderRate, known(groups.funder, kin));
        self.set(Feature::AmountLift, known(Some(groups.amount), kin).map(|rate| rate - kin));
        self.set(Feature::EndingLift, known(Some(groups.ending), kin).map(|rate| rate - kin));

        let sender = &clues.sighting.transfer.sender;
        let (tally, lately) = (rates.wallet(sender), rates.lately(sender));
        self.set(Feature::Sightings, clues.history.sightings(sender) as f32);
        // A regular sender's own rounds make up most of its recipient's and its kin's, so starting
        // from those rates would count its rounds twice.
        let prior = if clues.species.familiarity() == 2 && tally.n > 0 { class } else { peers };
        let own = tally.shrunk(prior.into(), 2.0) as f32;
        self.set(Feature::WalletRate, own);
        self.set(Feature::WalletYes, tally.yes as f32);
        self.set(Feature::WalletRounds, tally.n as f32);
        let horizon = (clues.horizon.millis() / SECOND) as f32;
        self.set(Feature::TypicalWait, lately.typical_wait().map(|share| share * horizon));
        self.set(Feature::LastWait, lately.last_wait.map(|share| share * horizon));
        self.set(Feature::LatestRate, lately.outcomes.shrunk(own, 2.0));
        self.set(Feature::SpeedRate, lately.chance_by_speed(prior).unwrap_or(own));
        self.set(Feature::PairRate, rate(groups.pair).shrunk(own, 3.0));
        self.set(Feature::CoinRate, rates.group(groups.wallet_coin).shrunk(own, 3.0));
        self.set(Feature::PaceRate, rates.group(groups.wallet_pace).shrunk(own, 4.0));
        self.set(Feature::SizeRate, rates.group(groups.wallet_size).shrunk(own, 4.0));
        self.set(Feature::FlowRate, rates.group(groups.wallet_flow).shrunk(own, 4.0));
    }

    fn pace(&mut self, clues: &Clues<'_>, sender: u64, habit: &Habit) {
        let time = clues.sighting.time;
        let gaps = habit.gaps(time);
        let mut moves = clues.recent.sent(sender);
        self.set(Feature::Pace, f32::from(clues.species.pace()));
        self.set(Feature::Busy, habit.busy(clues.species).shrunk(0.3, 1.0));
        self.set(Feature::SinceSighting, habit.since_sent(time));
        self.set(Feature::TypicalGap, gaps.typical());
        self.set(Feature::GapSpread, gaps.spread());
        self.set(Feature::SentLately, habit.sent_lately(time));
        self.set(Feature::Moves, moves.len() as f32);
        self.set(Feature::SinceMove, moves.next().map(|moment| age(moment, time)));
    }

    fn funding(&mut self, clues: &Clues<'_>, sender: u64, habit: &Habit) {
        let sighting = clues.sighting;
        let mut receipts = clues.recent.received(sender);
        self.set(Feature::SinceFunding, habit.since_received(sighting.time));
        self.set(Feature::SharePassedOn, habit.share_passed_on(sighting));
        self.set(Feature::Cover, habit.cover(sighting));
        self.set(Feature::HoldsAnotherCoin, f32::from(habit.holds_another_coin(sighting)));
        self.set(Feature::ReceivedLately, habit.received_lately(sighting.time));
        self.set(Feature::Receipts, receipts.len() as f32);
        self.set(Feature::SinceReceipt, receipts.next().map(|moment| age(moment, sighting.time)));
    }

    fn recipient(&mut self, clues: &Clues<'_>, recipient: &Address) {
        let (habit, time) = (clues.history.habit(recipient), clues.sighting.time);
        let sightings = clues.history.sightings(recipient) as f32;
        let funder = clues.history.habit(&clues.sighting.transfer.sender).funder;
        self.set(Feature::RecipientSightings, sightings);
        self.set(Feature::RecipientPassesOn, sightings / (habit.newcomers.weight + 1.0));
        self.set(Feature::RecipientUnspent, habit.funding);

        self.set(Feature::PaysBack, f32::from(funder == recipient.fingerprint()));
        self.set(Feature::RecipientSinceSighting, habit.since_sent(time));
        self.set(Feature::RecipientTypicalGap, habit.gaps(time).typical());
        self.set(Feature::RecipientSentLately, habit.sent_lately(time));
        self.set(Feature::RecipientReceived, habit.received_lately(time));
        self.set(Feature::RecipientCover, habit.cover(clues.sighting));
        self.set(Feature::RecipientNewcomers, habit.newcomers.mean().map(|_| habit.newcomers.shrunk(0.5, 1.0)));
        self.set(Feature::RecipientIdle, habit.since_received(clues.sighting.time));
        self.set(Feature::RecipientMoves, clues.recent.sent(recipient.fingerprint()).len() as f32);
        self.set(Feature::Recipients, f32::from(clues.species.recipients()));
    }

    fn roles(&mut self, clues: &Clues<'_>, sender: u64, recipient: u64) {
        let (owners, time) = (&clues.history.owners, clues.sighting.time);
        let role = |party: Party| f32::from(u8::from(party.hub != 0) + u8::from(party.is_hub()));
        let spending = owners.spending(recipient);
        self.set(Feature::RecipientRole, role(owners.party(recipient, time, Directory::none())));
        self.set(Feature::Role, role(owners.party(sender, time, Directory::none())));
        self.set(Feature::PassesOn, f32::from(owners.source(&clues.sighting.transfer).is_some()));
        self.set(Feature::RecipientSenders, owners.senders(recipient, time) as f32);
        self.set(Feature::RecipientToHubs, spending.to_hubs as f32 / spending.sightings as f32);
        self.set(Feature::RecipientPassedOn, spending.passed_on as f32 / spending.sightings as f32);
    }

    fn amount(&mut self, clues: &Clues<'_>, habit: &Habit) {
        let sighting = clues.sighting;
        let amount = sighting.transfer.amount;
        let length = amount.checked_ilog10().map_or(0, |log| log + 1);
        let zeros = (1..length).take_while(|zeros| amount.is_multiple_of(10u128.pow(*zeros))).count();
        // A round figure has two significant digits, and a fee takes under a thousandth off it.
        let figure = 10u128.pow(length.saturating_sub(2));
        let off = (amount % figure).min(figure - amount % figure);
        self.set(Feature::Sui, f32::from(sighting.coin.symbol.as_str() == "SUI"));
        self.set(Feature::Size, habit::size(sighting));
        self.set(Feature::SizeOverUsual, habit.size_over_usual(sighting));
        self.set(Feature::Digits, length as f32 - zeros as f32);
        self.set(Feature::Round, f32::from(clues.species.is_round()));
        self.set(Feature::NearlyRound, f32::from(off <= amount / 1_000));
    }
}

/// Seconds.
fn age(moment: &Moment, time: Millis) -> f32 {
    (time - moment.time) as f32 / SECOND as f32
}
