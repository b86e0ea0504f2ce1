//! Chooses the nodes for the sampled rounds, says what checking them will cost, and checks them.

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use rimba_chain::Error;
use rimba_core::rounds::{Call, ChainId, Outcome, Source};
use rimba_runtime::{Config, Secrets};

use super::{Report, ledger::Audited, node::Node};
use crate::show;

const TATUM_CREDITS_PER_CALL: u64 = 2;
/// Sui says only that that node's limits are strict.
const DEEP_HISTORY_CALLS_PER_SECOND: f64 = 1.0;

type Sampled = (Arc<Call>, Outcome);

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
    let node = connect(config, secrets, chain_id).await.context("the sampled rounds")?;
    let mut unchecked = check(&node, audited.sample.iter().collect(), agreed, report).await?;

    let is_pruned = |cause: &anyhow::Error| matches!(cause.downcast_ref(), Some(Error::NotFound | Error::Lost));
    let deep_history = rimba_ingest::endpoints::deep_history(config).filter(|_| chain_id.is_mainnet());
    if let Some(deep_history) = deep_history.filter(|_| unchecked.iter().any(|(_, cause)| is_pruned(cause))) {
        let pruned = unchecked.iter().filter(|(_, cause)| is_pruned(cause)).map(|(round, _)| *round).collect();
        let asked = async {
            let node = Node::connect(config, &deep_history, chain_id, DEEP_HISTORY_CALLS_PER_SECOND).await?;
            check(&node, pruned, agreed, report).await
        };
        match asked.await {
            Ok(still) => {
                unchecked = unchecked.into_iter().filter(|(_, cause)| !is_pruned(cause)).chain(still).collect()
            }
            Err(cause) => report.could_not_check.push(format!("chain.archive_url: {cause:#}")),
        }
    }
    report
        .could_not_check
        .extend(unchecked.iter().map(|((call, _), cause)| format!("round {}: {cause:#}", call.round_id)));
    Ok(())
}

/// Returns the rounds that the node could not answer for.
async fn check<'a>(
    node: &Node,
    rounds: Vec<&'a Sampled>,
    agreed: bool,
    report: &mut Report,
) -> anyhow::Result<Vec<(&'a Sampled, anyhow::Error)>> {
    let calls = rounds.iter().map(|(call, outcome)| node.cost(call, outcome)).fold(0, u64::saturating_add);
    let time = Duration::from_secs(node.calls_per_second.map_or(0, |pace| (calls as f64 / pace).ceil() as u64));
    let credits =
        if node.endpoint().kind() == Source::Tatum { calls.saturating_mul(TATUM_CREDITS_PER_CALL) } else { 0 };
    if !node.lists {
        eprint!("This node does not offer List, so a NO is proven by reading every checkpoint of its window. ");
    }
    eprintln!(
        "The {} sampled rounds cost about {calls} calls to {}: {credits} credits{}.",
        rounds.len(),
        node.endpoint(),
        node.calls_per_second.map(|_| format!(", and about {}", humantime::format_duration(time))).unwrap_or_default(),
    );
    ensure!(
        agreed || agrees(credits, time)?,
        "the sampled rounds: their cost was not agreed to; pass --yes, or a smaller --sample"
    );
    let (progress, mut unchecked) = (show::progress("Reading the chain", rounds.len() as u64), Vec::new());
    for round @ (call, outcome) in rounds {
        match node.difference(call, outcome).await {
            Ok(None) => report.confirmed += 1,
            Ok(Some(problem)) => report.wrong_round(&call.round_id, problem),
            Err(cause) => unchecked.push((round, cause)),
        }
        progress.inc(1);
    }
    Ok(unchecked)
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

/// The first endpoint that serves the ledger's chain and offers List, or else the first that serves
/// the chain. Tatum bills, so it is tried only when no other serves the chain.
async fn connect(config: &Config, secrets: &Secrets, chain_id: &ChainId) -> anyhow::Result<Node> {
    let mut endpoints = rimba_ingest::endpoints::resolve(config, secrets).into_iter().collect::<Result<Vec<_>, _>>()?;
    endpoints.retain(|endpoint| chain_id.is_mainnet() || endpoint.kind() == Source::Custom);
    endpoints.sort_by_key(|endpoint| endpoint.kind() == Source::Tatum);
    let (mut causes, mut without_list) = (Vec::new(), None);
    for endpoint in endpoints {
        if endpoint.kind() == Source::Tatum && without_list.is_some() {
            break;
        }
        match Node::connect(config, &endpoint, chain_id, config.backfill.pace(endpoint.kind())).await {
            Ok(node) if node.lists => return Ok(node),
            Ok(node) => _ = without_list.get_or_insert(node),
            Err(cause) => causes.push(format!("{cause:#}")),
        }
    }
    if causes.is_empty() && without_list.is_none() {
        bail!("the ledger is about the chain {chain_id}; name its node with --chain-url, or pass --sample 0");
    }
    without_list.ok_or_else(|| anyhow!(causes.join("; ")))
}
