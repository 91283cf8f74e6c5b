//! Turns a wasmgauge run folder into statistics, tables and charts.
//! It starts no process and knows no runtime.

pub mod run;
