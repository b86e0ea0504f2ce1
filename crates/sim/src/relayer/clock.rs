//! A wall clock that a test can push forward or stop.

use std::time::Duration;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Clock(Mutex<Setting>);

#[derive(Default)]
struct Setting {
    frozen_at: Option<DateTime<Utc>>,
    ahead: Duration,
}

impl Clock {
    pub fn now(&self) -> DateTime<Utc> {
        let setting = self.0.lock();
        setting.frozen_at.unwrap_or_else(Utc::now) + setting.ahead
    }

    pub fn advance(&self, by: Duration) {
        self.0.lock().ahead += by;
    }

    pub fn freeze(&self, at: DateTime<Utc>) {
        *self.0.lock() = Setting { frozen_at: Some(at), ahead: Duration::ZERO };
    }
}
