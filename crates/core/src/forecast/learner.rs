//! What one question's outcomes have taught, and the forecasts that follow from it.

use std::{collections::VecDeque, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    baselines::SharedRates,
    booster::{Example, logit, sigmoid},
    chances::{self, ChanceRates, OWN_RATES},
    features::{Feature, MISSING},
    flat_tree::{Inputs, WIDTH},
    measure,
    rates::Rates,
    reasons, schedule,
};
use crate::{
    Millis,
    chain::{Sighting, Transfer},
    forecast::{
        Baselines, Booster, ChanceGroups, Forecast, Forecaster, Forecasts, Model, Probability, Reason, Recipe, Starter,
        TrainingSet,
    },
    memory::{Species, Tally, Vote},
    rounds::{Answer, Call, Chance, Grades, Horizon, Outlook, Question},
    wallets::{RecentView, WalletHistory},
};

/// How far the blend stays from certainty.
const MARGIN: f64 = 0.002;
/// Before the first model, how many of a wallet's rounds the memory's vote counts for.
const VOTE_WEIGHT: f64 = 2.0;

/// Everything that a forecast may look at, besides the outcomes that the learner holds.
pub struct Clues<'a> {
    pub sighting: &'a Sighting,
    pub species: Species,
    pub to_hub: bool,
    pub horizon: Horizon,
    pub recent: RecentView<'a>,
    pub history: &'a WalletHistory,
    pub vote: &'a Vote,
    pub baselines: &'a Baselines,
}

/// How the blend came to its forecast. A call stores it, so that the forecast can be recomputed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blended {
    /// The version of the [`Recipe`].
    pub version: u32,
    /// The count of outcomes at which the model's window ends, or 0 before the first model.
    pub model: u64,
    /// In the order of `features.rs`. An unknown value is [`super::MISSING`], never NaN.
    pub features: Arc<[f32]>,
    /// The own rates of each chance of the outlook, one chance after another. Empty in version 1.
    pub chance_rates: Arc<[f32]>,
    /// Whether the ledger's starter model had a say.
    pub starter: bool,
    pub reasons: Vec<Reason>,
}

impl Blended {
    /// What the trees of one chance read: its own rates, if it is not the main one, and the features.
    pub(super) fn inputs(&self, chance: Chance) -> Arc<[f32]> {
        self.own_rates(chance).map_or_else(|| self.features.clone(), |own| [own, &self.features].concat().into())
    }

    fn own_rates(&self, chance: Chance) -> Option<&[f32]> {
        Some(self.chance_rates.as_chunks::<OWN_RATES>().0.get(chance.position()?).unwrap_or(&[MISSING; OWN_RATES]))
    }
}

/// The models that answer for one call.
#[derive(Clone, Copy, Default)]
pub struct Answering<'a> {
    /// The one that [`Learner::model_due`] names.
    own: Option<&'a Model>,
    starter: Option<&'a Starter>,
}

impl<'a> Answering<'a> {
    pub fn new(own: Option<&'a Model>, starter: Option<&'a Starter>, question: &Question, sighting: &Sighting) -> Self {
        let has_say =
            |starter: &&Starter| starter.serves(question, sighting) && Starter::share(own.map(Model::version)) > 0.0;
        Self { own, starter: starter.filter(has_say) }
    }

    pub fn has_starter(&self) -> bool {
        self.starter.is_some()
    }

    /// The log-odds of the main question, and how far each feature moved them. `None` with no model.
    fn explain(&self, features: &[f32]) -> Option<(f32, [f32; WIDTH])> {
        match self.boosters(Chance::Main).map(|booster| booster.map(|booster| booster.explain(features))) {
            [Some(own), Some(starter)] => {
                let effects = std::array::from_fn(|input| self.mix(own.1[input], starter.1[input]));
                Some((self.mix(own.0, starter.0), effects))
            }
            [own, starter] => own.or(starter),
        }
    }

    /// Those of a chance on its condition. `None` with no model.
    fn log_odds(&self, chance: Chance, inputs: &Inputs) -> Option<f32> {
        let each = self.boosters(chance).into_iter().flatten().map(|booster| booster.log_odds(inputs));
        each.reduce(|own, starter| self.mix(own, starter))
    }

    /// The ledger's own, and the starter's.
    fn boosters(&self, chance: Chance) -> [Option<&Booster>; 2] {
        [self.own.map(|own| &own.boosters), self.starter.map(|starter| &starter.boosters)]
            .map(|boosters| boosters?.get(chance as usize))
    }

