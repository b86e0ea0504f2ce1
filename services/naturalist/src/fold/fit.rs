//! Fits the blend's models, each on a thread of its own.

use rimba_core::forecast::{Model, Recipe};
use tokio::sync::oneshot;

use super::Fold;

impl Fold<'_> {
    /// Starts fitting the model that is due or next, unless a fit is running.
    pub(super) fn fit(&mut self) {
        let state = self.replica.state.read();
        let learner = state.naturalist.learner();
        let is_wanted = |version: &u64| self.fitting.is_none() && state.model(*version).is_none();
        let Some(version) = learner.model_due().into_iter().chain(learner.model_next()).find(is_wanted) else { return };
        let (set, (fitted, model)) = (learner.training_set(version), oneshot::channel());
        let fit = move || _ = fitted.send(Model::fit(Recipe::CURRENT, &set));
        std::thread::Builder::new().name("fit".into()).spawn(fit).expect("a thread to fit the model");
        self.fitting = Some(model);
        self.replica.metrics.model_fits.inc();
    }

    pub(super) fn fitted(&mut self, model: Model) {
        self.fitting = None;
        let state = &mut *self.replica.state.write();
        state.models.add(model, state.naturalist.learner());
        self.replica.fitted.send_replace(());
    }
}
