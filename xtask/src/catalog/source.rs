//! Where a release of a runtime, a tool or a suite can be had.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::Deserialize;

/// SHA-256 digests by platform (or `any`), one for each file that a source downloads.
pub type Digests = BTreeMap<String, Vec<String>>;

/// One fixed version of something that is not a runtime.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// A suite's download takes the suite's version instead.
    pub version: Option<String>,
    /// Where the program or folder is in what was unpacked; the first pattern that matches counts.
    pub find: Vec<String>,
    #[serde(default)]
    pub sha256: Digests,
    #[serde(rename = "source")]
    pub sources: Vec<Source>,
}

/// One way to get the releases in a range.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "SourceKeys")]
pub struct Source {
    pub versions: Option<VersionReq>,
    pub kind: SourceKind,
}

#[derive(Clone, Debug)]
pub enum SourceKind {
    Archive(Archive),
    Pypi(String),
    /// A package for each platform.
    Npm(BTreeMap<String, String>),
    Conda(Conda),
    Debian(Debian),
    Crate(Crate),
    Cargo(Cargo),
}

/// The maker's release files, unpacked together into one folder.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    pub urls: Vec<String>,
    /// What `{target}` is on each platform that has a build; it may hold `{version}`. Empty if one file serves all.
    #[serde(default)]
    pub targets: BTreeMap<String, String>,
    pub listing: Option<Listing>,
    /// Other addresses of the one file. They are tried first, but only for a file whose digest is pinned.
    #[serde(default)]
    pub mirrors: Vec<String>,
}

/// A JSON array of releases, on as many pages as `{page}` in its address gives, or the object of a single release.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub url: String,
    /// A JSON pointer to the array or the object, if that is not the whole document.
    #[serde(default)]
    pub within: String,
    /// The key whose value ends in the version.
    pub field: String,
    /// Whether to take the releases that are marked as pre-releases, as nightly builds are.
    #[serde(default)]
    pub prereleases: bool,
}

#[derive(Clone, Debug)]
pub struct Conda {
    pub package: String,
    /// Packages of libraries that it loads and does not bring.
    pub with: Vec<String>,
}

/// A program that Cargo builds from a crate.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cargo {
    pub package: String,
    #[serde(default)]
    pub features: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Debian {
    pub package: String,
    pub suite: String,
    /// Whether to take the suite's security updates too.
    #[serde(default)]
    pub security: bool,
    /// False for a program that starts itself again. It then gets this machine's C library, and the suite's others.
    pub own_loader: Option<bool>,
}

/// An archive inside a crate, or a folder of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crate {
    pub package: String,
    pub version: String,
    pub file: String,
}

/// How the programs of a source get their shared libraries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Libraries {
    /// By themselves.
    Found,
    /// They must be told of those that were unpacked with them.
    Beside,
    /// The same, with a C library and its loader among those.
    WithLoader,
}

/// A source as it is written. `flatten` would be shorter, but cannot refuse unknown keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceKeys {
    versions: Option<VersionReq>,
    archive: Option<Archive>,
    pypi: Option<String>,
    npm: Option<BTreeMap<String, String>>,
    conda: Option<String>,
    #[serde(default)]
    with: Vec<String>,
    cargo: Option<Cargo>,
    debian: Option<Debian>,
    #[serde(rename = "crate")]
    krate: Option<Crate>,
}

impl TryFrom<SourceKeys> for Source {
    type Error = &'static str;

    fn try_from(keys: SourceKeys) -> Result<Self, Self::Error> {
        if keys.conda.is_none() && !keys.with.is_empty() {
            return Err("only a source with the key conda can have the key with");
        }
        // They are found through the Linux loader's search path. A program for macOS brings its own, or has the system's.
        let with = if cfg!(target_os = "linux") { keys.with } else { Vec::new() };
        let kinds = [
            keys.archive.map(SourceKind::Archive),
            keys.pypi.map(SourceKind::Pypi),
            keys.npm.map(SourceKind::Npm),
            keys.conda.map(|package| SourceKind::Conda(Conda { package, with })),
            keys.cargo.map(SourceKind::Cargo),
            keys.debian.map(SourceKind::Debian),
            keys.krate.map(SourceKind::Crate),
        ];
        match <[SourceKind; 1]>::try_from(kinds.into_iter().flatten().collect::<Vec<_>>()) {
            Ok([kind]) => Ok(Self { versions: keys.versions, kind }),
            Err(_) => Err("a source has exactly one of the keys archive, pypi, npm, conda, debian, cargo and crate"),
        }
    }
}