    fn mix(&self, own: f32, starter: f32) -> f32 {
        own + Starter::share(self.own.map(Model::version)) * (starter - own)
    }
}

/// A fold of the calls and outcomes of one question. Its memory is bounded: it holds the tables of
/// rates, and the examples from the time of the last 18,944 outcomes.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Learner {
    shared: SharedRates,
    rates: Rates,
    chance_rates: ChanceRates,
    /// How many rounds have ended YES or NO.
    outcomes: u64,
    /// For each chance, oldest first. Each has the count of outcomes from before it became known.
    examples: [VecDeque<(u64, Example)>; Chance::ALL.len()],
}

impl Learner {
    pub fn called(&mut self, call: &Call) {
        self.rates.called(call);
        self.shared.advance_to(call.sighting.time);
    }

    /// `entry` is that of the call, and `time` that of the deciding checkpoint. Void rounds never come here.
    pub fn resolved(&mut self, entry: u64, call: &Call, moved: bool, time: Millis, history: &WalletHistory) {
        self.shared.count(entry, call, Chance::Main, moved);
        self.rates.resolved(call, moved, time, history);
        self.learn(call, Chance::Main, moved);
        self.outcomes += 1;
        for examples in &mut self.examples {
            while examples.pop_front_if(|(known_at, _)| *known_at + schedule::KEPT < self.outcomes).is_some() {}
        }
    }

    /// Takes in the answer to one of a round's chances. `grades` are all of its answers so far.
    pub fn graded(&mut self, entry: u64, call: &Call, groups: &ChanceGroups, grades: Grades, answered: Chance) {
        let horizon = call.question.horizon;
        if let Some((position, happened)) = answered.position().zip(grades.get(answered).and_then(Answer::moved)) {
            self.shared.count(entry, call, answered, happened);
            self.chance_rates.answered(call, position, happened);
        }
        for chance in chances::taught_by(answered, horizon) {
            if let Some((position, label)) = chance.position().zip(chances::label(chance, horizon, grades)) {
                self.chance_rates.teach(groups, position, label);
                self.learn(call, chance, label);
            }
        }
    }

    /// Takes a round's answers out of the rates that all wallets share.
    pub fn take_back(&mut self, entry: u64) {
        self.shared.take_back(entry);
    }

    fn learn(&mut self, call: &Call, chance: Chance, label: bool) {
        self.examples[chance as usize].push_back((self.outcomes, Example { inputs: call.blend.inputs(chance), label }));
    }

    /// The version of the model that must answer now.
    pub fn model_due(&self) -> Option<u64> {
        schedule::due(self.outcomes)
    }

    /// The version whose window is complete but which is not in effect yet, to fit meanwhile.
    pub fn model_next(&self) -> Option<u64> {
        schedule::next(self.outcomes)
    }

    /// A copy of the window of the model that is due or next, so that another thread can fit it.
    pub fn training_set(&self, version: u64) -> TrainingSet {
        let window = version.saturating_sub(schedule::WINDOW)..version;
        let within = |examples: &VecDeque<(u64, Example)>| {
            examples
                .iter()
                .filter(|(known_at, _)| window.contains(known_at))
                .map(|(_, example)| example.clone())
                .collect()
        };
        TrainingSet { version, examples: self.examples.each_ref().map(within) }
    }

    /// Every forecaster's forecasts for a new call.
    pub fn forecast(&self, clues: &Clues<'_>, models: Answering<'_>) -> (Forecasts, Outlook, Blended) {
        let sender = &clues.sighting.transfer.sender;
        let tally = self.rates.wallet(sender);
        let mut forecasts = self.without_trees(tally, clues.vote, clues.baselines);
        let features = measure::features(clues, &self.rates, &forecasts);
        let mut effects = blend(&mut forecasts, tally, &features, models);
        if tally.n == 0 {
            // This wallet's rates are all borrowed from its peers, so their credit goes to the peers.
            for borrowed in Feature::WALLET_RATES {
                effects[Feature::PeerRate as usize] += std::mem::take(&mut effects[borrowed as usize]);
            }
        }
        let blended = Blended {
            version: Recipe::CURRENT.version,
            model: models.own.map_or(0, Model::version),
            reasons: reasons::main_reasons(&features, &effects),
            features: features.into(),
            chance_rates: self.chance_rates.features(&ChanceGroups::new(clues.sighting, clues.species, clues.history)),
            starter: models.has_starter(),
        };
        let baselines = self.outlook_baselines(
            &clues.sighting.transfer,
            Recipe::CURRENT.chances(clues.horizon, clues.to_hub),
            clues.baselines,
        );
        let outlook = outlook(baselines, &forecasts, &blended, clues.horizon, models);
        (forecasts, outlook, blended)
    }

