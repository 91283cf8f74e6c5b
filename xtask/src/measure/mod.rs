//! Takes the samples of a run. Nothing here compiles or fetches.
//!
//! A *cell* is one runtime on one module, or a native program, and its running process is its *guest*. The cells are
//! divided into *groups*. In each *round*, a group starts new guests on one core, and they take *turns* at one test
//! after another. A turn gives one sample, and the samples of one test, group and round are a *block*.
//!
//! From the outside in:
//!
//! - [`schedule`] decides the groups, the rounds of each test, and the order of turns.
//! - [`looks`] adds rounds until a gate is decided. In other runs, [`make_up`] adds them where an interval is too wide.
//! - [`round_loop`] hands each round of each group to a core.
//! - `group` has its members take turns, and `member` keeps one cell's guest alive.
//! - A [`sampler::Sampler`] knows how one kind of experiment starts a guest, checks a test and takes a turn.
//! - [`cold`] begins a round with cold starts, if they are asked for.
//! - [`sample_writer`] stores the blocks, and knows which ones a resumed run has already.
//!
//! Two instruments guard each sample. [`probe`] sees a neighbour on the same physical core, which `waiting` then waits
//! out. `own_time` sees the time that other processes took from the guest, which is subtracted.
//!
//! Before any of that, [`counting`] shows whether each call of a test does the same work.

pub mod batch;
pub mod cell;
pub mod cold;
pub mod counting;
mod expected;
mod group;
pub mod idle;
pub mod looks;
pub mod make_up;
mod member;
mod own_time;
pub mod probe;
mod protocol;
pub mod round_loop;
pub mod sample_writer;
pub mod sampler;
pub mod samplers;
pub mod schedule;
pub mod screen;
#[cfg(test)]
mod tests;
mod waiting;
