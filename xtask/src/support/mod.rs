//! What every stage uses. Nothing here knows a runtime, a suite or a stage.

pub mod assets;
pub mod cache;
pub mod client;
pub mod deadline;
pub mod digest;
pub mod escape;
pub mod fault;
pub mod git;
pub mod loopback;
pub mod machine;
pub mod output_tail;
pub mod parallel;
pub mod process;
pub mod progress;
pub mod scrub;
pub mod snapshot;
pub mod template;
pub mod tree;
pub mod watched;
