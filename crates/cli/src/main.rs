//! The `rimba` command. As a library it is internal, with no stable API.

mod backtest;
mod backup;
mod bot;
mod doctor;
mod fit;
mod lockstep;
mod narrate;
mod output;
mod score;
mod serve;
mod settings;
mod show;
mod stand_in;
mod stop;
mod verify;

use std::{io::ErrorKind, process::ExitCode, time::Duration};

use clap::{Parser, Subcommand};

use crate::serve::Role;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Forecasts whether the sender of a large Sui transfer moves again, and lets the chain grade it.
#[derive(Parser)]
#[command(version, after_help = "Start with `rimba up --demo`, which needs no network.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run all three services in one process
    Up(serve::WithChain),
    /// Run the service that follows the chain, on Redis
    Ingest(serve::WithChain),
    /// Run the service that makes and resolves calls, on Redis
    Naturalist(serve::Serve),
    /// Run the service that scores rounds and serves the reef page, on Redis
    Scorer(serve::Serve),
    /// Ask a running service whether a sender moves again
    Predict(bot::Predict),
    /// Ask a running service what became of a round
    Resolve(bot::Resolve),
    /// Follow a running service's calls and resolutions, and post them to a webhook or a chat
    Watch(Box<bot::Watch>),
    /// List a running service's rounds, newest first
    Rounds(Box<bot::Rounds>),
    /// Sum up the large transfers that an address sent and received
    Wallet(bot::Wallet),
    /// Sum the deposits and withdrawals of each exchange and hub, by default in the last 24 h
    Flows(bot::Flows),
    /// Follow a sighting's money onward to a hub, and back to its sources
    Trace(bot::Trace),
    /// Print the scorecard of a running service, or of a rounds CSV
    Score(score::Score),
    /// Run RIMBA's forecasters over a rounds CSV, with no look-ahead
    Backtest(backtest::Backtest),
    /// Fit a starter model on a rounds CSV, for new ledgers to begin with
    Fit(fit::Fit),
    /// Write out the whole store, or its rounds as CSV
    Export(backup::Export),
    /// Read an export into an empty store
    Import(backup::Import),
    /// Fill an empty store from the archive, or make a store the archive's owner
    Restore(backup::Restore),
    /// Check the ledger, and a sample of its rounds against the chain
    Verify(verify::Verify),
    /// Try the config, the store, the chain and Walrus Memory, and say what to mend
    Doctor(doctor::Doctor),
    /// Run only a stand-in Sui node, for --chain-url
    StandIn(stand_in::StandIn),
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Up(command) => serve::run(Role::All, command.serve, command.chain).await,
        Command::Ingest(command) => serve::run(Role::Ingest, command.serve, command.chain).await,
        Command::Naturalist(serve) => serve::run(Role::Naturalist, serve, Default::default()).await,
        Command::Scorer(serve) => serve::run(Role::Scorer, serve, Default::default()).await,
        Command::Predict(command) => command.run().await,
        Command::Resolve(command) => command.run().await,
        Command::Watch(command) => command.run().await,
        Command::Rounds(command) => command.run().await,
        Command::Wallet(command) => command.run().await,
        Command::Flows(command) => command.run().await,
        Command::Trace(command) => command.run().await,
        Command::Score(command) => command.run().await,
        Command::Backtest(command) => command.run().await,
        Command::Fit(command) => command.run().await,
        Command::Export(command) => command.run().await,
        Command::Import(command) => command.run().await,
        Command::Restore(command) => command.run().await,
        Command::StandIn(command) => command.run().await,
        Command::Verify(command) => return command.run().await,
        Command::Doctor(command) => return command.run().await,
    }
    .map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    // Half-empty huge pages would add a fifth to a service's memory, for no gain in speed.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let Cli { command } = Cli::parse();
    #[allow(deprecated, reason = "sui-rpc forces ring, and a second provider would only add build time")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if matches!(command, Command::Ingest(_)) {
        // It follows one stream, whose checkpoints a second thread would only carry between cores.
        runtime.worker_threads(1);
    }
    let ended = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let ended = runtime.block_on(run(command));
        // A model may still be fitting, and nothing needs it now.
        runtime.shutdown_timeout(Duration::from_millis(200));
        ended
    });
    ended.unwrap_or_else(|error| {
        // Whoever read our output, such as `head`, has had enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {}", rimba_core::presentable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}
