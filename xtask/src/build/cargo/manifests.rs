//! Rewrites the manifests in a mirror, so that Cargo builds some benches with our crate in criterion's place, and builds
//! nothing that they do not need.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::mirror::write_if_changed;
use super::workspace::{Dependency, Package, Workspace};
use crate::support::{assets, digest};

const SOURCES: &str = "wasm-modules/criterion";
/// Cargo takes both spellings.
const TABLES_FOR_DEVELOPMENT: [&str; 2] = ["dev-dependencies", "dev_dependencies"];
/// From this release on, criterion's `black_box` is that of the standard library.
const LATER_BLACK_BOX: (u64, u64) = (0, 6);

/// What one call of Cargo builds.
pub struct Purpose<'a> {
    pub package: &'a Package,
    /// If there are any, only the development dependencies that these name are kept.
    pub words: Option<&'a BTreeSet<String>>,
    /// Whether our crate must turn on the feature with which getrandom 0.2 takes its back end.
    pub supplies_getrandom: bool,
}

/// Makes the package in `folder` a workspace of its own, unless it is in one below `root`. The cache may itself lie inside a
/// workspace, which Cargo would take it for a part of.
pub fn stand_alone(folder: &Path, root: &Path) -> Result<()> {
    let manifests = folder.ancestors().take_while(|it| it.starts_with(root)).map(|it| it.join("Cargo.toml"));
    let read = |file: PathBuf| std::fs::read_to_string(file).ok()?.parse::<Table>().ok();
    if manifests.filter_map(read).any(|manifest| manifest.contains_key("workspace")) {
        return Ok(());
    }
    // The packages inside its folder were no members, and may be workspaces themselves.
    let inner = std::fs::read_dir(folder)?.flatten().filter(|entry| entry.path().is_dir());
    let names = Value::from(inner.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect::<Vec<_>>());
    let own = folder.join("Cargo.toml");
    Ok(std::fs::write(&own, format!("{}\n[workspace]\nexclude = {names}\n", std::fs::read_to_string(&own)?))?)
}

/// Writes every manifest of `workspace`. Our crate goes into `home`.
pub fn write(workspace: &Workspace, purpose: &Purpose, home: &Path) -> Result<()> {
    let top = workspace.workspace_root.join("Cargo.toml");
    let mut of_top = None;
    for package in &workspace.packages {
        let manifest = rewritten(package, purpose, workspace, home)?;
        match package.manifest_path == top {
            true => of_top = Some(manifest),
            false => drop(write_if_changed(&package.manifest_path, manifest.to_string().as_bytes())?),
        }
    }
    let mut manifest = of_top.map_or_else(|| anyhow::Ok(std::fs::read_to_string(&top)?.parse()?), Ok)?;
    // Other members need not even resolve. Those that the package depends on are members all the same.
    let member = purpose.package.folder().strip_prefix(&workspace.workspace_root)?.to_string_lossy().into_owned();
    let members = table_in(&mut manifest, "workspace")?;
    members.insert("members".into(), Vec::from_iter(Some(member).filter(|it| !it.is_empty())).into());
    members.remove("default-members");
    write_if_changed(&top, manifest.to_string().as_bytes()).map(drop)
}

fn table_in<'t>(outer: &'t mut Table, key: &str) -> Result<&'t mut Table> {
    outer
        .entry(key)
        .or_insert_with(|| Table::new().into())
        .as_table_mut()
        .with_context(|| format!("`{key}` is no table"))
}

fn rewritten(package: &Package, purpose: &Purpose, workspace: &Workspace, home: &Path) -> Result<Table> {
    let (mut manifest, is_built) = (package.manifest.clone(), package.name == purpose.package.name);
    let is_normal = |key: &str| package.dependencies.iter().any(|it| it.kind.is_none() && it.key() == key);
    // One that is a normal dependency too may turn on features that the benches rely on.
    let is_needed =
        |it: &Dependency| is_built && (is_normal(it.key()) || purpose.words.is_none_or(|words| it.is_among(words)));
    for unneeded in package.dependencies.iter().filter(|it| it.is_for_development() && !is_needed(it)) {
        remove(&mut manifest, &TABLES_FOR_DEVELOPMENT, unneeded.key());
        if package.dependencies.iter().all(|it| it.key() != unneeded.key() || it.is_for_development()) {
            remove_from_features(&mut manifest, unneeded.key());
        }
    }
    for harness in package.dependencies.iter().filter(|it| it.is_harness()) {
        remove(&mut manifest, &[&TABLES_FOR_DEVELOPMENT[..], &["dependencies"]].concat(), harness.key());
    }
    // Ours is there for every target, even where a `cfg` kept criterion from WebAssembly.
    let is_used = |it: &&Dependency| it.is_harness() && (it.kind.is_none() || it.is_for_development() && is_needed(it));
    for harness in package.dependencies.iter().filter(is_used) {
        let path = stand_in(&harness.name, purpose, workspace, home)?.to_string_lossy().into_owned();
        let ours =
            [("package", harness.name.clone().into()), ("path", path.into()), ("optional", harness.optional.into())];
        let table = if harness.is_for_development() { TABLES_FOR_DEVELOPMENT[0] } else { "dependencies" };
        let ours: Table = ours.into_iter().map(|(key, value): (&str, Value)| (key.to_owned(), value)).collect();
        table_in(&mut manifest, table)?.insert(harness.key().to_owned(), ours.into());
    }
    // Cargo builds a package's programs with its benches, and they may not build for WebAssembly.
    if is_built {
        manifest.remove("bin");
        let about = table_in(&mut manifest, "package")?;
        about.insert("autobins".into(), false.into());
        about.remove("default-run");
    }
    Ok(manifest)
}

