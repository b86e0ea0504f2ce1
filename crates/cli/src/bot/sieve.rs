//! What the server's filters leave to `rimba watch`: history, resolutions and cooldowns.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use rimba_api::v1::{Call, SubscribeCallsResponse, subscribe_calls_response::Event};
use serde::{Deserialize, Serialize};

use crate::show;

/// A call that was let through.
#[derive(Serialize, Deserialize)]
struct Alerted {
    round_id: String,
    /// The second of its checkpoint.
    at: i64,
}

/// A round's deadline is at most a day after its call, and its resolution is news if the call was.
const KEPT_SECONDS: i64 = 86_400;

pub struct Sieve {
    history: bool,
    calls_only: bool,
    cooldown: Option<Duration>,
    /// By sender, oldest first.
    alerted: BTreeMap<String, Vec<Alerted>>,
    /// Where they are kept: beside the cursor file.
    file: Option<PathBuf>,
}

impl Sieve {
    pub fn open(
        history: bool,
        calls_only: bool,
        cooldown: Option<Duration>,
        cursor_file: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let file = cursor_file
            .filter(|_| cooldown.is_some())
            .map(|file| file.canonicalize().unwrap_or(file.into()).with_added_extension("cooldowns"));
        let read = |file: &PathBuf| {
            let kept = match std::fs::read(file) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
                bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
            };
            kept.with_context(|| format!("cannot read {}: delete it to forget the cooldowns", file.display()))
        };
        let alerted = file.as_ref().map(read).transpose()?.unwrap_or_default();
        let sieve = Self { history, calls_only, cooldown, alerted, file };
        sieve.save().map(|()| sieve)
    }

    pub fn passes(&mut self, message: &SubscribeCallsResponse) -> anyhow::Result<bool> {
        let Some(call) = show::call_of(message) else { return Ok(true) };
        Ok(match message.event {
            _ if call.from_history && !self.history => false,
            Some(Event::Resolution(_)) => !self.calls_only && !self.is_held_back(call),
            _ if self.is_held_back(call) => false,
            _ => self.alert(call).map(|()| true)?,
        })
    }

    /// Whether it came in the cooldown of another call. A call that comes again after a crash is let through again.
    fn is_held_back(&self, call: &Call) -> bool {
        let Some(((sender, now), cooldown)) = moment(call).zip(self.cooldown) else { return false };
        let earlier = self.alerted.get(sender).and_then(|alerted| alerted.iter().rfind(|alerted| alerted.at <= now));
        earlier
            .is_some_and(|earlier| earlier.round_id != call.round_id && now.abs_diff(earlier.at) < cooldown.as_secs())
    }

    fn alert(&mut self, call: &Call) -> anyhow::Result<()> {
        let Some(((sender, now), cooldown)) = moment(call).zip(self.cooldown) else { return Ok(()) };
        let oldest = now.saturating_sub_unsigned(cooldown.as_secs()).saturating_sub(KEPT_SECONDS);
        self.alerted.retain(|_, alerted| {
            // One from later is from before the cursor was put back, or from another ledger.
            alerted.retain(|alerted| (oldest..=now).contains(&alerted.at) && alerted.round_id != call.round_id);
            !alerted.is_empty()
        });
        self.alerted.entry(sender.into()).or_default().push(Alerted { round_id: call.round_id.clone(), at: now });
        self.save()
    }

    fn save(&self) -> anyhow::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        rimba_api::replace_file(file, &serde_json::to_string(&self.alerted)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }
}

/// A call's sender, and the second of its checkpoint.
fn moment(call: &Call) -> Option<(&str, i64)> {
    let transfer = call.transfer.as_ref()?;
    Some((&transfer.sender, transfer.checkpoint_time.unwrap_or_default().seconds))
}
