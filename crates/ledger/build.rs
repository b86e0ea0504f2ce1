//! Generates the stored entries' types. Those that they share with the API come from `rimba-api`.

use std::{env, error::Error, fs, path::PathBuf};

use prost_build::{Config, Module};

const STREAMS: &str = "rimba/v1/streams.proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut config = Config::new();
    for shared in ["Labels", "MemoryState", "Origin", "Question", "RoundState"] {
        config.extern_path(format!(".rimba.v1.{shared}"), format!("::rimba_api::v1::{shared}"));
    }
    let files = protox::compile([STREAMS], ["proto"])?.file;
    let modules = config.generate(files.into_iter().map(|file| (Module::from_parts([file.name()]), file)).collect())?;
    let stored = &modules[&Module::from_parts([STREAMS])];
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("stored.rs"), stored)?)
}
