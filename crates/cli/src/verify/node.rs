//! Derives a round again from one Sui node.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, stream};
use rimba_chain::{Client, Decoder, Endpoint, Error, Limits, PageEnd, Transaction};
use rimba_core::{
    chain::{Address, Coins, Reading, Transfer},
    rounds::{Answer, Call, ChainId, Outcome, Resolver},
};
use rimba_runtime::{Config, backoff::Backoff};
use tokio::{sync::Mutex, time::Interval};

use super::inputs::describe;

const TRIES: u32 = 5;
/// Far more pages than one wallet's window can need.
const MOST_PAGES: u32 = 200;

pub(super) struct Node {
    client: Client,
    decoder: Decoder,
    concurrency: usize,
    /// Whether it offers the List calls.
    pub lists: bool,
    /// `None` for a stand-in, which is not paced.
    pub calls_per_second: Option<f64>,
    pace: Option<Mutex<Interval>>,
}

impl Node {
    pub async fn connect(config: &Config, endpoint: &Endpoint, chain_id: &ChainId, pace: f64) -> anyhow::Result<Self> {
        let client = Client::new(endpoint, Limits { call: config.chain.call_timeout, ..Limits::default() })?;
        let calls_per_second = chain_id.source(endpoint.kind()).is_real().then_some(pace);
        let mut node = Self {
            client,
            decoder: Decoder::new(chain_id.clone(), endpoint.kind(), config.rules.coins.clone()),
            concurrency: config.backfill.concurrency,
            lists: false,
            calls_per_second,
            pace: calls_per_second.map(|pace| {
                let mut interval = tokio::time::interval(Duration::from_secs_f64(pace.recip()));
                interval.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
                Mutex::new(interval)
            }),
        };
        let info = node.client.service_info().await.with_context(|| endpoint.to_string())?;
        ensure!(info.chain_id == *chain_id, "{endpoint} serves the chain {}, not {chain_id}", info.chain_id);
        let probe = async || {
            let page = node.client.list_transactions(Address([1; 32]), info.height..info.height + 1, None).await;
            match page.end {
                PageEnd::Failed(error) => Err(error),
                _ => Ok(()),
            }
        };
        node.lists = node.ask(probe).await.is_ok();
        Ok(node)
    }

    pub fn endpoint(&self) -> &Endpoint {
        self.client.endpoint()
    }

    /// In calls, if every list fits one page.
    pub fn cost(&self, call: &Call, outcome: &Outcome) -> u64 {
        match (outcome.answer, self.lists) {
            (Answer::Yes, lists) => 2 + u64::from(lists),
            (_, true) => 4,
            (_, false) => outcome.checkpoint.saturating_sub(call.sighting.checkpoint).saturating_add(1),
        }
    }

    /// How the chain differs from the round, if it does.
    pub async fn difference(&self, call: &Arc<Call>, outcome: &Outcome) -> anyhow::Result<Option<String>> {
        let sighting = &call.sighting;
        let sighted =
            self.ask(|| self.client.get_transaction(&sighting.transfer.digest)).await.context("its transaction")?;
        let is_recorded = records(&sighted, call.reading, &sighting.transfer);
        if (sighted.checkpoint, sighted.time) != (sighting.checkpoint, sighting.time) || !is_recorded {
            return Ok(Some(format!(
                "its transaction, in checkpoint {}, is not the transfer that the call records",
                sighted.checkpoint
            )));
        }
        let problem = match (outcome.answer, self.lists) {
            (Answer::Yes, _) => self.against_yes(call, outcome).await?,
            (_, true) => self.against_no(call, outcome).await?,
            (_, false) => match readings(call, outcome) {
                [first, last] if first != last && self.against_window(call, outcome, first).await?.is_none() => None,
                [_, last] => self.against_window(call, outcome, last).await?,
            },
        };
        Ok(problem.map(|problem| format!("the ledger has {}, and {problem}", describe(outcome))))
    }

    async fn against_yes(&self, call: &Call, outcome: &Outcome) -> anyhow::Result<Option<String>> {
        let moved = self.ask(|| self.client.get_transaction(&outcome.digest)).await.context("its move")?;
        let is_named = outcome.moved_by.as_ref().is_none_or(|named| records(&moved, outcome.reading, &named.transfer));
        if !is_named
            || !has_move(&moved, readings(call, outcome)[1], call)
            || (moved.checkpoint, moved.time) != (outcome.checkpoint, outcome.time)
        {
            return Ok(Some("on the chain that is no move by the sender then".into()));
        }
        if self.lists { self.missed_move(call, outcome).await } else { Ok(None) }
    }

