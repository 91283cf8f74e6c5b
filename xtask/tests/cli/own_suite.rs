//! A user's folder of C files gets all that a shipped suite gets.

use crate::common::{Place, number};

const BENCH: &str = "bench --suite 'my suite' --runtime wasmtime --variant lime1 --rounds 1";

#[test]
fn the_example_is_measured_and_an_edit_anywhere_is_seen() {
    let place = Place::new();
    place.run("init 'my suite'").exits(0);
    place.run("init 'my suite'").exits(2).says("exists already");
    place.write("outside.h", "#define RESULT 0\n");
    place.write(
        "my suite/=odd | name.c",
        "#include \"../outside.h\"\nint main(int argc, char **argv) { for (volatile int i = 0; i < 999; i++) {} return argv[argc] ? 9 : RESULT; }\n",
    );
    place.run(&format!("{BENCH} --out first --format csv")).exits(0).row("runtime=wasmtime status=ok tests=3");
    place.run("table first --view tests --format csv").says(",'=odd | name,");

    place.write("outside.h", "#define RESULT (sizeof(void *) == 4 ? 7 : 0)\n");
    place.run(&format!("{BENCH} --out second")).exits(0);
    place.run("table second --view failures --format csv").reason("runtime=wasmtime kind=output", "returned 7");

    place.write("outside.h", "#define RESULT oops\n");
    place.run(BENCH).exits(2).says("undeclared identifier 'oops'");
}

#[test]
fn output_is_held_to_natives_and_waiting_counts_as_time() {
    let place = Place::new();
    place.write("my suite/suite.toml", "name = \"mine\"\ntests = [\"*.c\"]\n");
    place.write(
        "my suite/width.c",
        "int main(void) { for (volatile int i = 0; i < 999; i++) {} printf(\"%zu\\n\", sizeof(long)); return 0; }\n",
    );
    place.write("my suite/nap.c", "#include <unistd.h>\nint main(void) { return usleep(20000); }\n");
    place.run(&format!("{BENCH} --out run")).exits(0);
    let tests = place.run("table run --view tests --format csv");
    tests.reason("runtime=wasmtime test=width status=failed", "is `4`, not `8`");
    assert!(number(&tests.row("mode=native test=nap"), "nanos") > 19e6);
}
