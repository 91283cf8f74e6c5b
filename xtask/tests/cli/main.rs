//! Drives the real binary on real runtimes. Tests share one cache, which the first of them fills from package managers.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod archives;
#[cfg(target_os = "linux")]
mod browsers;
mod cargo;
mod cold;
mod commands;
mod commits;
#[path = "../common/mod.rs"]
mod common;
mod counting;
mod equal_work;
mod explain;
mod exports;
mod faults;
mod file_arguments;
mod gate;
mod gate_in_bench;
mod interruptions;
mod javascript;
mod javascript_faults;
mod layouts;
mod limits;
mod methods;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod mirror;
mod modes;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod network;
mod odd_tests;
mod own_module;
mod own_suite;
mod packages;
mod projects;
mod releases;
mod reported;
mod resuming;
mod runtimes;
mod secrets;
mod small_modules;
mod surroundings;