    /// A NO is right if its checkpoint is the first past the deadline, and the sender made no move before it.
    async fn against_no(&self, call: &Call, outcome: &Outcome) -> anyhow::Result<Option<String>> {
        if let Some(missed) = self.missed_move(call, outcome).await? {
            return Ok(Some(missed));
        }
        let time = async |number: u64| {
            self.ask(|| self.client.checkpoint_time(number)).await.with_context(|| format!("checkpoint {number}"))
        };
        let (before, at) = (time(outcome.checkpoint.saturating_sub(1)).await?, time(outcome.checkpoint).await?);
        let is_first_past = before <= call.deadline() && at > call.deadline() && at == outcome.time;
        Ok((!is_first_past).then(|| "on the chain that is not the first checkpoint past the deadline".into()))
    }

    /// Looks for a move between the sighting's checkpoint and the outcome's. This trusts the node's
    /// index, but only once the node has said that it covered the whole range.
    async fn missed_move(&self, call: &Call, outcome: &Outcome) -> anyhow::Result<Option<String>> {
        let range = call.sighting.checkpoint + 1..outcome.checkpoint;
        if range.is_empty() {
            return Ok(None);
        }
        let is_missed = |listed: &Transaction| {
            range.contains(&listed.checkpoint)
                && listed.time <= call.deadline()
                && readings(call, outcome).iter().all(|reading| has_move(listed, *reading, call))
        };
        let (sender, mut after) = (call.sighting.transfer.sender, None);
        for _ in 0..MOST_PAGES {
            let list = async || {
                let page = self.client.list_transactions(sender, range.clone(), after.clone()).await;
                match page.end {
                    _ if page.items.iter().any(is_missed) => Ok(page),
                    PageEnd::Covered | PageEnd::More(_) => Ok(page),
                    PageEnd::IndexBehind => Err(Error::Unavailable("its index has not reached the deadline".into())),
                    PageEnd::Failed(error) => Err(error),
                }
            };
            let page = self.ask(list).await.context("the sender's transactions")?;
            if let Some(Transaction { checkpoint, digest, .. }) = page.items.into_iter().find(is_missed) {
                return Ok(Some(format!(
                    "the chain gives YES at checkpoint {checkpoint} by {}",
                    digest.escape_debug()
                )));
            }
            let PageEnd::More(cursor) = page.end else { return Ok(None) };
            after = Some(cursor);
        }
        bail!("the list of the sender's transactions did not end in {MOST_PAGES} pages")
    }

    /// Without List, a NO takes every checkpoint of its window.
    async fn against_window(
        &self,
        call: &Arc<Call>,
        outcome: &Outcome,
        reading: Reading,
    ) -> anyhow::Result<Option<String>> {
        let (mut resolver, decoder) = (Resolver::default(), self.decoder.by(reading));
        resolver.open(outcome.call_entry, call.clone());
        let fetch = async |number: u64| {
            self.ask(|| self.client.get_checkpoint(number, &decoder))
                .await
                .with_context(|| format!("checkpoint {number}"))
        };
        let mut window =
            stream::iter(call.sighting.checkpoint + 1..=outcome.checkpoint).map(fetch).buffered(self.concurrency);
        while let Some(checkpoint) = window.next().await {
            if let Some(derived) = resolver.settle(&checkpoint?, &Coins::default()).first().map(describe) {
                return Ok((derived != describe(outcome)).then(|| format!("the chain gives {derived}")));
            }
        }
        Ok(Some("on the chain its window was still open".into()))
    }

    /// Makes a call at the node's pace, and again after a failure that may pass.
    async fn ask<T, F: Future<Output = Result<T, Error>>>(&self, call: impl Fn() -> F) -> Result<T, Error> {
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));
        loop {
            if let Some(pace) = &self.pace {
                pace.lock().await.tick().await;
            }
            let wait = backoff.failed();
            let wait = match call().await {
                answer if backoff.failures() >= TRIES => return answer,
                Err(Error::RateLimited { retry_after: Some(asked) }) => asked.min(Duration::from_secs(60)),
                Err(error) if error.is_passing() => wait,
                answer => return answer,
            };
            tokio::time::sleep(wait).await;
        }
    }
}

/// Those at a round's start and at its end, which differ if ingest was upgraded in between. A move was missed
/// only if it is one by both.
fn readings(call: &Call, outcome: &Outcome) -> [Reading; 2] {
    [call.reading, outcome.reading.max(call.reading)]
}

/// A transfer with no gains may also be one that the oldest naturalist took from a newer ingest.
fn records(transaction: &Transaction, reading: Reading, recorded: &Transfer) -> bool {
    let is_read_by = |reading| transaction.transfers(reading).iter().any(|transfer| transfer.is_recorded_as(recorded));
    is_read_by(reading) || (reading == Reading::Signer && is_read_by(Reading::SignerWithRefund))
}

fn has_move(transaction: &Transaction, reading: Reading, call: &Call) -> bool {
    let is_move =
        |transfer: &Transfer| transfer.sender == call.sighting.transfer.sender && call.question.rule.counts(transfer);
    transaction.transfers(reading).iter().any(is_move)
}
