//! `tune`: searches build settings in stages, and measures the builds that no other beats once more.
//!
//! A search picks whatever was lucky in its own samples. So only the last run, which has new ones, is shown.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::run::Run;
use wasmgauge_harness::tuning::Standings;
use wasmgauge_harness::words::distinct;
use wasmgauge_harness::{Analysis, Format, Measure, Selection};

use super::bench::Output;
use super::tuned::Tuned;
use super::{Common, Outcome, newest, print, stored};
use crate::catalog::tuning::SEPARATOR;
use crate::pipeline::{self, Destination, Resources};
use crate::plan::PlannedRun;
use crate::plan::settings::Settings;
use crate::support::fault::CannotMeasure;
use crate::support::progress;

/// A stage only sorts out, and so needs fewer rounds than the last run, and waits less for a quiet core.
const ROUNDS_OF_STAGE: u32 = 3;
const MOST_WAIT_OF_STAGE: u64 = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: Settings,
}

struct Search<'a> {
    resources: Resources<'a>,
    tuned: &'a Tuned,
    settings: &'a Settings,
    output: &'a Output,
}

pub fn run(common: &Common, Args { output, mut settings }: Args) -> Result<Outcome> {
    ensure!(settings.sampling.shard.is_none(), "each stage of tune needs the one before, so it takes no --shard");
    Destination(output.out.clone()).check()?;
    settings.sampling.measure = vec![Measure::Cold, Measure::SizeBrotli];
    common.with_resources(&settings.select.definition.clone(), |resources| {
        settings.default_to_one_runtime(resources.catalog)?;
        let (tuned, settings) = (Tuned::new(resources, &settings)?, newest::pinned(resources, settings)?);
        let search = Search { resources, tuned: &tuned, settings: &settings, output: &output };
        let front = search.front()?;
        progress::say("measuring the best builds again, in a run of their own");
        let folder = search.measure(settings.clone(), &front, output.out.clone())?;
        let analysis = stored::open_as_latest(common, &folder, output.format)?;
        present(
            &Standings::new(&analysis, &tuned.base),
            |variant| tuned.lines_to_paste(resources, variant, &analysis),
            output.format,
        )?;
        Ok(Outcome::unless(!analysis.measured_any()))
    })
}

/// CSV and JSON have no room for the lines to paste, so those go to standard error there.
fn present(standings: &Standings, lines_of: impl Fn(&str) -> Result<String>, format: Format) -> Result<()> {
    print(&standings.table().render(format))?;
    for (variant, sentence) in standings.advice() {
        let lines = variant.map(&lines_of).transpose()?;
        match (format, lines) {
            (Format::Csv | Format::Json, lines) => progress::say(&format!("{sentence}\n{}", lines.unwrap_or_default())),
            (_, None) => print(&format!("\n{sentence}\n"))?,
            (Format::Markdown, Some(lines)) => print(&format!("\n{sentence}\n\n```\n{lines}```\n"))?,
            (Format::Text, Some(lines)) => print(&format!("\n{sentence}\n\n{lines}"))?,
        }
    }
    Ok(())
}

impl Search<'_> {
    /// The variants that no other beats after the last stage.
    fn front(&self) -> Result<Vec<String>> {
        let (tuning, mut settings) = (&self.resources.catalog.tuning, self.settings.clone());
        settings.sampling.rounds = Some(ROUNDS_OF_STAGE.max(settings.sampling.layouts.unwrap_or(1)));
        settings.sampling.wait = Some(settings.sampling.wait.unwrap_or(u64::MAX).min(MOST_WAIT_OF_STAGE));
        // The last run has other layouts than the search had.
        settings.sampling.seed = Some(settings.sampling.seed.unwrap_or(0).wrapping_add(1));
        let (mut front, mut leaders) = (Vec::new(), vec![self.tuned.base.clone()]);
        for stage in &tuning.stages {
            let choices = stage.choices.iter().filter(|choice| tuning.settings(choice, self.tuned.subject).is_ok());
            let candidates: Vec<String> =
                choices.flat_map(|choice| leaders.iter().map(move |it| [&**it, choice].join(SEPARATOR))).collect();
            if candidates.is_empty() {
                continue;
            }
            progress::say(&format!("trying {}: {} builds", stage.name, candidates.len()));
            let folder = self.resources.cache.scratch()?;
            let run = match self.measure(
                settings.clone(),
                &[&front[..], &candidates].concat(),
                Some(folder.path().join("run")),
            ) {
                Err(error) if !front.is_empty() => {
                    progress::warn(&format!("going on without {}: {error:#}", stage.name));
                    continue;
                }
                run => run?,
            };
            let analysis = analysis_of(&run)?;
            let standings = Standings::new(&analysis, &self.tuned.base);
            standings.dropped().iter().for_each(|sentence| progress::warn(sentence));
            (front, leaders) = (standings.front(), standings.leaders());
            (!leaders.is_empty()).then_some(()).context("no build could be measured").context(CannotMeasure)?;
        }
        Ok(front)
    }

    /// Measures `variants` after the build as it is given, whose results they must have.
    fn measure(&self, mut settings: Settings, variants: &[String], out: Option<PathBuf>) -> Result<PathBuf> {
        let variants = distinct([&self.tuned.base].into_iter().chain(variants).cloned());
        self.tuned.select(self.resources, &variants, &mut settings)?;
        let planned = PlannedRun::new(self.resources.catalog, self.resources.cache, &settings)?;
        let planned = PlannedRun { tuned_from: Some(self.tuned.base.clone()), ..planned };
        pipeline::bench(self.resources, &planned, Destination(out), self.output.jobs)
    }
}

fn analysis_of(folder: &Path) -> Result<Analysis> {
    Analysis::new(&Run::open(folder)?, &Selection::default())
}
