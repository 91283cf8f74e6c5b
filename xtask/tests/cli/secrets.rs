//! What a run, its report and the terminal may not hold: the user's secrets, and this machine's folders.

use crate::common::{Place, Ran, cached};
use crate::small_modules::printing;

fn all_that_is_shared(place: &Place, ran: &Ran) -> String {
    place.run("report run --out page.html").exits(0);
    let files = ["run/manifest.json", "run/failures.csv", "run/samples.csv", "page.html"].map(|name| place.read(name));
    [files.concat(), ran.out.clone(), ran.err.clone()].concat()
}

#[test]
fn no_value_of_a_variable_is_stored_or_quoted_whatever_its_name_and_shape() {
    let place = Place::new();
    let source = "#include <stdio.h>\nextern char **environ;\n\
                  int main(void) { for (char **it = environ; *it; it++) fprintf(stderr, \"%s\\n\", *it); return 1; }";
    place.compile("tells", source);
    place.write("sound.wat", printing("fine"));
    place.run("fetch --runtime bun --suite mixed").exits(0);
    let bun = cached("runtimes/bun-1.3.14-*/package/bin/bun");
    place.script("bun", &format!("echo \"$COLOUR $*\" >&2; exec {} --no-such-flag=1 nothing.js", bun.display()));
    let long: String = (0..900).map(|number| format!("qqlong{number}")).collect();
    let guest = format!(
        "--guest-env A=qqshort --guest-env B=qqshort-qqtail --guest-env 'C=qqline1\nqqline2' --guest-env D={long}"
    );
    let of_runtime =
        "--env bun=COLOUR=qqpurple --env wasmtime=LEVEL=7 --run-flags 'bun=DB_PWD=qq\\ flagged db://me:qqinurl@host'";
    let more =
        format!("--runtime wasmtime --runtime bun=./bun --wasm sound.wat --wasm tells.wasm {guest} {of_runtime}");
    let shared = all_that_is_shared(&place, &place.bench(&more).exits(0));
    for part in ["qqshort", "qqtail", "qqline", "qqlong", "qqpurple", "flagged", "qqinurl"] {
        assert!(!shared.contains(part), "{part} is in {}", shared.lines().find(|it| it.contains(part)).unwrap());
    }
    assert!(shared.contains("LEVEL=7") && shared.contains("<secret part>"));
    place.run("bench --repeat run").exits(2).says("--env=bun=COLOUR=<secret");
}

#[test]
fn a_path_loses_its_folders_and_nothing_else() {
    let place = Place::new();
    place.write("big client/secret plan/m.wat", printing("fine"));
    let ran = place.bench(&format!("--wasm '{}'", place.path("big client/secret plan/m.wat").display())).exits(0);
    assert!(!all_that_is_shared(&place, &ran).contains("secret plan"));

    // The home folder's path is a part of this relative one.
    let relative = format!("modules{}-finding.wat", place.path("home").display());
    place.write(&relative, printing("fine"));
    let with_home = |line: &str| Ran::of(place.command(line).env("HOME", place.path("home"))).exits(0);
    with_home(&format!("bench --runtime wasmtime --rounds 1 --wasm {relative} --out first"));
    with_home("bench --repeat first");
}
