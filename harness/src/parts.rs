//! How the time of a JavaScript variant divides into WebAssembly, glue, other JavaScript and garbage collection.

use serde::Deserialize;

use crate::quantity::{Nanos, Ratio};
use crate::table::{Builder, Table, Value};
use crate::words::group_by;

/// What a sampled moment was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    WebAssembly,
    Glue,
    JavaScript,
    Collector,
    Engine,
}

/// The samples that fell into one function.
#[derive(Clone, Debug, Deserialize)]
pub struct Samples {
    part: Part,
    function: String,
    samples: u64,
}

/// Where the time of an iteration goes in one cell.
pub struct Parts {
    /// The release.
    pub runtime: String,
    /// The variant's name.
    pub variant: String,
    /// The time of an iteration with no sampling.
    pub measured: Nanos,
    /// A function may be among them several times.
    pub samples: Vec<Samples>,
}

impl Part {
    const ALL: [Self; 5] = [Self::WebAssembly, Self::Glue, Self::JavaScript, Self::Collector, Self::Engine];

    fn name(self) -> &'static str {
        match self {
            Self::WebAssembly => "WebAssembly",
            Self::Glue => "glue and copying",
            Self::JavaScript => "other JavaScript",
            Self::Collector => "garbage collection",
            Self::Engine => "the engine, or waiting",
        }
    }
}

impl Parts {
    /// Each function of `part` with its share of all samples.
    fn functions(&self, part: Part) -> Vec<(&str, Ratio)> {
        let total = self.samples.iter().map(|it| it.samples).sum::<u64>() as f64;
        let by_function = group_by(self.samples.iter().filter(|it| it.part == part), |it| it.function.as_str());
        let share = |samples: Vec<&Samples>| Ratio(samples.iter().map(|it| it.samples).sum::<u64>() as f64 / total);
        by_function.into_iter().map(|(function, samples)| (function, share(samples))).collect()
    }

    fn share(&self, part: Part) -> Ratio {
        Ratio(self.functions(part).iter().fold(0.0, |sum, (_, share)| sum + share.0))
    }
}

/// All functions as folded stacks, in picoseconds an iteration, which speedscope and flame graph tools open.
pub fn folded(cells: &[Parts]) -> String {
    let mut lines = String::new();
    for (cell, part) in cells.iter().flat_map(|cell| Part::ALL.map(|part| (cell, part))) {
        for (function, share) in cell.functions(part) {
            let frames = [&format!("{} on {}", cell.runtime, cell.variant), part.name(), function];
            lines += &crate::profile::folded_line(&frames, Nanos(share.0 * cell.measured.0));
        }
    }
    lines
}

/// A row for each part of each cell's time in `test`.
pub fn table(test: &str, cells: &[Parts]) -> Table {
    let rows: Vec<(&Parts, Part)> = cells.iter().flat_map(|cell| Part::ALL.map(|part| (cell, part))).collect();
    let time = |&(cell, part): &(&Parts, Part)| Nanos(cell.share(part).0 * cell.measured.0);
    let percent = |Ratio(share)| Value::Figure(format!("{:.0}%", 100.0 * share), share);
    let largest = |&(cell, part): &(&Parts, Part)| {
        let functions = cell.functions(part).into_iter().filter(|_| !matches!(part, Part::Collector | Part::Engine));
        functions.max_by_key(|&(_, share)| share).map(|(function, _)| function.to_owned())
    };
    let glue = "Glue is each file beneath whose functions WebAssembly runs, with the engine's copying and encoding that it calls.";
    Builder::new(format!("Time by part, an iteration of {test}"), &rows)
        .both("runtime", |(cell, _)| &*cell.runtime)
        .both("variant", |(cell, _)| &*cell.variant)
        .both("part", |(_, part)| part.name())
        .shown("time", time)
        .data("nanos", time)
        .shown("share", |&(cell, part)| percent(cell.share(part)))
        .data("share", |&(cell, part)| cell.share(part))
        .data("function", largest)
        .notes([glue.to_owned()])
        .finish()
}
