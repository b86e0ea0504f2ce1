//! Measures each hot path beside its floor. `scripts/bench` runs it, and `docs/performance.md`
//! explains each figure. It reads `/proc`, so it needs Linux.

mod catch_up;
mod deployment;
mod fan_out;
mod floor;
mod footprint;
mod growth;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/services/harness/mod.rs"]
mod harness;
mod latency;
mod ledger;
mod predict;
mod raw;
mod traffic;
mod wire;

use std::path::PathBuf;

use clap::Parser;

use crate::deployment::Deployment;

/// The same as `rimba`'s, so that no floor is slower for its allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Flags {
    /// Shorter runs, at most 100,000 rounds, and only the ratios
    #[arg(long)]
    quick: bool,
    /// Only memory, look-ups and start-up at a million rounds
    #[arg(long)]
    footprint: bool,
    /// Print one JSON object of the ratios
    #[arg(long)]
    json: bool,
    /// Only write an embedded store of 100,000 simulated rounds, for `rimba up --demo --data-dir`
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    #[command(subcommand)]
    floor: Option<floor::Role>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

pub struct Figure {
    name: &'static str,
    unit: &'static str,
    ours: f64,
    floor: f64,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[tokio::main]
async fn main() {
    let Flags { quick, json, footprint, store, floor, .. } = Flags::parse();
    if let Some(role) = floor {
        return floor::run(role).await;
    }
    if let Some(folder) = store {
        ledger::write(&rimba_streams::Store::embedded(&folder).unwrap(), 100_000).await;
        return;
    }
    if footprint {
        return footprint::report(Deployment::with_rounds(1_000_000).await, false).await;
    }
    let stage = |name: &str| eprintln!("measuring {name}");
    stage("catch_up");
    let catch_up = catch_up::measure(if quick { 12_000 } else { 100_000 }).await;
    stage("predict, call_latency and fan_out at 100,000 rounds");
    let mut deployment = Deployment::with_rounds(100_000).await;
    let [throughput, p99] = predict::measure(&mut deployment, quick).await;
    let latency = latency::measure(&mut deployment, if quick { 150 } else { 1_000 }).await;
    let fan_out = fan_out::measure(&mut deployment, quick).await;
    stage("growth");
    let mut other = Deployment::with_rounds(if quick { 10_000 } else { 1_000_000 }).await;
    let growth = match quick {
        true => growth::measure(&mut deployment, &mut other, 2_048).await,
        false => growth::measure(&mut other, &mut deployment, 32_768).await,
    };
    drop(deployment);
    let figures = [throughput, p99, latency, catch_up, fan_out, growth];
    if json {
        let ratios = figures
            .iter()
            .map(|figure| (figure.name.to_owned(), ((figure.ours / figure.floor * 1e3).round() / 1e3).into()));
        return println!("{}", serde_json::Value::Object(ratios.collect()));
    }
    println!("{:<20}{:>8}{:>12}{:>12}", "", "ratio", "RIMBA", "floor");
    for Figure { name, unit, ours, floor } in figures {
        println!("{name:<20}{:>8.2}{ours:>12.0}{floor:>12.0}  {unit}", ours / floor);
    }
    if !quick {
        footprint::report(other, true).await;
    }
}
