//! One command of the driver's plan, and the variations of a `clang -cc1` command that run a part of it.

use std::ffi::{OsStr, OsString};
use std::process::Command;

/// What makes `clang -cc1` optimize and generate something.
const ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// Flags whose next word is their value, and could be mistaken for a flag or must go when they do.
const TAKES_VALUE: [&str; 31] = [
    "-fcuda-include-gpubinary",
    "-mfloat-abi",
    "-mrelocation-model",
    "-target-abi",
    "-target-cpu",
    "-tune-cpu",
    "-D",
    "-MJ",
    "-MT",
    "-U",
    "-dependency-dot",
    "-dependency-file",
    "-diagnostic-log-file",
    "-dumpdir",
    "-dwarf-debug-flags",
    "-header-include-file",
    "-main-file-name",
    "-mllvm",
    "-module-dependency-dir",
    "-o",
    "-opt-record-file",
    "-opt-record-format",
    "-opt-record-passes",
    "-record-command-line",
    "-serialize-diagnostic-file",
    "-split-dwarf-file",
    "-split-dwarf-output",
    "-stack-usage-file",
    "-target-feature",
    "-triple",
    "-x",
];

/// Flags that make the front end write a file besides the output.
const FRONT_END_FILES: [&str; 8] = [
    "-MT",
    "-dependency-dot",
    "-dependency-file",
    "-diagnostic-log-file",
    "-fmodule-output=",
    "-header-include-file",
    "-module-dependency-dir",
    "-serialize-diagnostic-file",
];

/// Flags that make the optimizer or the code generator write a file besides the output.
const BACK_END_FILES: [&str; 7] = [
    "-coverage-notes-file",
    "-fthin-link-bitcode=",
    "-ftime-trace",
    "-opt-record-",
    "-split-dwarf-output",
    "-stack-usage-file",
    "-stats-file=",
];

#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

impl Job {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// Each flag, with its value if that is a word of its own and the flag is one that we look at.
    pub fn flags(&self) -> impl Iterator<Item = &[OsString]> {
        let mut rest = self.arguments.as_slice();
        std::iter::from_fn(move || {
            let takes_value = TAKES_VALUE.iter().any(|name| rest.first().is_some_and(|word| word == name));
            rest.split_off(..if takes_value && rest.len() > 1 { 2 } else { 1 })
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags().any(|flag| flag[0] == name)
    }

    /// What follows `prefix` in the last flag that starts with it.
    pub fn after(&self, prefix: &str) -> Option<&str> {
        self.flags().filter_map(|flag| flag[0].to_str()?.strip_prefix(prefix)).last()
    }

    /// The word after the last flag of this name.
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        Some(self.flags().filter(|flag| flag[0] == name).last()?.get(1)?)
    }

    /// Whether this is `clang -cc1` turning source code or IR into IR, assembly or an object.
    pub fn generates_code(&self) -> bool {
        self.has("-cc1") && ACTIONS.iter().any(|action| self.has(action)) && self.input().is_some()
    }

    /// Whether `clang -cc1` unrolls loops unasked. If it optimizes and does not, it forbids that on every loop.
    pub fn unrolls(&self) -> bool {
        match self.flags().filter(|flag| flag[0] == "-funroll-loops" || flag[0] == "-fno-unroll-loops").last() {
            Some(last_word) => last_word[0] == "-funroll-loops",
            None => !matches!(self.after("-O"), Some("" | "0" | "1" | "g")),
        }
    }

    /// The file that `clang -cc1` reads, which the driver puts after its language.
    pub fn input(&self) -> Option<&OsStr> {
        Some(&self.flags().skip_while(|flag| flag[0] != "-x").nth(1)?[0])
    }

    /// Without the flags that start with any of these.
    pub fn without(&self, prefixes: &[&str]) -> Self {
        let is_unwanted = |flag: &OsStr| prefixes.iter().any(|it| flag.as_encoded_bytes().starts_with(it.as_bytes()));
        self.filtered(|flag| !is_unwanted(&flag[0]))
    }

    pub fn filtered(&self, mut keep: impl FnMut(&[OsString]) -> bool) -> Self {
        let arguments = self.flags().filter(|flag| keep(flag)).flatten().cloned().collect();
        Self { program: self.program.clone(), arguments }
    }

    pub fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(words.into_iter().map(Into::into));
        self
    }

    /// Prints its result on standard output, and writes none of the files that the back end would.
    pub fn printing(&self) -> Self {
        self.without(&BACK_END_FILES).filtered(|flag| flag[0] != "-o").with(["-o", "-"])
    }

    /// Like [`printing`](Self::printing), with IR for a result.
    pub fn printing_ir(&self) -> Self {
        self.printing().filtered(|flag| ACTIONS.iter().all(|action| flag[0] != *action)).with(["-emit-llvm"])
    }

    /// Like [`printing`](Self::printing), with the preprocessed source for a result.
    pub fn preprocessing(&self) -> Self {
        self.printing_ir().filtered(|flag| flag[0] != "-emit-llvm").with(["-E"])
    }

    /// Writes none of the files that the front end would, such as the list of headers.
    pub fn without_front_end_files(&self) -> Self {
        self.without(&FRONT_END_FILES)
    }

    /// Runs only the front end and prints its IR, with source positions even where no debug info is wanted.
    pub fn front_end(&self) -> Self {
        // Any request for remarks turns positions on, and no pass has this name.
        self.printing_ir().without(&["-Rpass"]).with(["-disable-llvm-passes", "-Rpass=^$"])
    }

    /// Reads IR from `path` in place of the source file.
    pub fn on_ir(&self, path: impl Into<OsString>) -> Self {
        let mut follows_language = false;
        let others = self.without_front_end_files().filtered(|flag| {
            let is_input = std::mem::replace(&mut follows_language, flag[0] == "-x");
            !is_input && !follows_language
        });
        others.with(["-x".into(), "ir".into(), path.into()])
    }
}
