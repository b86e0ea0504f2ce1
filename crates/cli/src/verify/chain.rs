//! Derives sampled rounds again from a Sui node.

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use indicatif::ProgressBar;
use rimba_chain::{Client, Decoder, Error, Limits};
use rimba_core::rounds::{Answer, Call, ChainId, Outcome, Resolver, Source};
use rimba_runtime::{Config, Secrets, backoff::Backoff};
use tokio::{sync::Mutex, time::Interval};

use super::{Report, inputs::describe, ledger::Audited};
use crate::show;

const TRIES: u32 = 5;
const TATUM_CREDITS_PER_CALL: u64 = 2;

struct Node {
    client: Client,
    decoder: Decoder,
    concurrency: usize,
    /// A stand-in is not paced.
    pace: Option<Mutex<Interval>>,
    progress: ProgressBar,
}

pub(super) async fn confirm(
    config: &Config,
    secrets: &Secrets,
    audited: &Audited,
    agreed: bool,
    report: &mut Report,
) -> anyhow::Result<()> {
    if audited.sample.is_empty() {
        return Ok(());
    }
    let chain_id = audited.chain_id.as_ref().context("the ledger names no chain")?;
    let client = connect(config, secrets, chain_id).await.context("the sampled rounds")?;
    let (kind, calls) = (
        client.endpoint().kind(),
        audited.sample.iter().map(|(call, outcome)| cost(call, outcome)).fold(0, u64::saturating_add),
    );
    let per_second = chain_id.source(kind).is_real().then(|| config.backfill.pace(kind));
    let time = Duration::from_secs(per_second.map_or(0, |pace| (calls as f64 / pace).ceil() as u64));
    let credits = if kind == Source::Tatum { calls.saturating_mul(TATUM_CREDITS_PER_CALL) } else { 0 };
    eprintln!(
        "A NO is proven only by reading every checkpoint of its window. The {} sampled rounds cost {calls} calls to {}: {credits} credits{}.",
        audited.sample.len(),
        client.endpoint(),
        per_second.map(|_| format!(", and about {}", humantime::format_duration(time))).unwrap_or_default(),
    );
    ensure!(
        agreed || agrees(credits, time)?,
        "the sampled rounds: their cost was not agreed to; pass --yes, or a smaller --sample"
    );
    let node = Node {
        decoder: Decoder::new(chain_id.clone(), kind, config.rules.coins.clone()),
        client,
        concurrency: config.backfill.concurrency,
        pace: per_second.map(|pace| {
            let mut interval = tokio::time::interval(Duration::from_secs_f64(pace.recip()));
            interval.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            Mutex::new(interval)
        }),
        progress: show::progress("Reading the chain", calls),
    };
    for (call, outcome) in &audited.sample {
        match node.difference(call, outcome).await {
            Ok(None) => report.confirmed += 1,
            Ok(Some(problem)) => report.mismatch(format_args!("round {}", call.round_id), problem),
            Err(cause) => report.could_not_check.push(format!("round {}: {cause:#}", call.round_id)),
        }
    }
    Ok(())
}

fn cost(call: &Call, outcome: &Outcome) -> u64 {
    if outcome.answer == Answer::Yes {
        2
    } else {
        outcome.checkpoint.saturating_sub(call.sighting.checkpoint).saturating_add(1)
    }
}

/// A person is asked before credits or minutes are spent. A script spends time, but never credits.
fn agrees(credits: u64, time: Duration) -> anyhow::Result<bool> {
    if !std::io::stdin().is_terminal() || (credits == 0 && time.as_secs() < 60) {
        return Ok(credits == 0);
    }
    eprint!("Go on? [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_lowercase().starts_with('y'))
}

/// The first endpoint that serves the ledger's chain, with Tatum last since it bills.
async fn connect(config: &Config, secrets: &Secrets, chain_id: &ChainId) -> anyhow::Result<Client> {
    let mut endpoints = rimba_ingest::endpoints(config, secrets);
    endpoints.retain(|endpoint| chain_id.is_mainnet() || endpoint.kind() == Source::Custom);
    endpoints.sort_by_key(|endpoint| endpoint.kind() == Source::Tatum);
    let mut causes = Vec::new();
    for endpoint in endpoints {
        let client = Client::new(&endpoint, Limits { call: config.chain.call_timeout, ..Limits::default() })?;
        match client.service_info().await {
            Ok(info) if info.chain_id == *chain_id => return Ok(client),
            Ok(info) => causes.push(format!("{endpoint} serves the chain {}, not {chain_id}", info.chain_id)),
            Err(error) => causes.push(format!("{endpoint}: {error}")),
        }
    }
    if causes.is_empty() {
        bail!("the ledger is about the chain {chain_id}; name its node with --chain-url, or pass --sample 0");
    }
    Err(anyhow!(causes.join("; ")))
}

impl Node {
    /// How the chain differs from the round, if it does.
    async fn difference(&self, call: &Arc<Call>, outcome: &Outcome) -> anyhow::Result<Option<String>> {
        let sighting = &call.sighting;
        let sighted =
            self.ask(|| self.client.get_transaction(&sighting.transfer.digest)).await.context("its transaction")?;
        if (sighted.checkpoint, sighted.time) != (sighting.checkpoint, sighting.time)
            || !sighted.transfers.contains(&sighting.transfer)
        {
            return Ok(Some(format!(
                "its transaction, in checkpoint {}, is not the transfer that the call records",
                sighted.checkpoint
            )));
        }
        if outcome.answer == Answer::Yes {
            let moved = self.ask(|| self.client.get_transaction(&outcome.digest)).await.context("its move")?;
            let is_move = moved
                .transfers
                .iter()
                .any(|transfer| transfer.sender == sighting.transfer.sender && call.question.rule.counts(transfer));
            let agrees = is_move && (moved.checkpoint, moved.time) == (outcome.checkpoint, outcome.time);
            return Ok((!agrees).then(|| {
                format!("the ledger has {}, and on the chain that is no move by the sender then", describe(outcome))
            }));
        }
        let mut resolver = Resolver::default();
        resolver.open(outcome.call_entry, call.clone());
        let fetch = async |number: u64| {
            self.ask(|| self.client.get_checkpoint(number, &self.decoder))
                .await
                .with_context(|| format!("checkpoint {number}"))
        };
        let mut window =
            stream::iter(sighting.checkpoint + 1..=outcome.checkpoint).map(fetch).buffered(self.concurrency);
        while let Some(checkpoint) = window.next().await {
            if let Some(derived) = resolver.settle(&checkpoint?).first().map(describe) {
                return Ok((derived != describe(outcome))
                    .then(|| format!("the ledger has {}, and the chain gives {derived}", describe(outcome))));
            }
        }
        Ok(Some(format!("the ledger has {}, and on the chain its window was still open", describe(outcome))))
    }

    async fn ask<T, F: Future<Output = Result<T, Error>>>(&self, call: impl Fn() -> F) -> Result<T, Error> {
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));
        loop {
            if let Some(pace) = &self.pace {
                pace.lock().await.tick().await;
            }
            let (back_off, tries) = (backoff.failed(), backoff.failures());
            let pause = match call().await {
                Err(Error::RateLimited { retry_after }) if tries < TRIES => {
                    retry_after.unwrap_or(back_off).min(Duration::from_secs(60))
                }
                Err(Error::Unavailable(_) | Error::Silent(_)) if tries < TRIES => back_off,
                answer => {
                    self.progress.inc(1);
                    return answer;
                }
            };
            tokio::time::sleep(pause).await;
        }
    }
}
