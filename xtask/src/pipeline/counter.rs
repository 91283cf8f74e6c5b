//! Runs the counting copy of a module on one of the selected runtimes, and keeps what that shows in the cache.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmgauge_harness::run::FailureKind;

use crate::catalog::runtime::ModuleTraits;
use crate::measure::cell::Limits;
use crate::measure::counting::command::CommandCount;
use crate::measure::counting::history::{self, CallHistory};
use crate::measure::counting::{BuildCounts, neighbours};
use crate::measure::samplers::command::Program;
use crate::measure::samplers::lockstep::criterion::{self, DescribedBench};
use crate::measure::samplers::lockstep::{self, SelectedTest};
use crate::module::Module;
use crate::precompile::{Launch, Mount, ReadyRelease};
use crate::rewrite::Addition;
use crate::support::cache::Slot;
use crate::support::fault::Fault;
use crate::support::snapshot::Snapshot;
use crate::support::{digest, parallel, progress};

/// Part of the key of every count. Raise it when the way of counting changes.
const COUNTING_VERSION: &str = "2";
/// What fails on this many runtimes is taken to be the module's fault.
const MOST_RUNNERS: usize = 3;

/// A module with the code that makes it count. The two are only linked if the cache lacks an answer.
pub struct CountingCopy<'a> {
    pub module: &'a Module,
    pub addition: Addition,
    /// What its guest reads from standard input before it is ready.
    pub inputs: Vec<Snapshot>,
    pub mount: Option<Arc<Mount>>,
}

impl<'a> CountingCopy<'a> {
    /// One whose guest is given nothing.
    pub fn new(module: &'a Module, addition: Addition) -> Self {
        Self { module, addition, inputs: Vec::new(), mount: None }
    }
}

/// Counts the modules of one variant.
pub struct Counter<'a> {
    variant: &'a str,
    /// The best first.
    runners: Vec<ReadyRelease<'a>>,
    limits: Limits<'a>,
    /// Shows that it is at work, from the first answer on that the cache lacks.
    step: OnceLock<progress::Step>,
}

/// Starts a counting copy with a command, and reads an answer from it.
type Ask<'a, Answer> = Box<dyn Fn(&Launch) -> Result<Answer> + Sync + 'a>;

/// Something to find out with a process of a counting copy.
struct Question<'a, Answer> {
    /// All that the answer depends on, besides the copy.
    key: String,
    ask: Ask<'a, Answer>,
    /// An answer that is not certain is not kept, and the next runtime is asked too.
    is_certain: fn(&Answer) -> bool,
}

impl<'a, Answer> Question<'a, Answer> {
    fn new(key: String, ask: impl Fn(&Launch) -> Result<Answer> + Sync + 'a) -> Self {
        Self { key, ask: Box::new(ask), is_certain: |_| true }
    }
}

