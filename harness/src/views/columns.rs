//! Groups of columns that several views share.

use crate::analysis::{Analysis, CellResult, Split};
use crate::measure::Measure;
use crate::quantity::{Estimate, Ratio};
use crate::table::{Builder, Value};

impl CellResult {
    /// Its figure for a measure of the whole module.
    pub(crate) fn figure(&self, measure: Measure) -> Option<Value> {
        Some(Value::of(measure, self.of_module.get(&measure)?.value))
    }
}

impl Estimate {
    /// As in `2.93 ±1.4%`, where that is half the width of the 95% interval.
    pub(super) fn with_reach(self) -> String {
        let reach = self.interval.map(|(low, high)| format!(" ±{:.1}%", 50.0 * (high.0 - low.0) / self.value.0));
        format!("{}{}", self.value, reach.unwrap_or_default())
    }
}

impl<'a, Item> Builder<'a, Item> {
    /// The columns that name a release in one mode.
    pub fn release(self, cell: impl Fn(&'a Item) -> &'a CellResult) -> Self {
        self.shown("runtime", |item| cell(item).marked_release())
            .facet("runtime", |item| &*cell(item).cell.runtime)
            .data("runtime", |item| &*cell(item).cell.runtime)
            .data("version", |item| &*cell(item).cell.version)
            .data("mode", |item| &*cell(item).cell.mode)
    }

    /// The columns that name a cell.
    pub fn cell(self, cell: impl Fn(&'a Item) -> &'a CellResult) -> Self {
        self.release(&cell)
            .shown("variant", |item| cell(item).marked_variant())
            .facet("variant", |item| cell(item).variant())
            .facet("cell", |item| cell(item).measured_as())
            .data("variant", |item| &*cell(item).cell.variant)
    }

    /// The ends of an interval, for programs.
    pub fn bounds(self, prefix: &str, estimate: impl Fn(&'a Item) -> Option<Estimate>) -> Self {
        self.data(&format!("{prefix}low"), |item| Some(estimate(item)?.interval?.0))
            .data(&format!("{prefix}high"), |item| Some(estimate(item)?.interval?.1))
    }

    /// A slowdown and its interval.
    pub fn slowdown(self, estimate: impl Fn(&'a Item) -> Option<Estimate>) -> Self {
        self.both("slowdown", |item| Some(estimate(item)?.value))
            .shown("95% interval", |item| Value::interval(estimate(item)?))
            .bounds("", estimate)
    }

    /// The same with one column for people, for a table that has many others.
    pub fn compact_slowdown(self, estimate: impl Fn(&'a Item) -> Option<Estimate>) -> Self {
        self.shown("slowdown", |item| estimate(item).map(|it| Value::Figure(it.with_reach(), it.value.0)))
            .data("slowdown", |item| Some(estimate(item)?.value))
            .bounds("", estimate)
    }

    /// The two factors of a slowdown, if the run has `native:portable`.
    pub fn split(self, analysis: &Analysis, factors: impl Fn(&'a Item) -> Option<Split>) -> Self {
        let meaning = "A slowdown is `lacks` times `loses`. The first is that of native without the instructions and the \
                       assembly that WebAssembly lacks, and the second is what the runtime loses against that build.";
        self.when(analysis.portable().is_some(), |table| {
            table
                .shown("lacks", |item| Some(factors(item)?.lacks.value))
                .shown("loses", |item| Some(factors(item)?.loses.value))
                .notes([meaning.to_owned()])
        })
    }

    /// The same for programs. These columns come last, so that the others have their places in every run.
    pub fn split_data(self, analysis: &Analysis, factors: impl Fn(&'a Item) -> Option<Split>) -> Self {
        self.when(analysis.portable().is_some(), |table| {
            table
                .data("lacks", |item| Some(factors(item)?.lacks.value))
                .data("loses", |item| Some(factors(item)?.loses.value))
                .bounds("lacks_", |item| Some(factors(item)?.lacks))
                .bounds("loses_", |item| Some(factors(item)?.loses))
        })
    }

    /// A ratio of times and its interval: percentages for people, ratios for programs.
    pub fn change(self, estimate: impl Fn(&'a Item) -> Option<Estimate>) -> Self {
        let range = |(low, high): (Ratio, Ratio)| {
            Value::Figure(format!("{} to {}", low.as_change(), high.as_change()), (high / low).0)
        };
        self.shown("change", |item| Some(Value::change(estimate(item)?.value)))
            .shown("its interval", |item| estimate(item)?.interval.map(range))
            .data("change", |item| Some(estimate(item)?.value))
            .bounds("change_", estimate)
    }

    /// What programs need in place of a table's notes.
    pub fn remarks(self, cell: impl Fn(&'a Item) -> &'a CellResult) -> Self {
        self.data("year", |item| cell(item).cell.year.map(usize::from))
            .data("reason", |item| Some(cell(item).reason.as_ref()?.to_string()))
            .data("note", |item| cell(item).caveats())
            .data("core", |item| Some(cell(item).core?.to_string()))
            .data("quiet_tests", |item| cell(item).quiet_tests())
    }
}
