//! The page of a run: its readers' questions in their order, as far as the run can answer them.

use anyhow::Result;

use super::controls::Controls;
use super::facts::Facts;
use super::grid::Grid;
use super::page::{Page, Section};
use super::{chart, findings, heat, of_comparison};
use crate::analysis::{Analysis, CellResult};
use crate::measure::Measure;
use crate::note::Note;
use crate::run::Question;
use crate::table::Table;
use crate::tuning::Standings;
use crate::views::trends::{self, trends};
use crate::views::{View, cold_start, results, sizes, study};
use crate::words::distinct;

struct Sections<'a> {
    analysis: &'a Analysis,
    published: bool,
}

pub(super) fn page(analysis: &Analysis, published: bool) -> Result<Page<'_>> {
    let run = Sections { analysis, published };
    let mut sections = Vec::from_iter(run.own_question()?);
    sections.extend(if analysis.has_baselines() { vec![run.variants()?] } else { run.of_runtimes()? });
    sections.extend([run.costs()?, run.method()]);

    let cells: Vec<&CellResult> = analysis.runtime_cells().collect();
    let notes = [analysis.score_notes(), CellResult::mark_notes(&cells)].concat();
    let (mut every_cell, winners) = (run.table(View::Cells), sizes::winners(analysis));
    every_cell.notes.retain(|note| !winners.contains(&note.to_string()));
    if !trends(analysis).is_empty() {
        every_cell = Table { notes: every_cell.notes, ..results::cells_by_release(analysis) };
    }
    let subject = match () {
        () if analysis.has_baselines() => "JavaScript variants on",
        () if run.is_own() => "Builds of",
        () => "WebAssembly runtimes on",
    };
    Ok(Page {
        title: format!("{subject} {}", analysis.workload()),
        lead: findings::coverage(analysis)
            .into_iter()
            .chain([analysis.meaning_of_slowdown()])
            .collect::<Vec<_>>()
            .join(" "),
        sections,
        warnings: analysis.warnings(),
        notes,
        controls: Controls::of_run(analysis)?,
        cells: Grid::new("cells", &every_cell).titled("Every cell"),
        facts: vec![Facts::of(analysis, None)],
        source: chart::sources(&[analysis]).concat(),
    })
}