    /// The forecasts that a stored call's citations and features give, as of the ledger just before it.
    pub fn recompute(&self, call: &Call, recipe: &Recipe, models: Answering<'_>) -> (Forecasts, Outlook) {
        let (sender, horizon) = (&call.sighting.transfer.sender, call.question.horizon);
        let tally = self.rates.wallet(sender);
        let mut forecasts = self.without_trees(tally, &call.vote, &call.baselines);
        blend(&mut forecasts, tally, &call.blend.features, models);
        let baselines =
            self.outlook_baselines(&call.sighting.transfer, recipe.chances(horizon, call.to_hub), &call.baselines);
        let outlook = outlook(baselines, &forecasts, &call.blend, horizon, models);
        (forecasts, outlook)
    }

    /// The forecasters that need no model. `tally` is that of the sender's own rounds.
    fn without_trees(&self, tally: Tally, vote: &Vote, baselines: &Baselines) -> Forecasts {
        let [base_rate, frequency, wallet_rate] = baselines.forecasts(&self.shared, Chance::Main, tally);
        let memory = Forecast::new(Forecaster::Memory, vote.probability(base_rate.probability));
        let abstains = vote.abstention().is_some();
        Forecasts::from_iter([Forecast { abstains, ..memory }, base_rate, frequency, wallet_rate])
    }

    /// An outlook with the baselines of these chances.
    fn outlook_baselines(
        &self,
        transfer: &Transfer,
        chances: impl Iterator<Item = Chance>,
        baselines: &Baselines,
    ) -> Outlook {
        let mut outlook = Outlook::default();
        for chance in chances {
            for forecast in baselines.forecasts(&self.shared, chance, self.chance_rates.wallet(transfer, chance)) {
                outlook.set(chance, forecast.forecaster, forecast.probability.get());
            }
        }
        outlook
    }
}

/// Adds the blend's forecast to the list, and returns how far each feature moved its log-odds.
fn blend(forecasts: &mut Forecasts, tally: Tally, features: &[f32], models: Answering<'_>) -> [f32; WIDTH] {
    let explained = models.explain(features);
    let (log_odds, effects) = explained.unwrap_or_else(|| without_model(forecasts, tally));
    let memory_abstains = forecasts.get(Forecaster::Memory).is_none_or(|memory| memory.abstains);
    forecasts.set(Forecast {
        forecaster: Forecaster::Blend,
        probability: Probability::clamped(sigmoid(log_odds).into(), MARGIN),
        abstains: explained.is_none() && memory_abstains && tally.n == 0,
    });
    effects
}

/// Adds the blend's chances to an outlook that has the baselines'.
fn outlook(
    mut outlook: Outlook,
    forecasts: &Forecasts,
    blended: &Blended,
    horizon: Horizon,
    models: Answering<'_>,
) -> Outlook {
    let main = forecasts.probability(Forecaster::Blend).map_or(0.5, Probability::get);
    // The chances' inputs differ only in the own rates at their start.
    let mut inputs = Inputs::new(&[&[MISSING; OWN_RATES], &*blended.features].concat());
    chances::combine(&mut outlook, main, horizon, |chance| {
        let own = blended.own_rates(chance).unwrap_or_default();
        inputs.set_first(OWN_RATES, own);
        let by_trees = models.log_odds(chance, &inputs).map(sigmoid);
        Probability::clamped(chances::estimate(chance, by_trees, own).unwrap_or(0.5).into(), MARGIN).get()
    });
    outlook
}

/// The frequency table, with the memory's vote in place of the base rate. Starting from even odds,
/// the base rate, the vote and the wallet's rounds each take the credit for their own step.
fn without_model(forecasts: &Forecasts, tally: Tally) -> (f32, [f32; WIDTH]) {
    let [base_rate, memory] = [Forecaster::BaseRate, Forecaster::Memory]
        .map(|forecaster| forecasts.probability(forecaster).map_or(0.5, Probability::get));
    let (base, vote, own) = (logit(base_rate), logit(memory), logit(tally.shrunk(memory, VOTE_WEIGHT)));
    let mut effects = [0.0; WIDTH];
    effects[Feature::BaseRate as usize] = base;
    effects[Feature::Memory as usize] = vote - base;
    effects[Feature::Frequency as usize] = own - vote;
    (own, effects)
}
