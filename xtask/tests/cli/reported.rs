//! `--reported-time` and `--reported-rate`, from what a command prints to its table.

use crate::common::Place;
use crate::small_modules::printing;

#[test]
fn the_patterns_group_is_the_figure_with_the_unit_beside_it() {
    let place = Place::new();
    for (printed, flag, row) in [
        ("loop,12,500", "time 'loop,([0-9]+),'", "reported=12"),
        ("Scale:   2500.5   0.125", "rate 'Scale: +([0-9.]+)'", "reported=2500.5"),
        ("loop   310 ns   309 ns   2000000", "time 'loop +([0-9]+)'", "nanos=310"),
    ] {
        place.write("m.wat", printing(printed));
        place.bench(&format!("--wasm m.wat --reported-{flag}")).exits(0).row(row);
    }
}

#[test]
fn a_unit_is_understood_or_else_the_same_in_every_build() {
    let place = Place::new();
    let both = |old: &str, new: &str| {
        place.write("old.wat", printing(old));
        place.write("new.wat", printing(new));
        place.bench("--wasm old.wat --wasm new.wat --reported-time '= ([0-9]+)'").exits(0)
    };
    // A slowdown is corrected for the CPU's frequency, which these figures do not follow. So only the times are exact.
    for ran in [both("took = 500 [ms]", "took = 2 [s]"), both("took (ms) = 500", "took (s) = 2")] {
        ran.row("variant=old nanos=500000000 slowdown=1.0000");
        ran.row("variant=new nanos=2000000000");
    }
    both("ticks = 500", "tocks = 2").reason("variant=new status=failed", "its unit may differ");
}

#[test]
fn a_rate_is_no_time_and_a_time_no_rate() {
    let place = Place::new();
    for (printed, flag, right_flag) in
        [("9 ops/s", "time", "pass --reported-rate"), ("9 ms", "rate", "pass --reported-time")]
    {
        place.write("m.wat", printing(printed));
        place.bench(&format!("--wasm m.wat --reported-{flag} '([0-9]+)'")).exits(1).says(right_flag);
    }
}
