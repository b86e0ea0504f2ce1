//! `rimba up`, and the three services that it runs together.

use anyhow::ensure;
use clap::Args;
use futures::TryFutureExt;
use rimba_ledger::{follow::patiently, lookup};
use rimba_runtime::{
    Config, Context, Secrets, Service,
    config::LogFormat,
    observe::telemetry::Telemetry,
    server::{Ports, access, serve},
};
use rimba_streams::Store;

use crate::{
    narrate::Narrator,
    settings::{self, Settings},
    stand_in::{ChainChoice, Script},
    stop::stop_signal,
};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    settings: Settings,
    /// Where gRPC listens [default: 127.0.0.1:50051]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Where metrics, probes, JSON and the reef page listen [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS")]
    http_listen: Option<String>,
}

#[derive(Args)]
pub struct WithChain {
    #[command(flatten)]
    pub serve: Serve,
    #[command(flatten)]
    pub chain: ChainChoice,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    All,
    Ingest,
    Naturalist,
    Scorer,
}

impl Role {
    fn name(self) -> &'static str {
        ["rimba", "rimba-ingest", "rimba-naturalist", "rimba-scorer"][self as usize]
    }

    fn runs(self, service: Self) -> bool {
        self == Self::All || self == service
    }
}

pub async fn run(role: Role, flags: Serve, chain: ChainChoice) -> anyhow::Result<()> {
    let sources = flags.settings.sources(&[("listen", &flags.listen), ("http_listen", &flags.http_listen)])?;
    let config = Config::load(&sources)?;
    let secrets = Secrets::from_env(&config)?;
    access::check_exposure(&config, &secrets)?;
    ensure!(
        role == Role::All || config.redis_url.is_some(),
        "a service on its own needs Redis: give --redis-url or RIMBA_REDIS_URL, or run `rimba up` for all three with no Redis"
    );
    let is_json = config.log.format == LogFormat::Json;
    let telemetry = Telemetry::start(&config.log, role.name())?;
    for name in sources.unknown_variables(&config) {
        tracing::warn!("the variable {name} is no setting of RIMBA's, and is ignored");
    }
    let ended = start(role, config, secrets, chain).await;
    if let Err(error) = &ended
        && is_json
    {
        tracing::error!("{error:#}");
    }
    telemetry.finish().await;
    ended
}

async fn start(role: Role, mut config: Config, mut secrets: Secrets, chain: ChainChoice) -> anyhow::Result<()> {
    if chain.is_stand_in() && secrets.walrus.take_if(|account| account.server_url.is_none()).is_some() {
        tracing::info!("a demo or replay uses local memory, unless MEMWAL_SERVER_URL names a relayer");
    }
    if role.runs(Role::Naturalist) {
        rimba_naturalist::walrus::client(&config, &secrets)?;
        config.model.starter()?;
    }
    let script = chain.replay.as_deref().map(|file| Script::read(file, &config)).transpose()?;
    let lockstep = script.as_ref().map(|script| script.sighted.clone()).zip(chain.wait_for_bot);
    anyhow::ensure!(lockstep.is_none() || role == Role::All, "--wait-for-bot works only with `rimba up`");
    let replay_events = script.as_ref().map(|script| script.events);
    let mut stopped = std::pin::pin!(stop_signal()?);
    let ports = Ports::bind(&config)?;
    let temporary = chain.is_stand_in() && config.redis_url.is_none() && config.data_dir.is_none();
    if temporary && config.archive.url.is_some() {
        tracing::warn!("a temporary store is not archived: give --data-dir or --redis-url to use archive.url");
    }
    let store = if temporary { Store::temporary()? } else { settings::open_store(&config, &secrets)? };

    let mut node = None;
    if chain.is_stand_in() {
        let tail = tokio::select! {
            tail = patiently(|| lookup::input_tail(&store)) => tail?,
            () = &mut stopped => return Ok(()),
        };
        secrets.chain_header = None;
        config.chain_url = Some(node.insert(chain.start(script, tail.tip).await?).url());
    }

    let context = Context::new(config, secrets, store)?;
    tokio::spawn(context.names.clone().follow());
    let mut services = Vec::new();
    if role.runs(Role::Ingest) {
        services.push(rimba_ingest::service(&context));
    }
    if role.runs(Role::Naturalist) {
        services.push(rimba_naturalist::service(&context)?);
    }
    if role.runs(Role::Scorer) {
        services.push(rimba_scorer::service(&context));
    }
    tracing::info!(grpc = %ports.grpc(), http = %ports.http(), "{} {} is listening", role.name(), env!("CARGO_PKG_VERSION"));
    let feed = services.iter().find_map(|service| service.feed.clone()).filter(|_| role == Role::All);
    let narrator = feed.map(|feed| Narrator {
        feed,
        grpc: ports.grpc(),
        http: ports.http(),
        demo: chain.demo,
        replay_events,
        temporary,
    });
    let services = services.into_iter().map(|service| after_format_check(&context, service)).collect();
    let alongside = async {
        let narrate = async {
            if let Some(narrator) = narrator {
                narrator.run(&context).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = stopped => context.shutdown.cancel(),
            () = narrate => {}
        }
        std::future::pending().await
    };
    let paced = async {
        if let Some((node, (sighted, patience))) = node.as_ref().zip(lockstep) {
            crate::lockstep::run(node, &context, sighted, patience.into()).await?;
        }
        std::future::pending().await
    };
    tokio::select! {
        failed = paced => failed,
        ended = serve(&context, ports, services) => ended,
        never = alongside => never,
    }
}

/// Holds a service back until the store is known to be of a format that it may write to, and to
/// have the archive that it needs.
/// The probes answer meanwhile, so a Redis that is late does not get the pod killed.
fn after_format_check(context: &Context, service: Service) -> Service {
    let (context, task) = (context.clone(), service.task);
    let checked = async move {
        let store = &context.store;
        let check = patiently(|| lookup::check_format(store).and_then(|()| store.check_has_archive()));
        let check = context.shutdown.run_until_cancelled(check).await;
        match check.transpose()? {
            Some(()) => task.await,
            None => Ok(()),
        }
    };
    Service { task: Box::pin(checked), ..service }
}
