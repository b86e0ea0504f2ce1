//! `rimba doctor`. It leaves nothing behind, and spends one Walrus point and about twenty Tatum credits.

use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use rimba_chain::{Client, Decoder, Endpoint, Error, Limits, PageEnd, ServiceInfo};
use rimba_core::{
    HOUR,
    chain::{Coin, amount},
    rounds::ChainId,
};
use rimba_ingest::endpoints;
use rimba_ledger::lookup;
use rimba_runtime::{Config, Secrets, clock, server::access};
use rimba_streams::{Archive, Standing, Store, Stream};
use serde::Serialize;

use crate::{
    settings::{self, Settings},
    show,
};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    settings: Settings,
    /// Check the setup for `up --demo`, which needs no Sui node
    #[arg(long)]
    demo: bool,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    part: &'static str,
    /// `ok`, `warn` or `FAIL`.
    state: &'static str,
    detail: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, part: &'static str, result: anyhow::Result<String>) {
        let (state, detail) = result.map_or_else(|error| ("FAIL", format!("{error:#}")), |detail| ("ok", detail));
        self.0.push(Finding { part, state, detail });
    }

    fn warn(&mut self, part: &'static str, detail: String) {
        self.0.push(Finding { part, state: "warn", detail });
    }
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut findings = Findings::default();
        match self.settings.load() {
            Ok((config, secrets)) => self.examine(&config, secrets, &mut findings).await?,
            Err(error) => findings.add("config", Err(error)),
        }
        if self.json {
            show::json(&findings.0)?;
        } else {
            findings.0.iter().try_for_each(|Finding { part, state, detail }| {
                show::say(format_args!("{state:<5} {part:<7} {detail}"))
            })?;
        }
        Ok(if findings.0.iter().any(|finding| finding.state == "FAIL") { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    async fn examine(&self, config: &Config, mut secrets: Secrets, findings: &mut Findings) -> anyhow::Result<()> {
        let exposure = access::check_exposure(config, &secrets);
        findings.add("config", exposure.map(|()| format!("valid, with {} API keys", secrets.api_keys.len())));
        for name in self.settings.sources(&[])?.unknown_variables(config) {
            findings.warn("config", format!("the variable {name} is no setting of RIMBA's"));
        }
        match config.model.starter() {
            Ok(Some(starter)) if starter.question != config.rules.question => findings.warn(
                "model",
                "the starter was fitted for another horizon or move rule, so a new ledger starts with no model".into(),
            ),
            Ok(Some(starter)) => {
                let detail = format!("a new ledger starts with a model fitted on {} rounds", starter.rounds);
                findings.add("model", Ok(detail))
            }
            Ok(None) => findings.add("model", Ok("no starter".into())),
            Err(error) => findings.add("model", Err(error)),
        }
        findings.add("names", config.load_names().map(|names| format!("{} addresses have names", names.now().count())));
        for coin in config.rules.coins.iter() {
            let fixed = config.rules.coins.fixed_price(&coin.coin_type).map(|price| price * coin.unit() as f64);
            let price = fixed.map_or("priced from swaps".into(), |dollars| format!("fixed at ${dollars}"));
            let least = amount::format_whole(coin.threshold, coin.decimals);
            findings.add("coins", Ok(format!("{} from {least}, {price}: {}", coin.symbol, coin.coin_type)));
        }
        let mut chain_id = None;
        let found = store(config, &secrets, &mut chain_id, findings).await;
        findings.add("store", found);
        if self.demo {
            secrets.walrus.take_if(|account| account.server_url.is_none());
        } else {
            endpoints::warnings(config, &secrets).into_iter().for_each(|warning| findings.warn("chain", warning));
            for endpoint in endpoints::resolve(config, &secrets) {
                let examined = async {
                    let endpoint = endpoint?;
                    chain(config, &endpoint, &mut chain_id, findings).await.with_context(|| endpoint.to_string())
                };
                if let Err(error) = examined.await {
                    findings.add("chain", Err(error));
                }
            }
        }
        let found = walrus(config, &secrets, chain_id, findings).await;
        findings.add("memory", found);
        Ok(())
    }
}

async fn store(
    config: &Config,
    secrets: &Secrets,
    chain_id: &mut Option<ChainId>,
    findings: &mut Findings,
) -> anyhow::Result<String> {
    let folder = settings::data_dir(config);
    if config.redis_url.is_none() && !Store::exists_in(folder) {
        // An empty store shows whether the archive can be reached, and is empty too.
        if let Some(found) = settings::with_archive(Store::temporary()?, config)?.archive() {
            findings.add("archive", archive(found).await);
        }
        return Ok(format!("none yet; `rimba up` will create it in {}", folder.display()));
    }
    let store = settings::open_store(config, secrets)?;
    lookup::check_format(&store).await?;
    store.warnings().await?.into_iter().for_each(|warning| findings.warn("store", warning));
    store.check_writable().await.context("it cannot be written")?;
    store.check_has_archive().await?;
    if let Some(found) = store.archive() {
        findings.add("archive", archive(found).await);
    }
    *chain_id = lookup::chain_id(&store).await?;
    let about = chain_id.as_ref().map(|chain_id| format!(", about the chain {chain_id}")).unwrap_or_default();
    Ok(format!("{} ledger entries{about}", store.head(Stream::Rounds).await?.index))
}

/// Only a store that may write the archive tries a write.
async fn archive(archive: &Archive) -> anyhow::Result<String> {
    let (archived, more) = match archive.check().await? {
        Standing::Whole(archived) => (archived, ""),
        Standing::Behind(archived) => (archived, ". The store has lost some, which the naturalist will put back"),
        Standing::Away(cause) | Standing::Apart(cause) => bail!(cause),
    };
    archive.try_write().await?;
    Ok(format!("it takes conditional writes, and holds {} ledger entries{more}", archived.index))
}

async fn chain(
    config: &Config,
    endpoint: &Endpoint,
    ours: &mut Option<ChainId>,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let limits = Limits { call: config.chain.call_timeout, ..Limits::default() };
    let client = Client::new(endpoint, limits)?;
    let info = client
        .service_info()
        .await
        .context("check the URL, the key and the network; `rimba up --demo` needs none of them")?;
    let ours = ours.get_or_insert_with(|| info.chain_id.clone());
    ensure!(
        *ours == info.chain_id,
        "it serves the chain {}, not {ours}: use another endpoint, or another data folder or Redis",
        info.chain_id
    );
    let lag = info.time.filter(|_| ours.source(endpoint.kind()).is_real()).map_or(0, |time| clock::now() - time);
    ensure!(
        lag <= clock::millis(config.chain.max_lag),
        "its newest checkpoint is {} s old: it lags, or this machine's clock is wrong",
        lag / 1_000
    );
    let name = if ours.is_mainnet() { "mainnet".into() } else { ours.to_string() };
    findings.add("chain", Ok(format!("{endpoint} serves {name} at checkpoint {}", info.height)));
    past(config, &client, &info, findings).await;
    coins(config, &client, findings).await;
    Ok(())
}

/// A mistyped coin matches no transfer, and wrong decimals make every amount wrong, so both fail.
async fn coins(config: &Config, client: &Client, findings: &mut Findings) {
    let url = client.endpoint().url();
    for Coin { coin_type, symbol, decimals, .. } in config.rules.coins.iter() {
        let found = match client.coin_decimals(coin_type).await {
            Ok(Some(known)) if known == u32::from(*decimals) => {
                Ok(format!("{url} knows {symbol}, with {known} decimals"))
            }
            Ok(Some(known)) => Err(anyhow!("{symbol} has {known} decimals on the chain, and {decimals} in the config")),
            Ok(None) => {
                findings.warn("coins", format!("{url} has no metadata for {symbol}, so its decimals were not checked"));
                continue;
            }
            Err(Error::NotFound) => {
                Err(anyhow!("{url} knows no coin {coin_type}: check the type of {symbol}, whose capitals matter"))
            }
            Err(error) => {
                let detail = format!("the coins were not checked, since {url} did not answer GetCoinInfo: {error}");
                return findings.warn("coins", detail);
            }
        };
        findings.add("coins", found);
    }
}

/// Says how far back the endpoint goes, and whether it offers List. RIMBA runs without either.
async fn past(config: &Config, client: &Client, info: &ServiceInfo, findings: &mut Findings) {
    let (url, oldest) = (client.endpoint().url(), info.oldest_whole());
    let hours =
        client.checkpoint_time(oldest).await.ok().zip(info.time).map(|(then, now)| (now - then) as f64 / HOUR as f64);
    let hours = hours.map(|hours| format!(", {hours:.1} hours")).unwrap_or_default();
    let reach = format!("goes back to checkpoint {oldest}{hours}");
    let decoder = Decoder::new(info.chain_id.clone(), client.endpoint().kind(), config.rules.coins.clone());
    match client.list_checkpoints(oldest..oldest + 1, None, &decoder).await.end {
        PageEnd::Failed(Error::Lost) => findings.add("history", Ok(format!("{url} offers List, and {reach}, though its index starts later"))),
        PageEnd::Failed(error) => findings.warn(
            "history",
            format!(
                "{url} {reach}, but does not offer List ({error}). It gives no history, and an outage of over {} checkpoints \
                 becomes a gap. A node needs Sui 1.76 and enable-indexing for it",
                config.backfill.max_checkpoints
            ),
        ),
        _ => findings.add("history", Ok(format!("{url} offers List, and {reach}"))),
    }
}

async fn walrus(
    config: &Config,
    secrets: &Secrets,
    chain_id: Option<ChainId>,
    findings: &mut Findings,
) -> anyhow::Result<String> {
    let Some(client) = rimba_naturalist::walrus::client(config, secrets)? else {
        return Ok("local; set MEMWAL_DELEGATE_KEY and MEMWAL_ACCOUNT_ID for Walrus Memory".into());
    };
    let namespace = chain_id.unwrap_or_else(|| ChainId(ChainId::MAINNET.into())).namespace(&config.walrus.namespace);
    let notes = client.stats(&namespace).await?.memory_count;
    if client.health().await.is_ok_and(|health| health.write_ready == Some(false)) {
        findings.warn("memory", "the relayer says that it cannot write now; notes will wait in the ledger".into());
    }
    Ok(format!("Walrus Memory at {} accepts the key, and {namespace:?} holds {notes} notes", client.url()))
}