impl<'a> Counter<'a> {
    /// `releases` are those that can run the variant. A count is the same on each, so the one that compiles most
    /// quickly is preferred, even in a mode that is not measured.
    pub fn new(variant: &'a str, releases: &[&ReadyRelease<'a>], limits: Limits<'a>) -> Self {
        let mut runners = Vec::new();
        for &release in releases {
            let quick = release.installed.planned.runtime.modes.iter().find(|mode| mode.compiles_quickly);
            runners.extend(quick.filter(|_| !release.mode.compiles_quickly).map(|mode| release.in_mode(mode)));
            runners.push(release.clone());
        }
        // A JIT starts slowly, and each test takes a process.
        runners.sort_by_key(|it| (!it.mode.compiles_quickly, it.mode.interpreter, it.mode.jit));
        // Several releases in one mode are likely to fail alike.
        runners.dedup_by(|a, b| std::ptr::eq(a.mode, b.mode));
        runners.truncate(MOST_RUNNERS);
        Self { variant, runners, limits, step: OnceLock::new() }
    }

    /// Counts each of `tests` in a process of its own, and then all in one.
    pub fn tests(&self, copy: &CountingCopy, tests: &[SelectedTest]) -> Result<BuildCounts> {
        let record =
            |test| Question { is_certain: CallHistory::is_certain, ..self.about("history", test, CallHistory::record) };
        let histories = self.ask_all(copy, &tests.iter().map(record).collect::<Vec<_>>())?;
        let (mut counts, mut sound) = (BTreeMap::new(), Vec::new());
        for (test, history) in tests.iter().zip(&histories) {
            let count = history.as_ref().map(|history| history.to_count(test)).map_err(Fault::clone);
            let is_sound = count.as_ref().is_ok_and(|count| count.refusal.is_none());
            sound.extend(history.iter().filter(|_| is_sound).map(|history| (test, history)));
            counts.insert(test.test.name.clone(), count);
        }
        if sound.len() > 1 && !tests[0].is_criterions {
            let key = digest::of_parts(sound.iter().map(|(test, _)| key_of("neighbour", test)));
            let disturbed =
                self.ask(copy, Question::new(key, |launch| neighbours::disturbed(launch, &sound, self.limits)))?;
            for (name, count) in counts.iter_mut().filter_map(|(name, count)| Some((name, count.as_mut().ok()?))) {
                count.needs_own_process = disturbed.as_ref().map_or(true, |names| names.contains(name));
            }
        }
        Ok(BuildCounts(counts))
    }

    /// Whether any of `tests` changes the bytes of a file, or may.
    pub fn changes_input(&self, copy: &CountingCopy, tests: &[SelectedTest]) -> Result<bool> {
        let with_files = tests.iter().filter(|test| test.takes_file);
        let questions: Vec<_> = with_files.map(|test| self.about("input", test, history::changes_input)).collect();
        Ok(self.ask_all(copy, &questions)?.into_iter().any(|answer| answer.unwrap_or(true)))
    }

    /// The words of the tests that a guest lists, or none if it does not answer.
    pub fn listed_words(&self, copy: &CountingCopy) -> Result<Vec<String>> {
        let question = Question::new("list".to_owned(), |launch| lockstep::listed_words(launch, self.limits));
        Ok(self.ask(copy, question)?.unwrap_or_default())
    }

    /// The benches of a program that was built against our criterion.
    pub fn criterion_benches(&self, copy: &CountingCopy) -> Result<Result<Vec<DescribedBench>, Fault>> {
        self.ask(copy, Question::new("describe".to_owned(), |launch| criterion::describe(launch, self.limits)))
    }

    pub fn command(&self, copy: &CountingCopy, program: &Program) -> Result<Result<CommandCount, Fault>> {
        let key = digest::of_parts(&program.surroundings.identity);
        self.ask(copy, Question::new(key, |launch| CommandCount::record(launch, program, self.limits)))
    }

    fn about<'q, Answer: 'q>(
        &'q self,
        subject: &str,
        test: &'q SelectedTest,
        ask: fn(&Launch, &SelectedTest, Limits) -> Result<Answer>,
    ) -> Question<'q, Answer> {
        Question::new(key_of(subject, test), move |launch| ask(launch, test, self.limits))
    }

    fn ask<Answer>(&self, copy: &CountingCopy, question: Question<Answer>) -> Result<Result<Answer, Fault>>
    where
        Answer: Serialize + DeserializeOwned + Send,
    {
        Ok(self.ask_all(copy, &[question])?.remove(0))
    }

    /// For each question, its answer, or else the fault of the last runtime that was tried.
    fn ask_all<Answer>(&self, copy: &CountingCopy, questions: &[Question<Answer>]) -> Result<Vec<Result<Answer, Fault>>>
    where
        Answer: Serialize + DeserializeOwned + Send,
    {
        let copy_digest = copy.addition.digest(copy.module);
        let slot =
            |runner: &ReadyRelease, question: &Question<Answer>| self.slot(runner, &copy_digest, copy, &question.key);
        let cached = |question| self.runners.iter().find_map(|runner| Some(slot(runner, question).ok()?.get()?.facts));
        let untried = || Fault::new(FailureKind::NotTried, "has no runtime that runs it");
        let mut answers: Vec<Result<Answer, Fault>> =
            questions.iter().map(|it| cached(it).ok_or_else(untried)).collect();

        for runner in &self.runners {
            // What has reached the time limit once is not given that time again.
            let is_open = |(question, answer): &(&Question<Answer>, &mut Result<Answer, Fault>)| match answer {
                Ok(answer) => !(question.is_certain)(answer),
                Err(fault) => fault.kind != FailureKind::Timeout,
            };
            let open: Vec<_> = questions.iter().zip(&mut answers).filter(is_open).collect();
            if open.is_empty() {
                break;
            }
            self.step.get_or_init(|| progress::step(&format!("counting the instructions of {}", self.variant)));
            let launch = Fault::catch(self.launch(runner, copy))?;
            parallel::map(open, |(question, answer)| {
                match Fault::catch(launch.clone().map_err(Into::into).and_then(|launch| (question.ask)(&launch)))? {
                    Ok(new) if (question.is_certain)(&new) => {
                        *answer = Ok(slot(runner, question)?.get_or_fill(|_| Ok(new))?.facts)
                    }
                    Err(_) if answer.is_ok() => {}
                    new => *answer = new,
                }
                Ok(())
            })?;
        }
        Ok(answers)
    }

    fn slot(&self, runner: &ReadyRelease, copy_digest: &str, copy: &CountingCopy, question: &str) -> Result<Slot> {
        let inputs = copy.inputs.iter().map(|file| &file.digest).chain(copy.mount.iter().map(|mount| &mount.digest));
        let (of_runner, inputs) = (runner.digest(), digest::of_parts(inputs));
        let key = [copy_digest, &inputs, of_runner.as_deref().unwrap_or_default(), question, COUNTING_VERSION];
        self.limits.cache.slot_if(of_runner.is_some(), "builds", "count", &key)
    }

    fn launch(&self, runner: &ReadyRelease, copy: &CountingCopy) -> Result<Launch> {
        if let Some(reason) = runner.unsupported(ModuleTraits::with(&copy.module.features)) {
            return Err(Fault::new(FailureKind::NotTried, format!("cannot run, since {reason}")).into());
        }
        let linked = copy.addition.apply(copy.module, self.limits.cache)?;
        let mut launch = runner.compile(&linked, "")?.launch;
        (launch.inputs, launch.mount) = (copy.inputs.clone(), copy.mount.clone());
        Ok(launch)
    }
}

fn key_of(subject: &str, test: &SelectedTest) -> String {
    format!("{subject} {} {} {}", test.word, test.test.name, test.is_unchecked)
}