impl Sections<'_> {
    /// What a gate or `tune` made the run for. The answer is of the whole run, so a part of one does not give it.
    fn question(&self) -> Option<&Question> {
        let (analysis, manifest) = (self.analysis, &self.analysis.manifest);
        let is_whole = manifest.finished
            && analysis.tests.len() == manifest.tests.len()
            && analysis.runtime_cells().count() == manifest.runtime_cells().count();
        manifest.question.as_ref().filter(|_| is_whole)
    }

    fn own_question(&self) -> Result<Option<Section>> {
        let analysis = self.analysis;
        match self.question() {
            None => Ok(None),
            Some(Question::Gate { sides, options }) => match sides.compare(analysis, options.clone()) {
                Ok(comparison) => of_comparison::gate(&comparison),
                Err(why) => Ok(Some(of_comparison::gate_without_verdict(&why))),
            },
            Some(Question::Tune { base }) => {
                let standings = Standings::new(analysis, base);
                let mut table = standings.table();
                table.notes.retain(|note| matches!(note, Note::Own(_)));
                Ok(Some(Section {
                    id: "ship",
                    question: "Which build should I ship?",
                    answer: standings.advice().into_iter().map(|(_, sentence)| sentence).collect(),
                    charts: Vec::from_iter(chart::tradeoffs(analysis)?.map(|chart| (chart, None))),
                    grids: vec![
                        Grid::new("front", &table).titled("Builds that no other beats on time, size and cold start"),
                    ],
                }))
            }
        }
    }

    /// The sections on speed, with the one that the run is most about first.
    fn of_runtimes(&self) -> Result<Vec<Section>> {
        let (ranking, releases, builds) = (self.ranking()?, self.releases()?, self.builds()?);
        let is_one_runtime = distinct(self.analysis.runtime_cells().map(CellResult::line_name)).len() == 1;
        Ok(match () {
            () if self.analysis.is_of_many_commits() => vec![self.commits()?, self.weak_spots()],
            () if self.is_own() && !builds.charts.is_empty() => vec![builds, ranking, releases, self.weak_spots()],
            () if is_one_runtime && !releases.charts.is_empty() => vec![releases, self.weak_spots(), builds],
            () => vec![ranking, releases, self.weak_spots(), builds],
        })
    }

    /// The one section on speed of a JavaScript benchmark.
    fn variants(&self) -> Result<Section> {
        let (mut answer, mut charts) = (sizes::winners(self.analysis), chart::crossovers(self.analysis)?);
        if answer.is_empty() {
            (answer, charts) = (findings::of_builds(self.analysis), Vec::from_iter(chart::features(self.analysis)?));
        }
        answer.extend(sizes::shipped(self.analysis).into_iter().chain(findings::troubles(self.analysis)));
        let mut table = self.table(View::Tests);
        table.notes.retain(|note| !answer.contains(&note.to_string()));
        Ok(Section {
            id: "builds",
            question: "Which variant is faster, and from which size on?",
            answer,
            charts: charts.into_iter().map(|chart| (chart, None)).collect(),
            grids: vec![Grid::new("sizes", &table).titled("Each test in each variant")],
        })
    }

    /// Whether the run is about the user's own builds more than about runtimes.
    fn is_own(&self) -> bool {
        self.analysis.manifest.suite.compares_builds
    }

    /// What every table would repeat stands once on the page.
    fn table(&self, view: View) -> Table {
        let has_published =
            self.published && matches!(view, View::Ranking | View::Baseline | View::Best | View::Features);
        let mut table = self.analysis.table(view, has_published);
        table.notes.retain(|note| matches!(note, Note::Own(_) | Note::PartialNotRanked));
        table
    }

    fn grid(&self, id: &str, view: View) -> Grid {
        Grid::new(id, &self.table(view))
    }

    /// Some columns of the view `cells`, if it has the last of them.
    fn part_of_cells(&self, id: &str, title: &str, figures: [&str; 2]) -> Option<Grid> {
        let mut table = self.table(View::Cells);
        let is_there = table.shown.iter().any(|column| column.name == figures[1]);
        table.shown.retain(|it| ["runtime", "variant"].contains(&&*it.name) || figures.contains(&&*it.name));
        table.notes.clear();
        let mut grid = Grid::new(id, &table).titled(title);
        grid.rows.retain(|row| row.entries.last().is_some_and(|entry| !entry.words.is_empty()));
        is_there.then_some(grid)
    }

    fn ranking(&self) -> Result<Section> {
        let mut grid = self.grid("ranking", View::Ranking).titled("Ranking by best build");
        // Ranks are of all runtimes, so no filter takes any out.
        grid.rows.iter_mut().for_each(|row| row.facets.clear());
        Ok(Section {
            id: "which",
            question: "Which runtime should I use?",
            answer: findings::leaders(self.analysis),
            charts: Vec::from_iter(chart::ranking(self.analysis)?.map(|chart| (chart, None))),
            grids: vec![grid],
        })
    }

    fn releases(&self) -> Result<Section> {
        let trends = trends(self.analysis);
        let mut section = Section { id: "faster", question: "Is it getting faster?", ..Section::default() };
        if trends.is_empty() {
            return Ok(section);
        }
        section.answer = findings::of_trends(&trends);
        for trend in &trends {
            let runtime = Some(trend.new.cell.runtime.clone());
            section.charts.extend(chart::trend(self.analysis, trend)?.map(|chart| (chart, runtime)));
        }
        let mut steps = self.grid("steps", View::History).titled("Each release against the one before it");
        steps.rows.retain(|row| row.entries.iter().any(|entry| entry.number.is_some()));
        section.grids = vec![Grid::new("trends", &trends::table(&trends)), steps];
        if distinct(self.analysis.runtime_cells().filter_map(|it| it.cell.year)).len() > 1 && trends.len() > 1 {
            section.grids.extend(
                self.published.then(|| self.grid("baseline", View::Baseline).titled("The baseline build by year")),
            );
            section.grids.push(self.grid("best", View::Best).titled("The best build by year"));
        }
        Ok(section)
    }

    fn commits(&self) -> Result<Section> {
        Ok(Section {
            id: "faster",
            question: "Which commit changed the speed?",
            answer: crate::views::commits::findings(self.analysis),
            charts: Vec::from_iter(chart::history_chart(self.analysis, Measure::Time)?.map(|chart| (chart, None))),
            grids: vec![self.grid("steps", View::History).titled("Each commit against the one before it")],
        })
    }

    fn weak_spots(&self) -> Section {
        let title = "What WebAssembly lacks, and what the runtime loses";
        let mut grids = Vec::from_iter(self.part_of_cells("split", title, ["lacks", "loses"]));
        grids.extend(heat::by_family(self.analysis));
        grids.extend(heat::by_test(self.analysis));
        let outliers = self.grid("outliers", View::Outliers).titled("Where each runtime trails the others most");
        grids.extend((self.analysis.tests.len() > 1 && !outliers.rows.is_empty()).then_some(outliers));
        let answer = if grids.is_empty() { Vec::new() } else { findings::weak_spots(self.analysis) };
        Section { id: "where", question: "Where is it slow, and why?", answer, grids, ..Section::default() }
    }

    fn builds(&self) -> Result<Section> {
        let mut section = Section { id: "builds", question: "Which build is faster?", ..Section::default() };
        if let Some(chart) = chart::features(self.analysis)? {
            section.answer = findings::of_builds(self.analysis);
            section.answer.extend(findings::troubles(self.analysis).into_iter().filter(|_| self.is_own()));
            section.charts = vec![(chart, None)];
            section.grids = vec![Grid::new("effects", &study::effects_table(self.analysis))];
            if self.published {
                section.grids.push(self.grid("variants", View::Features).titled("The newest releases by variant"));
            }
        }
        Ok(section)
    }

    fn costs(&self) -> Result<Section> {
        let mut grids = vec![self.grid("costs", View::Costs).titled("Costs")];
        if self.analysis.manifest.plan.cold_test.is_some() {
            let mut table = self.analysis.table_of_measures(View::Cells, &[Measure::Cold], false)?;
            let advice = cold_start::advice(self.analysis);
            table.notes.retain(|note| matches!(note, Note::Own(words) if !advice.contains(words)));
            grids.insert(0, Grid::new("cold", &table).titled("Speed, cold start and size"));
        }
        grids.extend(self.part_of_cells("load", "Loading against running", ["load", "run"]));
        grids.push(self.grid("warmup", View::Warmup).titled("Warm-up"));
        let question = "What does it cost to compile, start and hold in memory?";
        let answer = cold_start::advice(self.analysis).into_iter().chain(findings::costs(self.analysis)).collect();
        // The answer of `tune` has this chart already.
        let is_tuned = matches!(self.question(), Some(Question::Tune { .. }));
        let charts = Vec::from_iter(chart::tradeoffs(self.analysis)?.filter(|_| !is_tuned).map(|chart| (chart, None)));
        Ok(Section { id: "costs", question, answer, charts, grids })
    }

    fn method(&self) -> Section {
        Section {
            id: "method",
            question: "How was this measured?",
            answer: [findings::method(self.analysis), findings::troubles(self.analysis)].concat(),
            grids: vec![self.grid("failures", View::Failures).titled("What failed or did not run")],
            ..Section::default()
        }
    }
}
