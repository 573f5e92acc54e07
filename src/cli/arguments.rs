//! The subcommands, and the flags of `opt`, which may be written with one dash or two.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, CommandFactory, Parser, Subcommand, value_parser};
use clap_complete::Shell;
use regex_lite::Regex;

use super::Failure;

/// A fast loop optimizer for LLVM IR that keeps every loop hint and no false fact.
#[derive(Parser)]
#[command(name = "backedge", version, propagate_version = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Optimize LLVM IR, with opt's pass names and flags (one dash or two)
    Opt(Box<OptArguments>),
    /// Interpret LLVM IR from `main`, and stop at undefined behaviour
    Run(super::run::RunArguments),
    /// Run clang so that each loop pragma is obeyed, or gets a warning that says why not
    Cc(super::cc::CcArguments),
    /// Print the path of the pass plug-in that does the same inside clang, opt, lld, flang or rustc
    Plugin {
        /// The program that is to load it
        compiler: OsString,
    },
    /// What the plug-in starts, and talks to
    #[command(name = "serve-plugin", hide = true)]
    ServePlugin { protocol: String },
    /// Run a clang or opt command, and name the passes that mishandle loop hints
    Audit(super::audit::AuditArguments),
    /// Say whether one module refines another, by running both
    Check(super::check::CheckArguments),
    /// Print the script that completes these commands in a shell
    Completions { shell: Shell },
}

const ANALYSIS_CHECKS: [&str; 9] = [
    "verify-analysis-invalidation",
    "verify-assumption-cache",
    "verify-cfg-preserved",
    "verify-loop-info",
    "verify-loop-lcssa",
    "verify-memoryssa",
    "verify-region-info",
    "verify-scev",
    "verify-scev-strict",
];

#[derive(Args)]
#[command(args_override_self = true)]
pub struct OptArguments {
    /// Text or bitcode; `-` is standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// Write text and not bitcode
    #[arg(short = 'S')]
    pub text: bool,
    /// Write bitcode even to a terminal
    #[arg(short)]
    pub force: bool,
    /// The passes to run, such as 'sroa,loop-mssa(loop-rotate,licm)'
    #[arg(short, long, value_name = "PIPELINE")]
    pub passes: Option<String>,
    /// Run backedge's own pipeline for this level, which is not LLVM's
    #[arg(short = 'O', value_parser = ["0", "1", "2", "3", "s", "z"], conflicts_with = "passes")]
    pub level: Option<String>,
    /// How many threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write no output
    #[arg(long)]
    pub disable_output: bool,
    /// List the passes, and exit
    #[arg(long)]
    pub print_passes: bool,

    /// Print the pipeline with its levels spelled out, and exit
    #[arg(long)]
    pub print_pipeline_passes: bool,

    /// Use this target triple in place of the module's
    #[arg(long, value_name = "TRIPLE", help_heading = "Target")]
    pub mtriple: Option<String>,
    /// Give this processor to each function that names none
    #[arg(long, value_name = "CPU", help_heading = "Target")]
    pub mcpu: Option<String>,
    /// Add these features, such as '+avx2,-fma', to each function
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Target")]
    pub mattr: Vec<String>,

