//! Fits the blend's models, each on a thread of its own.

use rimba_core::forecast::{Model, Recipe};
use tokio::sync::oneshot;

use super::Fold;

/// With this many inputs waiting, the next model will be due almost at once.
const BACKLOG: usize = 100;

pub(super) struct Fitting {
    pub model: oneshot::Receiver<Model>,
    version: u64,
    /// Whether it runs only on idle cores, so that Predict keeps them meanwhile.
    yields: bool,
}

impl Fold<'_> {
    /// Starts fitting the model that is due or next. A thread cannot take its priority back, so a
    /// fit that yields is started again once calls have to wait for it.
    pub(super) fn fit(&mut self, leads: bool) {
        let state = self.replica.state.read();
        let learner = state.naturalist.learner();
        let missing = |version: &u64| state.model(*version).is_none();
        let due = learner.model_due().filter(missing);
        let Some(version) = due.or(learner.model_next().filter(missing)) else { return };
        if self
            .fitting
            .as_ref()
            .is_some_and(|fitting| !(fitting.yields && due.is_some_and(|due| due >= fitting.version)))
        {
            return;
        }
        let yields = due.is_none() && !(leads && self.pending.len() > BACKLOG);
        let (set, (fitted, model)) = (learner.training_set(version), oneshot::channel());
        std::thread::spawn(move || {
            #[cfg(target_os = "linux")]
            if yields {
                use thread_priority::{NormalThreadSchedulePolicy::Idle, ThreadPriority, ThreadSchedulePolicy};
                let (thread, policy) = (thread_priority::thread_native_id(), ThreadSchedulePolicy::Normal(Idle));
                _ = thread_priority::set_thread_priority_and_policy(thread, ThreadPriority::Min, policy);
            }
            _ = fitted.send(Model::fit(Recipe::CURRENT, &set));
        });
        self.fitting = Some(Fitting { model, version, yields });
        self.replica.metrics.model_fits.inc();
    }

    pub(super) fn fitted(&mut self, model: Model) {
        self.fitting = None;
        let state = &mut *self.replica.state.write();
        state.models.add(model, state.naturalist.learner());
        self.replica.fitted.send_replace(());
    }
}
