//! Telling the input and the outputs of an `opt` command from its other flags. It has no `-###` to do that for us.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use backedge_toolchain::clang::Job;
use backedge_toolchain::response_files;

/// Flags with a value, which may be the next word, that write a file or choose what is reported.
const OUTPUTS: [&str; 22] = [
    "o",
    "debugify-export",
    "filter-passes",
    "filter-print-funcs",
    "info-output-file",
    "ir-dump-directory",
    "opt-bisect-print-ir-path",
    "pass-remarks",
    "pass-remarks-analysis",
    "pass-remarks-filter",
    "pass-remarks-format",
    "pass-remarks-missed",
    "pass-remarks-output",
    "print-after",
    "print-after-pass-number",
    "print-before",
    "print-before-pass-number",
    "print-on-crash-path",
    "thin-link-bitcode-file",
    "time-trace-file",
    "verify-di-preserve-export",
    "dot-cfg-dir",
];

/// Flags without a next word that change the form of the output, or write a file of their own accord.
const FORMS: [&str; 13] = [
    "S",
    "f",
    "debug-pass-manager",
    "disable-output",
    "discard-value-names",
    "module-hash",
    "module-summary",
    "preserve-ll-uselistorder",
    "save-stats",
    "thinlto-bc",
    "thinlto-split-lto-unit",
    "time-passes",
    "time-trace",
];

/// Flags that change how the input is read.
const READING: [&str; 4] = ["data-layout", "mtriple", "opaque-pointers", "disable-verify"];
const PIPELINE: [&str; 2] = ["p", "passes"];
/// Flags whose value is a file that is read, and must not be taken for the input.
const OTHER_INPUTS: [&str; 4] = ["load", "load-pass-plugin", "profile-file", "profile-remapping-file"];

fn name(word: &OsStr) -> Option<&str> {
    let flag = word.as_encoded_bytes().strip_prefix(b"-").filter(|rest| !rest.is_empty())?;
    Some(str::from_utf8(flag.split(|&byte| byte == b'=').next()?).ok()?.trim_start_matches('-'))
}

/// Whether one of LLVM's flags would write a file, or get in the way of the audit's own dumps.
pub fn reports(word: &OsStr) -> bool {
    name(word).is_some_and(|name| OUTPUTS.contains(&name) || FORMS.contains(&name) || name.starts_with("print-"))
}

/// The command without its input and outputs, and the input.
pub fn separate(job: Job, directory: &Path) -> io::Result<(Job, PathBuf)> {
    let mut words = response_files::expand(&job.arguments, directory)?.into_iter();
    let (mut arguments, mut loose) = (Vec::<OsString>::new(), Vec::new());
    while let Some(mut word) = words.next() {
        let takes_value = |name| [&OUTPUTS[..], &READING[..2], &PIPELINE, &OTHER_INPUTS].concat().contains(&name);
        if name(&word).is_some_and(takes_value) && !word.as_encoded_bytes().contains(&b'=') {
            word.extend(["=".into(), words.next().unwrap_or_default()]);
        }
        if name(&word).is_none() {
            loose.push(arguments.len());
        }
        if !reports(&word) && word != "--" {
            arguments.push(word);
        }
    }
    // Any other loose word is the value of a flag that we do not know.
    let is_file = |&index: &usize| arguments[index] == "-" || directory.join(&arguments[index]).exists();
    let is_no_value =
        |&index: &usize| !arguments[index].as_encoded_bytes().iter().all(|byte| byte.is_ascii_alphanumeric());
    let input = loose.iter().copied().rfind(is_file).or(loose.iter().copied().rfind(is_no_value));
    let input = input.map_or("-".into(), |index| arguments.remove(index).into());
    Ok((Job { program: job.program, arguments }, input))
}

/// With only the flags that change how the input is read.
pub fn for_reading(job: &Job) -> Job {
    job.filtered(|flag| name(&flag[0]).is_some_and(|name| READING.contains(&name)))
}

/// The passes that a command asks for.
pub fn pipeline(job: &Job) -> Option<String> {
    job.arguments.iter().rev().find_map(|word| match name(word)? {
        "p" | "passes" => Some(word.to_str()?.split_once('=')?.1.into()),
        level if level.len() == 2 && level.starts_with('O') => Some(format!("default<{level}>")),
        _ => None,
    })
}

/// Without the flags that choose the passes.
pub fn without_pipeline(job: &Job) -> Job {
    let is_level = |name: &str| name.len() == 2 && name.starts_with('O');
    job.filtered(|flag| !name(&flag[0]).is_some_and(|name| PIPELINE.contains(&name) || is_level(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_go_and_values_stay_with_their_flags() {
        let words = "-o Cargo.toml -p gvn -unroll-count 4 in.ll --pass-remarks-output=r.yaml -S -print-after-all";
        let job = Job { program: "opt".into(), arguments: words.split(' ').map(Into::into).collect() };
        let (job, input) = separate(job, Path::new("")).unwrap();
        assert_eq!(job.arguments, ["-p=gvn", "-unroll-count", "4"]);
        assert_eq!(input, Path::new("in.ll"));
    }
}
