//! The page's folder is built in, and cargo would not otherwise notice a new file there.

fn main() {
    println!("cargo::rerun-if-changed=page");
}
