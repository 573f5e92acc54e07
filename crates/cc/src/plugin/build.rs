//! Compiling the shim against the headers of the LLVM that will load it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use super::{Clang, FILE_NAME, HELPER};
use crate::invocation::Invocation;

const OLDEST_LLVM: u32 = 19;

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../plugin/", $name)))),*] };
}
const SOURCES: [(&str, &str); 7] =
    embedded!["plugin.cpp", "body.h", "channel.h", "diagnostics.h", "nodes.h", "outline.h", "queries.h"];

const FLAGS: &str =
    "--driver-mode=g++ -std=c++17 -O1 -w -DNDEBUG -fno-rtti -fno-exceptions -fPIC -shared -s plugin.cpp";

/// Names this very shim, and so what the helper may say to it.
pub fn protocol() -> String {
    digest((SOURCES, FLAGS))
}

pub fn digest(contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// What can be told without building anything, and may be mended at any moment.
pub fn check_requirements(clang: &Clang) -> io::Result<()> {
    let version = clang.version().unwrap_or(0);
    if version < OLDEST_LLVM {
        return Err(io::Error::other(format!("backedge needs clang {OLDEST_LLVM} or later")));
    }
    if !clang.headers().join("llvm/Passes/PassBuilder.h").is_file() {
        let folder = clang.headers();
        let advice = format!("install llvm-{version}-dev, or your system's package of them");
        return Err(io::Error::other(format!("LLVM's headers are not in {}: {advice}", folder.display())));
    }
    Ok(())
}

/// Leaves a plug-in in the folder, once clang has loaded it. The error is `Interrupted` if trying again may help.
pub fn build(clang: &Clang, folder: &Path) -> io::Result<PathBuf> {
    SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let command = || {
        let mut command = Command::new(&clang.path);
        command.current_dir(folder).env("TMPDIR", folder).env_remove("CCC_OVERRIDE_OPTIONS").stdin(Stdio::null());
        command
    };
    let mut compile = command();
    compile.args(FLAGS.split(' ')).arg(format!("-DBACKEDGE_PROTOCOL=\"{}\"", protocol()));
    compile.arg("-I").arg(clang.headers()).args(["-o", FILE_NAME]);
    succeed(&mut compile, "the plug-in does not compile (it needs LLVM's and the C++ library's headers)")?;

    let (mut trial, built) = (command(), folder.join(FILE_NAME));
    trial.args(["-O1", "-Werror=pass-failed", "-S", "-xc", "-", "-o", "-"]).arg(format!("-fpass-plugin=./{FILE_NAME}"));
    Invocation::default().hand_to(trial.env(HELPER, std::env::current_exe()?));
    succeed(&mut trial, "this clang cannot load plug-ins, as your distribution's package of clang can")?;
    Ok(built)
}

fn succeed(command: &mut Command, failure: &str) -> io::Result<()> {
    let output = command.output()?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    let complaint = complaints.lines().find(|line| line.contains("error")).unwrap_or_default();
    match output.status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(io::Error::other(format!("{failure}: {complaint}"))),
        None => Err(io::Error::new(io::ErrorKind::Interrupted, format!("{failure}: {}", output.status))),
    }
}
