//! Measures each hot path beside its floor. `scripts/bench` runs it, and `docs/performance.md`
//! explains each figure. It reads `/proc`, so it needs Linux.

mod burst;
mod catch_up;
mod deployment;
mod fan_out;
mod floor;
mod footprint;
mod gather;
mod growth;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/services/harness/mod.rs"]
mod harness;
mod latency;
mod ledger;
mod predict;
mod raw;
mod restore;
mod traffic;
mod walrus;
mod wire;

use std::{path::PathBuf, time::Instant};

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
    /// Only this measurement, as for a profile
    #[arg(long, value_parser = ["predict", "call_latency", "catch_up", "history", "fan_out", "growth"])]
    only: Option<String>,
    /// Only memory, look-ups and start-up at a million rounds
    #[arg(long)]
    footprint: bool,
    /// Then run at 100 times mainnet's rate for this long, and report memory each minute
    #[arg(long, value_name = "MINUTES", default_value_t = 0)]
    soak: u32,
    /// Only the time from a checkpoint to its call with Walrus Memory
    #[arg(long)]
    walrus: bool,
    /// Only the time for one checkpoint of many sightings, and the memory for many callers
    #[arg(long)]
    burst: bool,
    /// Only the time to restore a long archive from a slow bucket
    #[arg(long)]
    restore: bool,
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

impl Figure {
    /// From RIMBA's and the floor's figure in each pass. The first pass only warms both up, and the
    /// pass with the median ratio stands for the rest.
    pub fn of_passes(name: &'static str, unit: &'static str, mut passes: Vec<[f64; 2]>) -> Self {
        let counted = &mut passes[1..];
        counted.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        let [ours, floor] = counted[counted.len() / 2];
        Self { name, unit, ours, floor }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    // With no subscriber at all, `h2` would hand each of its spans to `log`, and so slow the floors.
    tracing::subscriber::set_global_default(tracing::subscriber::NoSubscriber::new()).unwrap();
    match Flags::parse() {
        Flags { floor: Some(role), .. } => floor::run(role),
        flags => measure(flags),
    }
}

#[tokio::main]
async fn measure(Flags { quick, only, json, footprint, soak, walrus, restore, burst, store, .. }: Flags) {
    if let Some(folder) = store {
        ledger::write(&rimba_streams::Store::embedded(&folder).unwrap(), 100_000).await;
        return;
    }
    if footprint {
        return footprint::report(Deployment::with_rounds(1_000_000).await, soak).await;
    }
    if burst {
        return burst::report().await;
    }
    if restore {
        return restore::report().await;
    }
    if walrus {
        return walrus::report().await;
    }
    let (started, times) = (Instant::now(), if quick { 1 } else { 5 });
    let is_wanted = |name: &str| {
        let is_wanted = only.as_ref().is_none_or(|only| only == name);
        is_wanted.then(|| eprintln!("at {} s: {name}", started.elapsed().as_secs())).is_some()
    };
    let (mut deployment, mut figures) = (Deployment::with_rounds(100_000).await, Vec::new());
    if is_wanted("predict") {
        figures.extend(predict::measure(&mut deployment, 5 * times, !quick).await);
    }
    if is_wanted("call_latency") {
        figures.push(latency::measure(&mut deployment, 200 * times).await);
    }
    if is_wanted("catch_up") {
        figures.push(catch_up::streamed(&mut deployment, 5 * times).await);
    }
    if is_wanted("history") {
        figures.push(catch_up::listed(&mut deployment, 5 * times).await);
    }
    if is_wanted("fan_out") {
        figures.push(fan_out::measure(&mut deployment, 5 * times).await);
    }
    let mut largest = None;
    if is_wanted("growth") {
        // A smaller ledger than this would be fitted more often, which would slow the floor.
        let mut other = Deployment::with_rounds(if quick { 20_000 } else { 1_000_000 }).await;
        figures.push(match quick {
            true => growth::measure(&mut deployment, &mut other, 2).await,
            false => growth::measure(&mut other, &mut deployment, 16).await,
        });
        largest = Some(other).filter(|_| !quick && only.is_none());
    }
    drop(deployment);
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
    if let Some(largest) = largest {
        walrus::report().await;
        footprint::report(largest, soak).await;
    }
}
