//! The round loop with a scripted sampler on a simulated core: no process, no network, and no real time.

mod coverage;
mod luck;
mod make_up;
mod quiet;
mod rounds;
mod script;
