//! The heat maps: each cell's slowdown by family, and by test.

use super::grid::{Entry, Facets, Grid, Heading, Row};
use crate::analysis::{Analysis, CellResult};
use crate::quantity::Ratio;
use crate::views::results::{by_speed, families_of};
use crate::words::{distinct, group_by};

/// The slowdown at which each darker shade starts.
pub(super) const SHADES: [Ratio; 6] = [Ratio(1.25), Ratio(1.6), Ratio(2.2), Ratio(3.2), Ratio(5.0), Ratio(10.0)];
const CLASSES: [&str; 7] = ["h0", "h1", "h2", "h3", "h4", "h5", "h6"];
/// As many cells as fit across a sheet of paper.
const MOST_COLUMNS: usize = 26;

/// A measured module, with the cells that share it.
struct Measured<'a> {
    cell: &'a CellResult,
    variants: Vec<&'a str>,
}

fn measured(analysis: &Analysis) -> Vec<Measured<'_>> {
    let cells = by_speed(analysis).into_iter().filter(|cell| cell.slowdown.is_some() && !cell.is_control());
    let twins = group_by(cells, |cell| cell.measured_as()).into_iter();
    twins
        .map(|(_, twins)| Measured { cell: twins[0], variants: twins.iter().map(|it| it.variant()).collect() })
        .collect()
}

fn facets<const N: usize>(pairs: [(&str, &str); N]) -> Facets {
    pairs.into_iter().filter(|pair| !pair.1.is_empty()).map(|(name, value)| (name.into(), value.into())).collect()
}

impl Measured<'_> {
    fn facets(&self) -> Facets {
        let variants = self.variants.join("\n");
        facets([("runtime", &self.cell.cell.runtime), ("variant", &variants), ("cell", self.cell.measured_as())])
    }

    fn build(&self) -> String {
        self.variants.join(" = ")
    }

    /// A figure stands for all of `places`, or it would not compare with its neighbours.
    fn entry(&self, places: &[usize]) -> Entry {
        let results = || places.iter().map(|&place| &self.cell.tests[place]);
        match self.cell.slowdown_on(places.iter().copied()) {
            Some(slowdown) if self.cell.covers(places.iter().copied()) => {
                let class = CLASSES[SHADES.partition_point(|&start| start <= slowdown.value)];
                Entry { class, ..Entry::of_words(&slowdown.value.to_string()) }
            }
            Some(_) => Entry { class: "gap", ..Entry::of_words("partial") },
            None => Entry {
                class: "gap",
                ..Entry::of_words(if results().any(|it| it.has_failed()) { "failed" } else { "" })
            },
        }
    }
}

pub(super) fn by_family(analysis: &Analysis) -> Option<Grid> {
    let (cells, families) = (measured(analysis), families_of(analysis));
    let has_variants = cells.iter().any(|it| !it.build().is_empty());
    let mut headings = vec![Heading::named("runtime")];
    headings.extend(has_variants.then(|| Heading::named("variant")));
    headings.extend(families.iter().map(|(family, _)| Heading {
        name: (*family).to_owned(),
        is_numeric: true,
        facets: facets([("family", family)]),
        ..Heading::default()
    }));
    let row = |it: &Measured| {
        let mut entries = vec![Entry::of_words(&it.cell.marked_release())];
        entries.extend(has_variants.then(|| Entry::of_words(&it.build())));
        entries.extend(families.iter().map(|(_, places)| it.entry(places)));
        Row { facets: it.facets(), entries }
    };
    let (id, title) = ("families".to_owned(), "Slowdown by family".to_owned());
    let rows = cells.iter().map(row).collect();
    (families.len() > 1).then(|| Grid { id, title, class: "heat", headings, rows, notes: Vec::new() })
}

/// As few maps as hold all cells. The cells of one build stay together.
pub(super) fn by_test(analysis: &Analysis) -> Vec<Grid> {
    let cells = measured(analysis);
    let builds = group_by(&cells, |it| it.variants.first());
    let mut maps: Vec<Vec<&Measured>> = Vec::new();
    for together in builds.iter().flat_map(|(_, cells)| cells.chunks(MOST_COLUMNS)) {
        match maps.iter_mut().find(|map| map.len() + together.len() <= MOST_COLUMNS) {
            Some(map) => map.extend(together),
            None => maps.push(together.to_vec()),
        }
    }
    maps.sort_by_key(|map| std::cmp::Reverse(map.len()));
    maps.iter()
        .zip(1..)
        .filter(|_| analysis.tests.len() > 1)
        .map(|(cells, number)| map(analysis, cells, number))
        .collect()
}

fn map(analysis: &Analysis, cells: &[&Measured], number: usize) -> Grid {
    let builds = distinct(cells.iter().map(|it| it.build()));
    let common = builds.first().filter(|build| builds.len() == 1 && !build.is_empty());
    let mut headings = vec![Heading::named("test")];
    headings.extend(cells.iter().map(|it| Heading {
        name: it.cell.marked_release(),
        detail: if common.is_some() { String::new() } else { it.build() },
        is_numeric: true,
        facets: it.facets(),
        ..Heading::default()
    }));
    let mut rows = Vec::new();
    for (family, places) in families_of(analysis) {
        for place in places {
            let test = &analysis.tests[place].name;
            let entries = [Entry::of_words(test)].into_iter().chain(cells.iter().map(|it| it.entry(&[place])));
            rows.push(Row { facets: facets([("test", test), ("family", family)]), entries: entries.collect() });
        }
    }
    let title = format!("Slowdown by test{}", common.map(|build| format!(", on {build}")).unwrap_or_default());
    Grid { id: format!("tests{number}"), title, class: "heat turned", headings, rows, notes: Vec::new() }
}
