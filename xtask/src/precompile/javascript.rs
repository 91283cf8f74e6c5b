//! The commands that run a JavaScript benchmark, or one of our scripts, on a release.

use std::path::Path;

use super::{Launch, ReadyRelease};
use crate::catalog::runtime::{ModuleTraits, Words};

/// A variable that names, for the relay of a browser, the folder with the bundled benchmark.
pub const SITE: &str = "WASMGAUGE_SITE";
const GUEST: &str = "{hosts}/benchmark/process.mjs";
const BUNDLER: &str = "{hosts}/bundler/main.mjs";

impl ReadyRelease<'_> {
    fn words_for_scripts(&self) -> Option<&Words> {
        self.installed.layout.javascript.as_ref()?.run.as_ref()
    }

    /// Why it cannot run a JavaScript benchmark, if it cannot.
    pub fn obstacle_to_javascript(&self) -> Option<String> {
        let lacks_key =
            self.installed.layout.javascript.is_none().then(|| "this install runs no JavaScript".to_owned());
        lacks_key.or_else(|| self.unsupported(ModuleTraits::default()))
    }

    /// Whether it runs scripts from the disk, and finds their imports itself. A browser needs them bundled.
    pub fn runs_scripts(&self) -> bool {
        self.words_for_scripts().is_some()
    }

    fn script(&self, script: &str, job: &Path) -> Launch {
        let (words, traits) = (self.words_for_scripts().unwrap_or(&self.installed.layout.run), ModuleTraits::default());
        let values =
            self.values.clone().text("script", &self.values.fill(script)).list("flags", self.run_flags(traits));
        self.launch(words, values.path("job", job).path("module", job), traits)
    }

    /// The command that bundles a benchmark, on a release that runs scripts.
    pub fn bundler(&self, job: &Path) -> Launch {
        self.script(BUNDLER, job)
    }

    /// The guest of a benchmark, on a release that runs scripts.
    pub fn guest_in_process(&self, job: &Path) -> Launch {
        Launch { moves_protocol: true, ..self.script(GUEST, job) }
    }

    /// The guest of the benchmark that is bundled in `site`, on a browser.
    pub fn guest_in_page(&self, job: &Path, site: &Path) -> Launch {
        let mut launch = self.script(GUEST, job);
        launch.user_env.insert(SITE.to_owned(), site.to_string_lossy().into_owned());
        launch
    }

    /// Its command for a benchmark, with placeholders for every path.
    pub fn command_for_javascript(&self) -> String {
        let traits = ModuleTraits::default();
        self.shown(self.words_for_scripts().unwrap_or(&self.installed.layout.run), self.run_flags(traits), traits)
    }
}
