//! Unpacks a package of any Debian suite, with its libraries, into a private folder. It needs no root.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use regex::Regex;
use xshell::{Shell, cmd};

use crate::catalog::source::Debian;
use crate::support::cache::Cache;
use crate::support::client;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The suites whose lists this process has brought up to date.
static UPDATED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Returns the upstream version that arrived.
pub fn unpack(cache: &Cache, debian: &Debian, scratch: &Path, dir: &Path) -> Result<String> {
    let (shell, package) = (Shell::new()?, &debian.package);
    let suite = &format!("{}{}", debian.suite, if debian.security { "-security" } else { "" });
    let (state, _turn) = cache.client_turn(&format!("apt-{suite}"))?;
    let options = &private_options(&shell, &state, scratch, debian)?;
    if !UPDATED.lock().expect("nothing panics under this lock").contains(suite) {
        client::output(cmd!(shell, "apt-get {options...} update --error-on=any"))?;
        UPDATED.lock().expect("nothing panics under this lock").push(suite.clone());
    }
    // The C library is named too: it holds the loader, and a static program would not bring it.
    client::output(cmd!(
        shell,
        "apt-get {options...} install --yes --download-only --no-install-recommends -- {package} libc6"
    ))?;
    let mut arrived = None;
    for deb in shell.read_dir(scratch)?.into_iter().filter(|file| file.extension().is_some_and(|it| it == "deb")) {
        let is_of =
            |package: &str| deb.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&format!("{package}_")));
        if debian.own_loader != Some(false) || !is_of("libc6") {
            client::output(cmd!(shell, "dpkg-deb --extract {deb} {dir}"))?;
        }
        if is_of(package) {
            arrived = Some(client::output(cmd!(shell, "dpkg-deb --field {deb} Version"))?);
        }
    }
    let arrived = arrived.with_context(|| format!("apt-get saved no {package}"))?;
    let upstream = Regex::new(r"\d+(\.\d+)+")?.find(&arrived).with_context(|| format!("odd version {arrived}"))?;
    Ok(upstream.as_str().to_owned())
}

/// A line `LABEL ADDRESS` for each of the machine's mirrors. apt reads the labels from its lists. A machine that has
/// never run `apt-get update` has none, so they are then fetched into `state`.
fn mirrors(shell: &Shell, state: &Path) -> Result<String> {
    let format = "$(LABEL) $(REPO_URI)";
    let known = client::output(cmd!(shell, "apt-get indextargets --format {format}"))?;
    if !known.trim().is_empty() {
        return Ok(known);
    }
    let lists = state.join("machine-lists");
    let options = &[
        format!("--config-file={}", state.join("apt.conf").display()),
        format!("--option=Dir::State::Lists={}", lists.display()),
        format!("--option=Dir::Cache={}", lists.display()),
    ];
    shell.create_dir(lists.join("partial"))?;
    client::output(cmd!(shell, "apt-get {options...} update"))?;
    client::output(cmd!(shell, "apt-get {options...} indextargets --format {format}"))
}

/// Options that keep apt away from the machine's state, and leave its proxies and credentials in force.
fn private_options(shell: &Shell, state: &Path, archives: &Path, debian: &Debian) -> Result<Vec<String>> {
    let suite = &debian.suite;
    // Hooks of the machine's configuration would act on the machine's own folders.
    shell.write_file(
        state.join("apt.conf"),
        "#clear APT::Update;\n#clear DPkg;\n#clear Acquire::IndexTargets::deb::DEP-11;\n",
    )?;
    let known = mirrors(shell, state)?;
    let line = |label: &str, suite: &str| {
        let mirror = known.lines().find_map(|line| line.strip_prefix(label).filter(|uri| !uri.contains(' ')))?;
        Some(format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n"))
    };
    let main = line("Debian ", suite);
    let main = main.context("apt knows no Debian mirror; this source needs Debian")?;
    let updates = line("Debian-Security ", &format!("{suite}-security")).filter(|_| debian.security);
    shell.write_file(state.join("sources.list"), main + &updates.unwrap_or_default())?;
    shell.write_file(state.join("status"), "")?;
    for folder in [state.join("lists/partial"), state.join("none"), archives.join("partial")] {
        shell.create_dir(folder)?;
    }
    let (state, archives) = (state.display(), archives.display());
    let settings = [
        format!("Dir::State={state}"),
        format!("Dir::State::Lists={state}/lists"),
        format!("Dir::State::status={state}/status"),
        format!("Dir::Cache={state}"),
        format!("Dir::Cache::Archives={archives}"),
        format!("Dir::Etc::SourceList={state}/sources.list"),
        format!("Dir::Etc::SourceParts={state}/none"),
        format!("Dir::Etc::Preferences={state}/status"),
        format!("Dir::Etc::PreferencesParts={state}/none"),
        format!("APT::Default-Release=/^{suite}(-security)?$/"),
        "Acquire::Languages=none".to_owned(),
        "Acquire::Retries=1".to_owned(),
        "Debug::NoLocking=true".to_owned(),
    ];
    let options = settings.into_iter().map(|setting| format!("--option={setting}"));
    Ok(["--quiet".to_owned(), format!("--config-file={state}/apt.conf")].into_iter().chain(options).collect())
}
