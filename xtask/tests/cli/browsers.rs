//! Firefox and Chromium, headless.

use std::process::Stdio;
use std::time::Duration;

use crate::common::{Place, cache, flags, number, obtainable};

/// Those that this machine's package clients can provide.
pub fn browsers() -> Vec<&'static str> {
    let like = [("firefox", "node"), ("chromium", "wazero")];
    like.into_iter().filter(|(_, other)| obtainable().contains(other)).map(|(browser, _)| browser).collect()
}

/// The homes of the processes whose environment has `mark`.
fn homes_of_processes(mark: &str) -> Vec<String> {
    let environments = glob::glob("/proc/[0-9]*/environ").unwrap().flatten().flat_map(std::fs::read);
    let marked = environments.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).filter(|it| it.contains(mark));
    marked.filter_map(|all| Some(all.split('\0').find_map(|it| it.strip_prefix("HOME="))?.to_owned())).collect()
}

#[test]
fn a_suite_runs_in_lockstep_in_each_browser() {
    for browser in browsers() {
        let place = Place::new();
        let line = format!("bench --runtime {browser} --suite mixed --variant lime1 --test sort --rounds 1 --out run");
        place
            .run(&format!("{line} --format csv --strict --measure cold"))
            .exits(0)
            .row(&format!("runtime={browser} status=ok"));
        // The relay alone has a few megabytes.
        let costs = place.run("table run --view costs --format csv").exits(0);
        let row = costs.row(&format!("runtime={browser}"));
        assert!(number(&row, "peak_bytes") > 1e8, "{}", costs.out);
        assert!(number(&row, "cold_nanos") < number(&row, "startup_nanos"), "the browser's own start is left out");
    }
}

#[test]
fn a_command_has_its_streams_and_its_status_but_no_folder() {
    let (place, runtimes) = (Place::new(), flags("runtime", &browsers()));
    let source = "#include <stdio.h>\nint main(int count, char **words) { if (count != 2) { fputs(\"no word\", stderr); return 7; } \
                  puts(words[1]); for (int byte; (byte = getchar()) != EOF;) { putchar(byte ^ 1); } }";
    place.compile("flip", source);
    place.write("input", (0..1_500_000).map(|at| (at % 251) as u8).collect::<Vec<_>>());
    let bench = |more: &str| place.run(&format!("bench {runtimes} --wasm flip.wasm --rounds 1 --format csv {more}"));
    let (ran, failed, refused) = (bench("--native flip --stdin input -- 'é;'"), bench(""), bench("--dir . -- word"));
    for browser in browsers() {
        ran.row(&format!("runtime={browser} status=ok"));
        refused.reason(&format!("runtime={browser} status=unsupported"), "cannot show a folder");
    }
    if !browsers().is_empty() {
        failed.exits(1).says("exit status: 7").says("no word");
    }
}

#[test]
fn a_browser_gets_the_module_only_when_it_has_finished_starting() {
    let place = Place::new();
    let browser = r#"
import http.client, sys, threading, time, urllib.parse
page, busy_until = urllib.parse.urlsplit(sys.argv[1]), time.monotonic() + 1
def go_on_starting():
    while time.monotonic() < busy_until: pass
def ask(what, body):
    relay = http.client.HTTPConnection(page.netloc)
    relay.request("POST", urllib.parse.urljoin(page.path, "../" + what), body)
    return relay.getresponse().read()
threading.Thread(target=go_on_starting).start()
ask("exit", "0" if ask("module", "") == b"bytes" and time.monotonic() > busy_until else "7")
"#;
    place.write("browser.py", browser);
    place.write("module.wasm", "bytes");
    place.run("relay --browser python3 browser.py ';' -- module.wasm").exits(0);
}

#[test]
fn no_process_and_no_profile_outlives_an_interrupt() {
    for browser in browsers() {
        let (place, mark) = (Place::new(), format!("MARK={}-{browser}", std::process::id()));
        let line =
            format!("bench --runtime {browser} --env {browser}={mark} --suite mixed --variant lime1 --rounds 1000");
        let mut bench = place.command(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let homes = loop {
            assert_eq!(bench.try_wait().unwrap(), None);
            match homes_of_processes(&mark) {
                homes if homes.len() > 1 => break homes,
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        };
        place.program("kill").args(["-INT", &bench.id().to_string()]).status().unwrap();
        bench.wait().unwrap();
        assert_eq!(homes_of_processes(&mark), [""; 0]);
        assert!(homes[0].starts_with(&*cache().canonicalize().unwrap().to_string_lossy()), "{homes:?}");
        assert!(homes.iter().all(|home| !std::path::Path::new(home).exists()), "{homes:?}");
    }
}
