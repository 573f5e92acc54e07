//! A first look at a command, without running anything. What it means is for the driver to say, so the plug-in is left
//! out only where it is sure to have nothing to do.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use backedge_toolchain::response_files;

const SOURCE_EXTENSIONS: &str =
    "c i C cc CC cp cpp CPP c++ C++ cxx CXX ii cppm ccm cxxm c++m iim pcm m M mi mm mii cl clcpp cu hip ll bc";

/// With one of these the driver generates no code.
const NO_CODE: [&str; 15] = [
    "--driver-mode=cl",
    "-###",
    "--analyze",
    "--help",
    "--precompile",
    "--preprocess",
    "--version",
    "-E",
    "-M",
    "-MM",
    "-cc1",
    "-cc1as",
    "-dumpversion",
    "-emit-ast",
    "-fsyntax-only",
];

/// Besides `-X…`: the flags whose next word may look like a source file or a flag.
const TAKES_VALUE: [&str; 9] = ["-D", "-I", "-MF", "-MJ", "-MQ", "-MT", "-include", "-mllvm", "-o"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Optimizes {
    No,
    /// Only by default, as for a GPU, or by a file of flags that the command does not name.
    Perhaps,
    Likely,
}

pub struct Triage {
    pub compiling: Optimizes,
    /// With link-time optimization.
    pub linking: Optimizes,
    pub reads_stdin: bool,
    /// The file of `-MJ`, in which the driver records its arguments.
    pub database: Option<PathBuf>,
}

impl Triage {
    /// `is_overridden` says that the environment edits the arguments.
    pub fn of(arguments: &[OsString], is_overridden: bool) -> Self {
        let expanded = response_files::expand(arguments, Path::new(""));
        let words = expanded.as_deref().unwrap_or(arguments);
        let (flags, inputs) = flags_and_inputs(words);
        let any = |accepts: fn(&str) -> bool| flags.iter().any(|flag| accepts(flag));
        let is_opaque = is_overridden || expanded.is_err();
        let level = flags.iter().rev().find_map(|flag| {
            let long = || Some(flag.strip_prefix("--optimize")?.trim_start_matches('='));
            flag.strip_prefix("-O").filter(|it| !it.starts_with("bjC")).or_else(long)
        });
        let passes_on_level = words.windows(2).any(|pair| {
            let [flag, value] = [0, 1].map(|index| pair[index].as_bytes());
            (flag == b"-Xclang" || flag.starts_with(b"-Xarch")) && value.starts_with(b"-O")
        });
        let names_language = any(|flag| flag.starts_with("-x") && !flag.starts_with("-xassembler"));
        let is_source =
            |input: &&Path| input.extension().is_some_and(|it| SOURCE_EXTENSIONS.split(' ').any(|x| it == x));
        let has_config = any(|flag| flag.starts_with("--config"));
        let has_source = has_config || inputs.iter().any(|input| names_language || is_source(input));
        let makes_code =
            !any(|flag| NO_CODE.contains(&flag) || flag.starts_with("-print-") || flag.starts_with("--print-"));

        let compiling = match level {
            _ if !makes_code => Optimizes::No,
            _ if is_opaque => Optimizes::Likely,
            _ if !has_source => Optimizes::No,
            Some("0") if !passes_on_level => Optimizes::No,
            None if !passes_on_level && !has_config => Optimizes::Perhaps,
            _ => Optimizes::Likely,
        };
        let linking = if !makes_code || any(|flag| flag == "-c" || flag == "-S") {
            Optimizes::No
        } else if any(|flag| flag.starts_with("-flto")) {
            Optimizes::Likely
        } else if is_opaque || has_config || any(|flag| flag.starts_with("-fuse-ld") || flag.starts_with("--ld-path")) {
            Optimizes::Perhaps
        } else {
            Optimizes::No
        };
        let database =
            words.iter().enumerate().find_map(|(index, word)| match word.as_bytes().strip_prefix(b"-MJ")? {
                [] => words.get(index + 1).map(PathBuf::from),
                joined => Some(OsStr::from_bytes(joined).into()),
            });
        let is_stdin = |input: &&Path| ["-", "/dev/stdin", "/dev/fd/0"].iter().any(|name| *input == Path::new(name));
        Self { compiling, linking, reads_stdin: inputs.iter().any(is_stdin), database }
    }
}

fn flags_and_inputs(words: &[OsString]) -> (Vec<&str>, Vec<&Path>) {
    let (mut flags, mut inputs, mut words) = (Vec::new(), Vec::new(), words.iter());
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--") => inputs.extend(words.by_ref().map(Path::new)),
            Some("-x") => {
                flags.extend(words.next().filter(|it| !it.as_bytes().starts_with(b"assembler")).map(|_| "-x"))
            }
            Some(flag) if flag.starts_with("-X") || TAKES_VALUE.contains(&flag) => {
                flags.push(flag);
                words.next();
            }
            Some(flag) if flag.starts_with('-') && flag != "-" => flags.push(flag),
            _ => inputs.push(Path::new(word)),
        }
    }
    (flags, inputs)
}

#[cfg(test)]
mod tests {
    use super::Optimizes::{Likely, No, Perhaps};
    use super::*;

    #[test]
    fn the_plug_in_is_left_out_only_where_nothing_can_be_optimized() {
        for (line, expected) in [
            ("-O2 -O0 -c a.c", [No, No]),
            ("-O2 -E a.c", [No, No]),
            ("-O2 a.o b.o -o a.c", [No, No]),
            ("-O2 -c a.S", [No, No]),
            ("-O2 -x assembler-with-cpp -c a.txt", [No, No]),
            ("-O2 -flto --version a.c", [No, No]),
            ("-ObjC -c a.c", [Perhaps, No]),
            ("-Xlinker -O1 a.c", [Perhaps, No]),
            ("-O0 -Xarch_device -O3 -c a.cu", [Likely, No]),
            ("--config=fast.cfg -c a.c", [Likely, No]),
            ("-O -x c -", [Likely, No]),
            ("-O2 -Xlinker -E a.c", [Likely, No]),
            ("-O3 -flto=thin -c -- a.c", [Likely, No]),
            ("-flto=thin a.o", [No, Likely]),
            ("-fuse-ld=lld a.o", [No, Perhaps]),
        ] {
            let triage = Triage::of(&line.split(' ').map(Into::into).collect::<Vec<_>>(), false);
            assert_eq!([triage.compiling, triage.linking], expected, "{line}");
        }
        assert_eq!(Triage::of(&["-O0".into(), "a.c".into()], true).compiling, Likely);
    }
}
