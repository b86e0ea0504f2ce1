//! Picks the one replica that does a service's writing. The lease only saves work and credits.
//! Safety comes from the store, which refuses an append from anywhere but the end of a stream, so
//! even two holders at once cannot write an entry twice.

use std::time::Duration;

use rimba_ledger::throttle::Throttle;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::Context;

/// A dead holder's lease runs out after `TTL`, and others try every `RENEW`, so a takeover takes under 4 s.
const TTL: Duration = Duration::from_secs(3);
const RENEW: Duration = Duration::from_millis(500);

/// Whether this replica holds the lease, and the task that competes for it until shutdown.
/// Run the task beside the service's work, so that it gives the lease up before the process ends.
pub fn compete(
    context: &Context,
    name: &'static str,
) -> (watch::Receiver<bool>, impl Future<Output = ()> + Send + use<>) {
    let (held, watcher) = watch::channel(false);
    let (store, shutdown, gauge) = (context.store.clone(), context.shutdown.clone(), context.metrics.lease(name));
    let task = async move {
        let holder = format!("{:016x}", rand::random::<u64>());
        let (mut expires, mut complaints) = (Instant::now(), Throttle::for_warnings());
        let renew = async {
            loop {
                let asked = Instant::now();
                match timeout(TTL, store.lease(name, &holder, TTL)).await {
                    Ok(Ok(true)) => expires = asked + TTL,
                    Ok(Ok(false)) => expires = asked,
                    Ok(Err(error)) => complaints.warn(format_args!("the {name} lease cannot be taken: {error}")),
                    Err(_) => {}
                }
                let holds = Instant::now() < expires;
                if held.send_if_modified(|held| std::mem::replace(held, holds) != holds) {
                    tracing::info!("{} the {name} lease", if holds { "took" } else { "lost" });
                }
                gauge.set(holds.into());
                sleep(RENEW).await;
            }
        };
        shutdown.run_until_cancelled(renew).await;
        held.send_replace(false);
        _ = timeout(Duration::from_secs(1), store.release(name, &holder)).await;
    };
    (watcher, task)
}