    /// Unroll loops that have no pragma by this count
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), help_heading = "Loops")]
    pub unroll_count: Option<u32>,
    /// Also jam nests that have no pragma, where that shares a load
    #[arg(long, visible_alias = "enable-unroll-and-jam", help_heading = "Loops")]
    pub allow_unroll_and_jam: bool,
    /// Jam nests that have no pragma by this count
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), help_heading = "Loops")]
    pub unroll_and_jam_count: Option<u32>,
    /// Say what `loop-nest` makes of each nest, or what stands in the way
    #[arg(long, help_heading = "Loops")]
    pub explain: bool,
    /// Say what became of each loop hint in the input
    #[arg(long, help_heading = "Loops")]
    pub report_hints: bool,

    /// Verify each function after each pass
    #[arg(long, help_heading = "Checks")]
    pub verify_each: bool,
    /// The same. Analyses are computed afresh, so only the IR is left to verify
    #[arg(long, visible_aliases = ANALYSIS_CHECKS, value_name = "BOOL", num_args = 0..=1, require_equals = true,
        default_missing_value = "true", value_parser = BoolishValueParser::new(), help_heading = "Checks")]
    pub verify_dom_info: Option<bool>,
    /// Accepted for opt's sake. The input is verified as it is read, at no cost worth saving
    #[arg(long, help_heading = "Checks")]
    pub disable_verify: bool,
    /// Accepted for opt's sake. There is one alias analysis, which uses addresses, types and scopes
    #[arg(long, value_name = "NAMES", help_heading = "Checks")]
    pub aa_pipeline: Option<String>,
    /// Stamp all loops before each pass, and fail if it loses, moves or repeats a stamp
    #[arg(long, help_heading = "Checks")]
    pub loopify_each: bool,
    /// Run only the first N passes on functions, and list them all; -1 runs all
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Checks")]
    pub opt_bisect_limit: Option<isize>,

    /// Print each function before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',', help_heading = "Reports")]
    pub print_before: Vec<String>,
    /// Print each function after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',', help_heading = "Reports")]
    pub print_after: Vec<String>,
    /// Print each function before every pass
    #[arg(long, help_heading = "Reports")]
    pub print_before_all: bool,
    /// Print each function after every pass
    #[arg(long, help_heading = "Reports")]
    pub print_after_all: bool,
    /// Print each function at the start, and after each pass that changes it
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "quiet",
        value_parser = ["quiet"], help_heading = "Reports")]
    pub print_changed: Option<String>,
    /// Print only these functions
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Reports")]
    pub filter_print_funcs: Vec<String>,
    /// Print the time that each pass took
    #[arg(long, help_heading = "Reports")]
    pub time_passes: bool,
    /// Print counts of what the passes did
    #[arg(long, help_heading = "Reports")]
    pub stats: bool,
    /// Print what the passes whose names match have done
    #[arg(long, value_name = "REGEX", help_heading = "Reports")]
    pub pass_remarks: Option<Regex>,
    /// Print what the passes whose names match have refused, and why
    #[arg(long, value_name = "REGEX", help_heading = "Reports")]
    pub pass_remarks_missed: Option<Regex>,
    /// Print what the passes whose names match have found out
    #[arg(long, value_name = "REGEX", help_heading = "Reports")]
    pub pass_remarks_analysis: Option<Regex>,
    /// Write all remarks to a file, in LLVM's YAML
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub pass_remarks_output: Option<PathBuf>,
}

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "backedge", &mut script);
    script
}

pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Command, Failure> {
    let mut words: Vec<OsString> = words.collect();
    if words.get(1).is_some_and(|command| command == "opt") {
        words = with_double_dashes(words);
    } else if words.get(1).is_some_and(|word| super::cc::names_compiler(word)) {
        words.insert(1, "cc".into());
    }
    // An audit's status 1 means findings, so a mistake in its flags exits with clap's 2.
    let is_audit = words.get(1).is_some_and(|command| command == "audit" || command == "check");
    match CommandLine::try_parse_from(words) {
        Ok(line) => Ok(line.command),
        Err(error) if error.use_stderr() && !is_audit => Err(Failure(error.to_string())),
        Err(help) => help.exit(),
    }
}

/// Turns `-passes=…` into `--passes=…`.
fn with_double_dashes(words: Vec<OsString>) -> Vec<OsString> {
    let definition = OptArguments::augment_args(clap::Command::new("opt"));
    let short_flags: Vec<char> = definition.get_arguments().filter_map(|it| it.get_short()).collect();
    let mut flags_ended = false;
    let double_dash = |word: OsString| {
        flags_ended |= word == "--";
        match word.as_encoded_bytes() {
            &[b'-', b'-', b'O', level] => format!("-O{}", char::from(level)).into(),
            // `-O2`, `-j4`, `-p=sroa` and `-1` keep their one dash.
            [b'-', b'O', _] | [b'-', b'j', b'0'..=b'9', ..] | [b'-', b'-' | b'0'..=b'9', ..] => word,
            &[b'-', letter, b'=', ..] if short_flags.contains(&letter.into()) => word,
            [b'-', _, _, ..] if !flags_ended => [OsString::from("-"), word].into_iter().collect(),
            _ => word,
        }
    };
    words.into_iter().map(double_dash).collect()
}