/// Takes a dependency out of the `tables` of the manifest itself, and out of those for single targets.
fn remove(manifest: &mut Table, tables: &[&str], key: &str) {
    for table in tables {
        manifest.get_mut(*table).and_then(Value::as_table_mut).and_then(|it| it.remove(key));
    }
    for (_, of_target) in manifest.get_mut("target").and_then(Value::as_table_mut).into_iter().flat_map(Table::iter_mut)
    {
        of_target.as_table_mut().into_iter().for_each(|it| remove(it, tables, key));
    }
}

/// The feature of the dependency `key` that `entry` turns on, as `key/feature` does.
fn feature_of<'e>(key: &str, entry: &'e str) -> Option<&'e str> {
    entry.split_once('/').filter(|(its, _)| its.trim_end_matches('?') == key).map(|(_, feature)| feature)
}

fn remove_from_features(manifest: &mut Table, key: &str) {
    for (_, entries) in manifest.get_mut("features").and_then(Value::as_table_mut).into_iter().flat_map(Table::iter_mut)
    {
        let is_kept = |entry: &Value| entry.as_str().and_then(|entry| feature_of(key, entry)).is_none();
        entries.as_array_mut().into_iter().for_each(|entries| entries.retain(is_kept));
    }
}

/// Writes our crate as the package `name`, with each feature that any package asks of that. Returns its folder.
fn stand_in(name: &str, purpose: &Purpose, workspace: &Workspace, home: &Path) -> Result<PathBuf> {
    let asking = || workspace.packages.iter().flat_map(|package| &package.dependencies).filter(|it| it.name == name);
    let always: BTreeSet<&str> = asking().flat_map(|it| &it.features).map(String::as_str).collect();
    let entries = workspace.packages.iter().flat_map(|package| package.features.values().flatten());
    let at_times = entries.flat_map(|entry| asking().filter_map(|it| feature_of(it.key(), entry)));
    let all: BTreeSet<&str> = always.iter().copied().chain(at_times).chain(["volatile_black_box"]).collect();

    let is_early = |it: &Dependency| {
        it.req.comparators.first().is_some_and(|it| (it.major, it.minor.unwrap_or(u64::MAX)) < LATER_BLACK_BOX)
    };
    let is_volatile = asking().any(is_early) && !always.contains("real_blackbox");
    let default: Vec<&str> = always
        .iter()
        .copied()
        .chain(is_volatile.then_some("volatile_black_box"))
        .filter(|it| *it != "default")
        .collect();
    let mut features: Table = all.iter().map(|feature| ((*feature).to_owned(), Value::Array(Vec::new()))).collect();
    features.insert("default".into(), default.into());

    let dependencies = [
        all.contains("async_tokio")
            .then_some("tokio = { version = '1', default-features = false, features = ['rt'] }\n"),
        purpose.supplies_getrandom.then_some("getrandom = { version = '0.2', features = ['custom'] }\n"),
    ];
    let manifest = format!(
        "[package]\nname = '{name}'\nversion = '0.0.0'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n\
         [lints.rust]\nunexpected_cfgs = 'allow'\n[dependencies]\n{}[features]\n{features}",
        dependencies.into_iter().flatten().collect::<String>()
    );
    let folder = home.join(format!("{name}-{:.12}", digest::of_parts([&manifest, &assets::digest(SOURCES)?])));
    if !folder.join("Cargo.toml").exists() {
        assets::copy(SOURCES, &folder)?;
        std::fs::write(folder.join("Cargo.toml"), manifest)?;
    }
    Ok(folder)
}
