//! The launcher: it adds the plug-in to clang's command, and then becomes clang.

mod spool;
mod triage;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;

use backedge_toolchain::clang::Plan;
use spool::Spools;
use triage::{Optimizes, Triage};

use crate::invocation::{Invocation, Options};
use crate::plugin::{Clang, FILE_NAME, Plugin, is_clang};

/// Replaces this process with the compiler where it can. If not, returns the exit status.
pub fn launch(options: Options, compiler: &OsStr, arguments: &[OsString]) -> io::Result<u8> {
    let mut command = Command::new(compiler);
    if !is_clang(compiler) {
        return Err(command.args(arguments).exec());
    }
    let mut spools = Spools::default();
    let arguments: Vec<OsString> = arguments.iter().map(|it| spools.settle(it)).collect::<io::Result<_>>()?;
    let triage = Triage::of(&arguments, std::env::var_os("CCC_OVERRIDE_OPTIONS").is_some());
    let (plugin, serves_link) = match prepare(options, compiler, &arguments, &triage) {
        Ok(Some(prepared)) => prepared,
        Err(error) if error.kind() != io::ErrorKind::NotFound && is_sure_to_optimize(&triage) => {
            let severity = if options.strict { "error" } else { "warning" };
            writeln!(io::stderr(), "backedge: {severity}: loop pragmas are left to plain clang: {error}")?;
            return if options.strict { Ok(1) } else { Err(command.args(arguments).exec()) };
        }
        _ => return Err(command.args(arguments).exec()),
    };

    // They stand in front, where the user's flags overrule them and a `--` cannot make file names of them.
    let added = added_flags(options, serves_link);
    command.arg("--start-no-unused-arguments").args(&added).arg("--end-no-unused-arguments").args(&arguments);
    let stdin = triage.reads_stdin.then(|| spools.keep(&mut io::stdin())).transpose()?;
    if let Some(copy) = &stdin {
        command.stdin(File::open(copy)?);
    }
    let (added_flags, words) = (added.clone(), [vec![compiler.to_owned()], arguments].concat());
    Invocation { options, added_flags, serves_link, stdin, command: words, ..Invocation::default() }
        .hand_to(&mut command);
    plugin.offer_to(&mut command)?;
    let Some(database) = &triage.database else { return Err(command.exec()) };
    let status = command.status()?;
    scrub_database(database, &added)?;
    // A shell reports a death by a signal in the same way.
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn is_sure_to_optimize(triage: &Triage) -> bool {
    triage.compiling.max(triage.linking) == Optimizes::Likely
}

/// The plug-in, and whether the linker is to load it too. Nothing if no part of the command needs it.
fn prepare(
    options: Options,
    compiler: &OsStr,
    arguments: &[OsString],
    triage: &Triage,
) -> io::Result<Option<(Plugin, bool)>> {
    if triage.compiling.max(triage.linking) == Optimizes::No {
        return Ok(None);
    }
    let clang = Clang::behind(compiler)?;
    // If the driver rejects the command, it will say so itself.
    let plan = (triage.linking != Optimizes::No).then(|| Plan::of(Command::new(compiler).args(arguments)).ok());
    let link = plan.flatten().and_then(|mut plan| plan.jobs.pop()).filter(|job| !job.has("-cc1"));
    let is_lld =
        |program: &OsStr| Path::new(program).file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"ld.lld"));
    let serves_link = link.as_ref().is_some_and(|job| is_lld(&job.program) && clang.is_beside(&job.program));
    if options.strict && !serves_link && link.is_some_and(|job| job.has("-plugin-opt=thinlto")) {
        let advice = "that needs -fuse-ld=lld, with the lld of this clang";
        writeln!(
            io::stderr(),
            "backedge: note: loop pragmas that ThinLTO leaves to the link are not checked: {advice}"
        )?;
    }
    let is_needed = serves_link || triage.compiling != Optimizes::No;
    is_needed.then(|| Ok((Plugin::of(&clang)?, serves_link))).transpose()
}

fn added_flags(options: Options, serves_link: bool) -> Vec<String> {
    let mut flags = vec![format!("-fpass-plugin={FILE_NAME}")];
    flags.extend(serves_link.then(|| format!("-Wl,--load-pass-plugin={FILE_NAME}")));
    flags.extend(options.strict.then(|| "-Werror=pass-failed".into()));
    flags
}

/// Tools that read the entry run its command without us.
fn scrub_database(path: &Path, added: &[String]) -> io::Result<()> {
    let Some(entries) = path.is_file().then(|| fs::read_to_string(path).ok()).flatten() else { return Ok(()) };
    let without = |entries: String, flag| entries.replace(&format!(", \"{flag}\""), "");
    fs::write(path, added.iter().fold(entries, without))
}
