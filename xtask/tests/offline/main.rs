//! Drives the real binary where it needs no runtime and no network.

#[allow(dead_code, unused_imports, reason = "the tests on real runtimes use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod modules;
mod stored;
mod suites;
mod usage;
