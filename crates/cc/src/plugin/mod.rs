//! The plug-in as a file: built on first use for each clang, and kept for the user.

mod build;
mod cache;
mod clang;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use build::protocol;
pub use clang::{Clang, is_clang};

pub const FILE_NAME: &str = "backedge-plugin.so";
/// The variable by which the plug-in finds us.
const HELPER: &str = "BACKEDGE_HELPER";

/// A plug-in that its clang has been seen to load.
pub struct Plugin {
    folder: PathBuf,
}

impl Plugin {
    /// A recent failure to build it is reported again, and not repeated.
    pub fn of(clang: &Clang) -> io::Result<Self> {
        cache::folder(clang, cache::Retry::Later).map(|folder| Self { folder })
    }

    /// Lets the command load it by its bare name, so that no path of ours is in the flags that a compiler may record.
    pub fn offer_to(&self, command: &mut Command) -> io::Result<()> {
        const SEARCH_PATH: &str = "LD_LIBRARY_PATH";
        let others = std::env::var_os(SEARCH_PATH).filter(|others| !others.is_empty());
        let folders: Vec<&OsStr> = [self.folder.as_os_str()].into_iter().chain(others.as_deref()).collect();
        command.env(SEARCH_PATH, folders.join(OsStr::new(":"))).env(HELPER, std::env::current_exe()?);
        Ok(())
    }
}

/// The path of a plug-in that `tool` can load, and that needs no launcher.
pub fn plugin_for(tool: &OsStr) -> io::Result<PathBuf> {
    let clang = if is_clang(tool) { Clang::behind(tool) } else { Clang::with_llvm_of(tool) }?;
    let folder = cache::folder(&clang, cache::Retry::Now)?;
    link_helper(&folder)?;
    Ok(folder.join(FILE_NAME))
}

fn link_helper(folder: &Path) -> io::Result<()> {
    let (link, helper) = (folder.join("backedge"), std::env::current_exe()?);
    if link.read_link().is_ok_and(|target| target == helper) {
        return Ok(());
    }
    let fresh = tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(&helper, path))?;
    Ok(fresh.persist(link)?)
}
