//! Rebuilds the binary when a file that it embeds changes.

fn main() {
    println!("cargo::rerun-if-changed=embedded");
}
