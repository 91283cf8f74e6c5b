//! The figures that the study published, to set beside ours.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::analysis::{Analysis, CellResult};
use crate::quantity::Ratio;
use crate::run::Status;
use crate::table::{Builder, Value};

/// The only suite that the study measured.
const SUITE: &str = "libsodium";

const CREDIT: &str = "Published figures are from Frank Denis, \"WebAssembly runtimes 2026\" \
                      (00f.net/2026/06/23/webassembly-runtimes-2026/). They come from another machine, with three \
                      iterations a test and no warm-up.";

/// One cell of the study.
#[derive(Debug, Deserialize)]
pub(crate) struct Published {
    runtime: String,
    year: u16,
    pub version: String,
    variant: String,
    slowdown: Option<Ratio>,
    status: Status,
}

static STUDY: LazyLock<Vec<Published>> = LazyLock::new(|| {
    let rows = csv::Reader::from_reader(&include_bytes!("../../data/study-2026.csv")[..]).into_deserialize();
    rows.collect::<Result<_, _>>().expect("the embedded study is valid CSV")
});

impl Published {
    /// The figure, with its status unless that is `ok`.
    pub fn figure(&self) -> Value {
        match (self.slowdown, self.status) {
            (Some(Ratio(slowdown)), Status::Ok) => Value::Figure(format!("{slowdown:.2}"), slowdown),
            (Some(Ratio(slowdown)), status) => Value::Figure(format!("{slowdown:.2} {status}"), slowdown),
            (None, status) => status.to_string().into(),
        }
    }
}

impl Analysis {
    /// The study's cells for the runtime and year of `cell`, if that ran as the study ran it.
    pub(super) fn published_release(&self, cell: &CellResult) -> impl Iterator<Item = &'static Published> {
        let cell = &cell.cell;
        let comparable = self.manifest.suite.name.starts_with(SUITE) && !cell.other_mode && cell.extras.is_empty();
        STUDY.iter().filter(move |row| comparable && row.runtime == cell.runtime && Some(row.year) == cell.year)
    }

    pub(super) fn published(&self, cell: &CellResult) -> Option<&'static Published> {
        self.published_release(cell).find(|row| row.variant == cell.cell.variant)
    }

    /// The study's lowest figure for the release of `cell`.
    pub(super) fn published_best(&self, cell: &CellResult) -> Option<&'static Published> {
        self.published_release(cell).min_by_key(|row| (row.slowdown.is_none(), row.slowdown))
    }

    /// The note for a table that was asked to show the study's figures.
    pub(super) fn credit(&self, view_has_them: bool) -> String {
        if !view_has_them {
            "The study published nothing for this view.".to_owned()
        } else if self.runtime_cells().any(|cell| self.published_release(cell).next().is_some()) {
            CREDIT.to_owned()
        } else {
            format!(
                "The study has none of these cells: it measured one release a year, in its default mode, on {SUITE}."
            )
        }
    }
}

impl<'a, Item> Builder<'a, Item> {
    /// The study's figure for each row.
    pub(super) fn published(self, study: impl Fn(&'a Item) -> Option<&'static Published>) -> Self {
        self.shown("published", |item| Some(study(item)?.figure()))
            .data("published", |item| study(item)?.slowdown)
            .data("published_version", |item| Some(&*study(item)?.version))
            .data("published_variant", |item| Some(&*study(item)?.variant))
            .data("published_status", |item| Some(study(item)?.status.to_string()))
    }
}
