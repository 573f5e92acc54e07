//! What the launcher tells the helper. It goes through the environment, so that none of it can reach the output.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use backedge_toolchain::response_files;
use serde::{Deserialize, Serialize};

const SETTINGS: &str = "BACKEDGE_SETTINGS";
const COMMAND: &str = "BACKEDGE_COMMAND";
/// ASCII's unit separator.
const BETWEEN_WORDS: u8 = 0x1f;
/// Linux takes no longer variable.
const MAX_COMMAND_BYTES: usize = 120_000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Options {
    /// Makes our warnings errors.
    pub strict: bool,
    pub report_hints: bool,
    /// Whether nests without pragmas are transformed, if the level is not to decide.
    pub auto: Option<bool>,
    pub explain: bool,
}

/// How far a second run goes, which only finds out what the first one needs for its messages.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Errand {
    Positions,
    Reasons,
}

/// Without the launcher, all is as by default.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub options: Options,
    /// What the launcher has put on the command line.
    pub added_flags: Vec<String>,
    /// Whether this command also links, with the plug-in.
    pub serves_link: bool,
    /// Where standard input can be read again.
    pub stdin: Option<PathBuf>,
    pub errand: Option<Errand>,
    /// The compiler and the user's arguments.
    #[serde(skip)]
    pub command: Vec<OsString>,
    /// The arguments as far as we can read them, with those of response files.
    #[serde(skip)]
    pub flags: Vec<String>,
}

impl Invocation {
    pub fn inherited() -> Self {
        let settings = env::var(SETTINGS).ok().and_then(|text| serde_json::from_str(&text).ok());
        let joined = env::var_os(COMMAND).unwrap_or_default();
        let words = joined.as_bytes().split(|&byte| byte == BETWEEN_WORDS).filter(|_| !joined.is_empty());
        let command: Vec<OsString> = words.map(|word| OsStr::from_bytes(word).into()).collect();
        let arguments = command.get(1..).unwrap_or_default();
        let flags = response_files::expand(arguments, Path::new("")).unwrap_or_else(|_| arguments.to_vec());
        let flags = flags.iter().map(|flag| flag.to_string_lossy().into_owned()).collect();
        Self { command, flags, ..settings.unwrap_or_default() }
    }

    pub fn hand_to(&self, compiler: &mut Command) {
        let joined = self.command.join(OsStr::from_bytes(&[BETWEEN_WORDS]));
        compiler.env(SETTINGS, serde_json::to_string(self).expect("the paths are ASCII"));
        compiler.env(COMMAND, if joined.len() <= MAX_COMMAND_BYTES { joined } else { OsString::new() });
    }

    /// The last flag that starts with one of these.
    pub fn last_flag(&self, prefixes: &[&str]) -> Option<&str> {
        self.flags.iter().map(String::as_str).rfind(|flag| prefixes.iter().any(|prefix| flag.starts_with(prefix)))
    }

    /// Whether the flags are sure to hide a warning of `-Wpass-failed`. Clang has the last word on the others.
    pub fn is_silenced(&self) -> bool {
        let last = self.last_flag(&["-Wno-pass-failed", "-Wno-everything", "-Wpass-failed", "-Werror=pass-failed"]);
        self.flags.iter().any(|flag| flag == "-w") || last.is_some_and(|flag| flag.starts_with("-Wno-"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_silence_a_warning_as_they_do_for_clang() {
        for (flags, expected) in [
            ("-Wall -Werror", false),
            ("-Werror -Wno-pass-failed", true),
            ("-Wno-pass-failed -Werror=pass-failed", false),
            ("-w -Werror=pass-failed", true),
        ] {
            let invocation = Invocation { flags: flags.split(' ').map(Into::into).collect(), ..Invocation::default() };
            assert_eq!(invocation.is_silenced(), expected, "{flags}");
        }
    }
}
