//! Drives the real binary. Tests share one cache, which the first of them fills from package managers.

mod archives;
mod common;
mod faults;
mod own_module;
mod own_suite;
mod resuming;
mod runtimes;
mod usage;
