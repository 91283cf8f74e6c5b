//! The programs that some tests need besides wasmgauge. Each is installed into the tests' own cache on first use, so a
//! fresh machine needs only the package clients, and nothing that CI installs for its linters can make a test pass.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{cache, has_client};

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Cmake,
    Make,
    /// For `tar` to pack `.tar.xz` files with.
    Xz,
    /// A Rust that can build for `wasm32-unknown-unknown`.
    RustForWasm,
}

impl Tool {
    /// The folder that holds the program. Without `micromamba` there may be none, and then the machine's own must do.
    pub fn folder(self) -> Option<PathBuf> {
        match self {
            Self::Cmake => Some(self.installed(|folder| from_pypi("cmake==3.31.*", folder)).join("cmake/data/bin")),
            Self::Make => self.conda_package(&["make"]),
            Self::Xz => self.conda_package(&["xz"]),
            Self::RustForWasm => self.conda_package(&["rust=1.94", "rust-std-wasm32-unknown-unknown=1.94"]),
        }
    }

    fn conda_package(self, packages: &[&str]) -> Option<PathBuf> {
        has_client("micromamba").then(|| self.installed(|folder| from_conda_forge(packages, folder)).join("bin"))
    }

    /// Runs the command of `install` unless an earlier test has. Tests run side by side, so they take turns here.
    fn installed(self, install: impl FnOnce(&Path) -> duct::Expression) -> PathBuf {
        let folder = cache().join("test-tools").join(format!("{self:?}"));
        std::fs::create_dir_all(folder.parent().unwrap()).unwrap();
        let turn = File::create(folder.with_extension("lock")).unwrap();
        turn.lock().unwrap();
        let done = folder.with_extension("done");
        if !done.exists() {
            std::fs::remove_dir_all(&folder).ok();
            let output = install(&folder).stderr_to_stdout().stdout_capture().unchecked().run().unwrap();
            assert!(output.status.success(), "cannot install {self:?}:\n{}", String::from_utf8_lossy(&output.stdout));
            File::create(done).unwrap();
        }
        folder
    }
}

fn from_pypi(package: &str, folder: &Path) -> duct::Expression {
    duct::cmd!("python3", "-m", "pip", "install", "--only-binary=:all:", "--target", folder, package)
}

fn from_conda_forge(packages: &[&str], folder: &Path) -> duct::Expression {
    let start =
        ["create", "--yes", "--override-channels", "--channel=conda-forge", "--prefix", folder.to_str().unwrap()];
    duct::cmd("micromamba", start.iter().chain(packages))
        .env("MAMBA_ROOT_PREFIX", folder.with_extension("packages"))
        .env("MAMBA_REGISTER_ENVS", "false")
}