impl Source {
    /// Whether this source may have `version`.
    pub fn covers(&self, version: &str) -> bool {
        self.versions.as_ref().is_none_or(|range| in_range(range, version))
    }

    /// The source's name in tables and messages.
    pub fn label(&self) -> String {
        match &self.kind {
            SourceKind::Archive(_) => "archive".into(),
            SourceKind::Pypi(_) => "pypi".into(),
            SourceKind::Npm(_) => "npm".into(),
            SourceKind::Conda(_) => "conda-forge".into(),
            SourceKind::Debian(debian) => format!("debian {}", debian.suite),
            SourceKind::Crate(_) => "crate".into(),
            SourceKind::Cargo(_) => "cargo".into(),
        }
    }

    /// What tells this source from any other.
    pub fn identity(&self) -> String {
        let names = |map: &BTreeMap<String, String>| map.get(&crate::platform::key()).cloned().unwrap_or_default();
        let detail = match &self.kind {
            SourceKind::Archive(archive) => archive.urls.concat() + &names(&archive.targets),
            SourceKind::Pypi(package) => package.clone(),
            SourceKind::Conda(Conda { package, with: more }) | SourceKind::Cargo(Cargo { package, features: more }) => {
                [std::slice::from_ref(package), more].concat().join(" ")
            }
            SourceKind::Npm(packages) => names(packages),
            SourceKind::Debian(debian) => debian.package.clone(),
            SourceKind::Crate(krate) => format!("{} {} {}", krate.package, krate.version, krate.file),
        };
        format!("{} {detail}", self.label())
    }

    /// Whether a definition's digests apply. Package managers check their own.
    pub fn is_pinned(&self) -> bool {
        matches!(self.kind, SourceKind::Archive(_) | SourceKind::Crate(_))
    }

    /// Whether a distribution or this machine, not the maker, built what this source gives.
    pub fn third_party(&self) -> bool {
        matches!(self.kind, SourceKind::Conda(_) | SourceKind::Debian(_) | SourceKind::Cargo(_))
    }

    /// Whether it is an archive of which the maker has a build for this platform.
    pub fn has_archive_here(&self) -> bool {
        matches!(&self.kind, SourceKind::Archive(it) if it.targets.is_empty() || it.targets.contains_key(&crate::platform::key()))
    }

    /// The package client that fetches it.
    pub fn client(&self) -> Option<&'static str> {
        match self.kind {
            SourceKind::Archive(_) => None,
            SourceKind::Pypi(_) => Some("python3"),
            SourceKind::Npm(_) => Some("npm"),
            SourceKind::Conda(_) => Some("micromamba"),
            SourceKind::Debian(_) => Some("apt-get"),
            SourceKind::Crate(_) | SourceKind::Cargo(_) => Some("cargo"),
        }
    }

    pub fn is_archive(&self) -> bool {
        matches!(self.kind, SourceKind::Archive(_))
    }

    pub fn libraries(&self) -> Libraries {
        match &self.kind {
            SourceKind::Debian(Debian { own_loader: Some(false), .. }) => Libraries::Beside,
            SourceKind::Debian(_) => Libraries::WithLoader,
            SourceKind::Conda(conda) if !conda.with.is_empty() => Libraries::Beside,
            _ => Libraries::Found,
        }
    }
}

/// Whether `version` is in `range`. Only its leading numbers count; a name such as a nightly's counts as the newest.
pub fn in_range(range: &VersionReq, version: &str) -> bool {
    let mut numbers = version.split(['.', '-', '+']).map_while(|part| part.parse().ok());
    let major = numbers.next().unwrap_or(u64::MAX);
    range.matches(&Version::new(major, numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
}

/// Whether `prefix` is `version`, or its first numbers.
pub fn begins_with(version: &str, prefix: &str) -> bool {
    format!("{version}.").starts_with(&format!("{prefix}."))
}
