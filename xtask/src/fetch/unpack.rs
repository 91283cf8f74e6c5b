//! Unpacks archives, and refuses any entry or link that leads out of the folder.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;
use xshell::{Shell, cmd};

use super::install;
use crate::support::client;

/// Ten times the largest release of the catalog.
const MAX_UNPACKED_BYTES: u64 = 8 << 30;

/// Unpacks `archive`, whose name tells its format, into `dir`.
pub fn into(archive: &Path, dir: &Path) -> Result<()> {
    let name = archive.file_name().unwrap_or_default().display();
    let unpack = || {
        let file = BufReader::new(File::open(archive)?);
        match archive.extension().and_then(|extension| extension.to_str()) {
            Some("zip" | "whl") => unzip(file, dir)?,
            Some("gz" | "tgz") => untar(flate2::bufread::MultiGzDecoder::new(file), dir)?,
            Some("xz") => untar(lzma_rust2::XzReader::new(file, true), dir)?,
            Some("dmg") => copy_from_disk_image(archive, dir)?,
            _ => bail!("only .tar.gz, .tgz, .tar.xz, .zip and .dmg are known"),
        }
        check_links(dir)
    };
    unpack().with_context(|| format!("cannot unpack {name}"))
}

fn untar(stream: impl Read, dir: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(stream);
    let mut bytes = 0;
    for entry in archive.entries()? {
        let mut entry = entry?;
        bytes += entry.size().min(MAX_UNPACKED_BYTES + 1);
        admit(&entry.path()?, bytes)?;
        entry.unpack_in(dir)?;
    }
    // The compressed stream's checksum comes after the last entry.
    io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink())?;
    Ok(())
}

fn unzip(file: BufReader<File>, dir: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    let mut bytes = 0;
    for place in 0..archive.len() {
        let entry = archive.by_index_raw(place)?;
        bytes += entry.size().min(MAX_UNPACKED_BYTES + 1);
        admit(Path::new(&*String::from_utf8_lossy(entry.name_raw())), bytes)?;
    }
    Ok(archive.extract(dir)?)
}

/// Copies the application of a macOS disk image. Beside it lies a link to /Applications, which is left out.
fn copy_from_disk_image(image: &Path, dir: &Path) -> Result<()> {
    let (shell, volume) = (Shell::new()?, image.with_extension("volume"));
    client::output(cmd!(shell, "hdiutil attach -readonly -nobrowse -noautoopen -mountpoint {volume} {image}"))?;
    let applications = install::matches(&volume, "*.app");
    let copied = client::output(cmd!(shell, "cp -R {applications...} {dir}"));
    client::output(cmd!(shell, "hdiutil detach -force {volume}")).and(copied).map(drop)
}

fn admit(entry: &Path, bytes_so_far: u64) -> Result<()> {
    ensure!(stays_inside(entry), "its entry {} points outside its folder", entry.display());
    ensure!(bytes_so_far <= MAX_UNPACKED_BYTES, "it is over the limit of 8 GiB unpacked");
    Ok(())
}

fn stays_inside(path: &Path) -> bool {
    let step = |depth: usize, part: Component| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_some()
}

fn check_links(dir: &Path) -> Result<()> {
    let dir = dir.canonicalize()?;
    for entry in WalkDir::new(&dir) {
        let entry = entry?;
        if entry.path_is_symlink() {
            let link = entry.path().strip_prefix(&dir)?;
            // By its text, which covers a dangling link, and by where it really ends, which covers a chain.
            let inside = stays_inside(&link.with_file_name("").join(fs::read_link(entry.path())?))
                && !entry.path().canonicalize().is_ok_and(|end| !end.starts_with(&dir));
            ensure!(inside, "its link {} points outside its folder", link.display());
        }
    }
    Ok(())
}
