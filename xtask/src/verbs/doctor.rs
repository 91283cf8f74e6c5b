//! `doctor`: how fit this machine is for measuring, and what each finding means for a run.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use wasmgauge_harness::run::Parameters;
use wasmgauge_harness::stats::{median, percentile};
use wasmgauge_harness::words::{distinct, list};
use wasmgauge_harness::{Format, Nanos, Ratio, Table};

use super::{Common, Outcome, print};
use crate::catalog::Catalog;
use crate::catalog::source::Source;
use crate::catalog::suite::SuiteDefinition;
use crate::measure::idle::IdleValues;
use crate::measure::probe::{Probe, RealProbe};
use crate::platform;
use crate::support::{machine, parallel};

/// About what the whole study's runtimes, builds and compiled files take.
const STUDY_GIB: f64 = 8.0;

/// How long the probe is read on each core.
const PROBING: Duration = Duration::from_secs(2);

const CLIENTS: [&str; 5] = ["cargo", "python3", "npm", "micromamba", "apt-get"];

/// What was checked, what was found, and what that means for a run.
type Check = [String; 3];

fn check(name: &str, found: impl Into<String>, meaning: &str) -> Check {
    [name.to_owned(), found.into(), meaning.to_owned()]
}

pub fn run(common: &Common) -> Result<Outcome> {
    let cores = platform::measuring_cores();
    let pinning = if platform::CAN_PIN {
        "one group is pinned to each"
    } else {
        "no pinning here: one group at a time, and wider intervals"
    };
    let mut checks = vec![
        check("cpu", &machine::CPU.model, "results and compiled files hold for this model only"),
        check("cores", format!("{} usable of {}", cores.len(), parallel::processors()), pinning),
        match platform::governor() {
            Some(name) if name == "performance" => check("governor", name, "good"),
            Some(name) => {
                check("governor", name, "speed follows the load; lockstep cancels most of that, `performance` the rest")
            }
            None => check("governor", "not visible", "usual in a virtual machine; see noise"),
        },
        match platform::boost() {
            Some(true) => check("boost", "on", "times drift with heat; slowdowns do not"),
            Some(false) => check("boost", "off", "good"),
            None => check("boost", "not visible", "usual in a virtual machine; see noise"),
        },
        match platform::load() {
            Some(load) if load > 0.5 * cores.len() as f64 => {
                check("load", format!("{load:.2}"), "busy: runs take longer, and intervals widen")
            }
            load => check(
                "load",
                load.map_or("not visible".to_owned(), |load| format!("{load:.2}")),
                "little else is running",
            ),
        },
        parallel::on(&cores[..1], || Ok(noise()))?,
        quiet(&cores, &common.cache_dir()?)?,
        disk(&common.cache_dir()?),
    ];
    checks.extend(clients()?);
    print(&Table::of_text("This machine", ["check", "found", "meaning"], checks).render(Format::Text))
        .map(|()| Outcome::Done)
}

/// For each package client, what it alone can fetch here: that which has no maker's archive for this platform.
fn clients() -> Result<[Check; CLIENTS.len()]> {
    let catalog = Catalog::load(&[])?;
    let suites =
        SuiteDefinition::shipped().iter().map(|name| SuiteDefinition::load(name)).collect::<Result<Vec<_>>>()?;
    let mut downloads: Vec<(String, &[Source])> = Vec::new();
    downloads.extend(catalog.runtimes.iter().map(|it| (it.name.clone(), &it.sources[..])));
    downloads.extend(catalog.tools.iter().map(|(name, pin)| (name.clone(), &pin.sources[..])));
    for SuiteDefinition { keys, .. } in &suites {
        let pins = keys.download.iter().chain(keys.dependencies.iter().map(|it| &it.download));
        downloads.extend(pins.map(|pin| (format!("the suite {}", keys.name), &pin.sources[..])));
    }
    downloads.retain(|(_, sources)| !sources.iter().any(Source::has_archive_here));
    Ok(CLIENTS.map(|client| {
        let its_own = downloads.iter().filter(|(_, sources)| sources.iter().any(|it| it.client() == Some(client)));
        let meaning = match distinct(its_own.map(|(name, _)| name))[..] {
            [] => "needed only where a maker's archive cannot be had".to_owned(),
            ref names => format!("needed for {}, for want of a maker's archive", list(names)),
        };
        check(client, if which::which(client).is_ok() { "found" } else { "missing" }, &meaning)
    }))
}

/// Times the same work over and over for about a second.
fn noise() -> Check {
    let work = || (0..400_000_u64).fold([1_u64; 4], |sums, step| sums.map(|sum| black_box(sum.rotate_left(7) ^ step)));
    let (started, mut times) = (Instant::now(), Vec::new());
    while started.elapsed().as_secs() < 1 || times.len() < 20 {
        let since = Instant::now();
        black_box(work());
        times.push(Nanos::from(since.elapsed()));
    }
    let in_percent = |ratio: Option<Ratio>| 100.0 * (ratio.unwrap_or(Ratio::ONE).0 - 1.0);
    let neighbours = in_percent(median(times.windows(2).map(|pair| (pair[1] / pair[0]).distance_from_one())));
    let [fast, slow] = [5, 95].map(|percent| percentile(times.iter().copied(), percent));
    let spread = in_percent(slow.zip(fast).map(|(slow, fast)| slow / fast));
    let meaning = if neighbours < 3.0 {
        "lockstep compares neighbours, so the default rounds will do"
    } else {
        "high: raise --rounds"
    };
    check("noise", format!("{spread:.1}% over a second, {neighbours:.1}% between neighbours"), meaning)
}

/// The share of the time in which no neighbour uses the physical core.
fn quiet(cores: &[usize], cache: &Path) -> Result<Check> {
    let idle = IdleValues::recall(cache, Parameters::default());
    let readings_by_core = parallel::map_on(cores.len(), cores, |_, &core| {
        platform::pin(&[core])?;
        let (mut readings, mut paused) = (Vec::new(), Duration::ZERO);
        while paused < PROBING {
            paused += RealProbe.pause();
            readings.push(RealProbe.read());
            idle.learn_from(readings[readings.len() - 1]);
        }
        Ok(readings)
    })?;
    let readings = readings_by_core.concat();
    let percent = 100 * readings.iter().filter(|&&reading| idle.matches(reading)).count() / readings.len();
    let meaning = match percent {
        70.. => "the cores have few neighbours, so slowdowns will repeat",
        20.. => "neighbours come and go, so runs will wait for them (see --wait)",
        _ => "neighbours are busy now: raise --wait, or cells will be `shared`",
    };
    Ok(check("quiet", format!("{percent}% of the time"), meaning))
}

fn disk(cache: &Path) -> Check {
    let free = std::path::absolute(cache).ok().and_then(|path| path.ancestors().find_map(platform::free_bytes));
    match free.map(|bytes| bytes as f64 / f64::from(1 << 30)) {
        Some(gib) if gib < STUDY_GIB => {
            check("disk", format!("{gib:.1} GiB free"), "too little for the `study` preset; see `clean`")
        }
        Some(gib) => check("disk", format!("{gib:.0} GiB free"), "enough for the `study` preset"),
        None => check("disk", "not visible", "the cache's folder cannot be read"),
    }
}
