//! `backedge cc` and `backedge plugin`.

use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use backedge_cc::{Options, launch};
use clap::Args;

use super::Failure;

#[derive(Args)]
pub struct CcArguments {
    /// Fail where a pragma is not obeyed, or where plain clang would have to compile without the plug-in
    #[arg(long)]
    strict: bool,
    /// Say what became of each loop pragma
    #[arg(long)]
    report_hints: bool,
    /// Transform loop nests that have no pragma at any level above -O0, and not only at -O3 and -Ofast
    #[arg(long, overrides_with = "no_auto")]
    auto: bool,
    /// Leave loop nests that have no pragma to LLVM
    #[arg(long)]
    no_auto: bool,
    /// Show what becomes of each loop nest, or what stands in the way
    #[arg(long)]
    explain: bool,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

/// Some tools take only one word for a launcher, so `backedge clang …` is short for `backedge cc clang …`.
pub fn names_compiler(word: &OsStr) -> bool {
    let word = word.to_string_lossy();
    !word.starts_with('-') && (word.contains("clang") || word.contains('/'))
}

pub fn run(arguments: &CcArguments) -> Result<ExitCode, Failure> {
    let CcArguments { strict, report_hints, auto, no_auto, explain, .. } = *arguments;
    let options = Options { strict, report_hints, auto: (auto || no_auto).then_some(auto), explain };
    let compiler = &arguments.command[0];
    let failure = |error| Failure::new(format!("cannot run {}: {error}", compiler.display()));
    launch(options, compiler, &arguments.command[1..]).map(ExitCode::from).map_err(failure)
}

pub fn print_plugin(compiler: &OsStr) -> Result<(), Failure> {
    let path = backedge_cc::plugin_for(compiler).map_err(Failure::new)?;
    super::output::write_whole("-".as_ref(), |out| {
        out.write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())
    })
}
