//! Generates the API from `proto/`. protox compiles it, so nobody needs protoc.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

const FILES: [&str; 2] = ["rimba/v1/naturalist.proto", "rimba/v1/scorer.proto"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(FILES, ["proto"])?;
    let encoded = descriptors.encode_to_vec();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), &encoded)?;

    tonic_prost_build::configure()
        .build_server(env::var_os("CARGO_FEATURE_SERVER").is_some())
        .compile_well_known_types(true)
        .extern_path(".google.protobuf", "::pbjson_types")
        .compile_fds(descriptors)?;

    // Zeros and empty lists are written out, so that `jq .call.late` gives false and not null.
    pbjson_build::Builder::new().register_descriptors(&encoded)?.emit_fields().build(&[".rimba"])?;
    Ok(())
}
