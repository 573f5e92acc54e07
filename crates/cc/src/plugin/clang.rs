//! Finding the real clang that a name stands for, or that goes with another tool.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex_lite::Regex;

pub struct Clang {
    /// The program itself, and no link or script.
    pub path: PathBuf,
}

fn is_named_clang(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains("clang") && !name.contains("clang-cl")
}

fn resolve(program: &OsStr) -> io::Result<PathBuf> {
    let missing = |error| io::Error::new(io::ErrorKind::NotFound, format!("{}: {error}", program.display()));
    which::which(program).map_err(missing)?.canonicalize()
}

/// By its own name or, as `cc` is often a link, by that of the file that it leads to.
pub fn is_clang(compiler: &OsStr) -> bool {
    let name = Path::new(compiler);
    !name.to_string_lossy().contains("clang-cl")
        && (is_named_clang(name) || resolve(compiler).is_ok_and(|path| is_named_clang(&path)))
}

fn answer(program: &OsStr, flags: &[&str]) -> io::Result<Vec<u8>> {
    Ok(Command::new(program).args(flags).stdin(Stdio::null()).output()?.stdout.trim_ascii().to_vec())
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

impl Clang {
    pub fn behind(compiler: &OsStr) -> io::Result<Self> {
        let path = resolve(compiler)?;
        if is_named_clang(&path) && !is_script(&path) {
            return Ok(Self { path });
        }
        // A wrapper such as ccache passes the question on. The answer is PREFIX/lib/clang/VERSION.
        let resources = PathBuf::from(OsString::from_vec(answer(compiler, &["-print-resource-dir"])?));
        let path = resources.ancestors().nth(3).and_then(|prefix| prefix.join("bin/clang").canonicalize().ok());
        let unknown = || io::Error::other(format!("cannot tell which clang {} runs", compiler.display()));
        path.map(|path| Self { path }).ok_or_else(unknown)
    }

    /// For opt, lld, flang or rustc.
    pub fn with_llvm_of(tool: &OsStr) -> io::Result<Self> {
        let path = resolve(tool)?;
        let flags: &[&str] = match path.file_name().unwrap_or_default().to_string_lossy() {
            name if name.starts_with("rust") => &["-vV"],
            name if name.contains("lld") => &["-flavor", "gnu", "--version"],
            _ => &["--version"],
        };
        let unknown = || io::Error::other(format!("{} does not say that it is built on LLVM", tool.display()));
        let wanted = major_version(&answer(tool, flags)?).ok_or_else(unknown)?;
        let names = [path.with_file_name("clang").into(), OsString::from(format!("clang-{wanted}")), "clang".into()];
        let found = names.iter().filter_map(|name| Self::behind(name).ok()).find(|it| it.version() == Some(wanted));
        found.ok_or_else(|| {
            io::Error::other(format!("the plug-in for {} needs clang-{wanted} and llvm-{wanted}-dev", tool.display()))
        })
    }

    pub fn version(&self) -> Option<u32> {
        major_version(&answer(self.path.as_os_str(), &["--version"]).ok()?)
    }

    /// Whether the program is installed with this clang, and so has its LLVM.
    pub fn is_beside(&self, program: &OsStr) -> bool {
        resolve(program).is_ok_and(|path| path.parent() == self.path.parent())
    }

    pub fn headers(&self) -> PathBuf {
        self.path.ancestors().nth(2).unwrap_or(Path::new("/")).join("include")
    }
}

fn major_version(banner: &[u8]) -> Option<u32> {
    let pattern = Regex::new(r"(?:(?:LLVM|clang|flang(?:-new)?) version:?|LLD) (\d+)").expect("the pattern is valid");
    pattern.captures(&String::from_utf8_lossy(banner))?[1].parse().ok()
}
