//! Where plug-ins are kept. Many launchers may want one at once, and one of them builds it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use super::{Clang, FILE_NAME, build};

/// How long a failed build is remembered, so that a broken set-up does not cost one for each file.
const FAILURE_LASTS: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Now,
    Later,
}

/// The folder that holds the plug-in for this clang.
pub fn folder(clang: &Clang, retry: Retry) -> io::Result<PathBuf> {
    let file = clang.path.metadata()?;
    let name = build::digest((&clang.path, file.len(), file.mtime(), build::protocol()));
    let roots: [fn() -> Option<PathBuf>; 2] = [in_users_cache, in_temporary_folder];
    let mut refusal = io::Error::other("there is no home folder");
    // The loader's search path cannot hold these.
    let is_usable = |root: &PathBuf| !root.as_os_str().as_bytes().iter().any(|byte| b":;$".contains(byte));
    for folder in roots.iter().filter_map(|root| root()).filter(is_usable).map(|root| root.join(&name)) {
        if folder.join(FILE_NAME).is_file() {
            return Ok(folder);
        }
        match fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))) {
            Ok(lock) => return fill(clang, &folder, &lock, retry).map(|()| folder),
            Err(error) => refusal = error,
        }
    }
    Err(io::Error::other(format!("there is no folder to keep the plug-in in ({refusal}): set XDG_CACHE_HOME")))
}

fn in_users_cache() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("backedge/plugins"))
}

/// Code is loaded from it, so nobody else may have been able to write there.
fn in_temporary_folder() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let root = std::path::absolute(env::temp_dir()).ok()?.join(format!("backedge-plugins-{user}"));
    _ = DirBuilder::new().mode(0o700).create(&root);
    let found = root.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(root)
}

fn fill(clang: &Clang, folder: &Path, lock: &File, retry: Retry) -> io::Result<()> {
    build::check_requirements(clang)?;
    lock.lock()?;
    let (plugin, failure, workshop) = (folder.join(FILE_NAME), folder.join("failure"), folder.join("build"));
    if plugin.is_file() {
        return Ok(());
    }
    let age = failure.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
    if retry == Retry::Later && age.is_some_and(|age| age < FAILURE_LASTS) {
        return Err(io::Error::other(fs::read_to_string(failure)? + " ('backedge plugin' tries again)"));
    }
    fs::create_dir_all(&workshop)?;
    let outcome = build::build(clang, &workshop).and_then(|built| fs::rename(built, plugin));
    _ = fs::remove_dir_all(workshop);
    match &outcome {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => _ = fs::write(failure, error.to_string()),
        _ => _ = fs::remove_file(failure),
    }
    outcome
}
