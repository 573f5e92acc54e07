//! A first look at a command, without running anything. It only chooses the cheapest way to the answer: what a command
//! means is for the driver to say.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use backedge_toolchain::response_files;

const SOURCE_EXTENSIONS: &str =
    "c i C cc CC cp cpp CPP c++ C++ cxx CXX ii cppm ccm cxxm c++m iim pcm m M mi mm mii cl clcpp cu hip";

/// With one of these the driver generates no code.
const NO_CODE: [&str; 14] = [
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It has nothing for us.
    Through,
    /// It probably has no request.
    Probe,
    /// It probably has one, or it cannot be probed.
    Stages,
}

pub struct Triage {
    pub route: Route,
    pub reads_stdin: bool,
    pub is_verbose: bool,
    /// Whether the command line goes into the output, so that we must add nothing to it.
    pub records_flags: bool,
    /// The file of `-MJ`, which the driver itself writes.
    pub database: Option<PathBuf>,
    /// If not, clang forbids the unrolling of every loop, and that is no pragma.
    pub unrolls: bool,
}

impl Triage {
    pub fn of(compiler: &OsStr, arguments: &[OsString]) -> Self {
        let expanded = response_files::expand(arguments, Path::new(""));
        let words = expanded.as_deref().unwrap_or(arguments);
        let (flags, inputs) = flags_and_inputs(words);
        let any = |accepts: fn(&str) -> bool| flags.iter().any(|flag| accepts(flag));
        let level = flags.iter().rev().find_map(|flag| {
            let long = || Some(flag.strip_prefix("--optimize")?.trim_start_matches('='));
            flag.strip_prefix("-O").filter(|it| !it.starts_with("bjC")).or_else(long)
        });
        // A file of flags may set a level.
        let level = level.or(any(|flag| flag.starts_with("--config")).then_some("2"));
        let names_language = any(|flag| flag.starts_with("-x") && !flag.starts_with("-xassembler"));
        let is_stdin = |input: &Path| ["-", "/dev/stdin", "/dev/fd/0"].iter().any(|name| input == Path::new(name));
        let is_source =
            |input: &&Path| input.extension().is_some_and(|it| SOURCE_EXTENSIONS.split(' ').any(|x| it == x));
        let sources: Vec<&Path> = inputs.into_iter().filter(|input| names_language || is_source(input)).collect();
        // A pipe can be read only once.
        let is_pipe =
            |input: &&Path| !is_stdin(input) && input.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());

        let records_flags = any(|flag| flag.ends_with("record-command-line") || flag.ends_with("record-gcc-switches"))
            || any(|flag| flag.starts_with("-MJ") || flag.starts_with("-fembed-bitcode") || flag == "-gcodeview");
        let prints_ir = words.iter().any(|word| memchr::memmem::find(word.as_bytes(), b"-print-").is_some());
        let is_verbose = flags.contains(&"-v");
        let route = if expanded.is_err() && is_clang(compiler) {
            Route::Stages
        } else if level.is_none_or(|level| level == "0")
            || any(|flag| NO_CODE.contains(&flag) || flag.starts_with("-print-") || flag.starts_with("--print-"))
            || sources.is_empty()
            || sources.iter().any(is_pipe)
            || !is_clang(compiler)
        {
            Route::Through
        } else if records_flags
            || prints_ir
            || sources.iter().any(|source| !is_stdin(source) && std::fs::read(source).is_ok_and(|it| has_pragma(&it)))
        {
            Route::Stages
        } else {
            Route::Probe
        };
        let unrolls = match flags.iter().rfind(|flag| ["-funroll-loops", "-fno-unroll-loops"].contains(flag)) {
            Some(&flag) => flag == "-funroll-loops",
            None => !matches!(level, Some("" | "1" | "g")),
        };
        let database =
            words.iter().enumerate().find_map(|(index, word)| match word.as_bytes().strip_prefix(b"-MJ")? {
                [] => words.get(index + 1).map(PathBuf::from),
                joined => Some(OsStr::from_bytes(joined).into()),
            });
        let reads_stdin = sources.iter().any(|source| is_stdin(source));
        Self { route, reads_stdin, is_verbose, records_flags, database, unrolls }
    }
}

/// By its own name or, as `cc` is often a link, by that of the file that it leads to.
fn is_clang(compiler: &OsStr) -> bool {
    let is_named_so = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains("clang") && !name.contains("clang-cl")
    };
    is_named_so(Path::new(compiler))
        || which::which(compiler).is_ok_and(|path| path.canonicalize().is_ok_and(|path| is_named_so(&path)))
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

/// Whether the text has a loop pragma that no `#if` and no comment can take away.
fn has_pragma(source: &[u8]) -> bool {
    if memchr::memmem::find(source, b"unroll").or(memchr::memmem::find(source, b"clang loop")).is_none() {
        return false;
    }
    let pragma = Regex::new(r"^pragma\s+(GCC\s+)?((no)?unroll|clang\s+loop)").expect("the pattern is valid");
    let (mut open_conditions, mut in_comment) = (0_usize, false);
    source.split(|&byte| byte == b'\n').any(|line| {
        let directive = line.trim_ascii_start().strip_prefix(b"#").filter(|_| !in_comment).unwrap_or_default();
        let (opens, closes) = (memchr::memmem::rfind(line, b"/*"), memchr::memmem::rfind(line, b"*/"));
        in_comment = if opens == closes { in_comment } else { opens > closes };
        match directive.trim_ascii_start() {
            [b'i', b'f', ..] => open_conditions += 1,
            [b'e', b'n', b'd', b'i', b'f', ..] => open_conditions = open_conditions.saturating_sub(1),
            [] => {}
            other => return open_conditions == 0 && pragma.is_match(&String::from_utf8_lossy(other)),
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triage(line: &str) -> Triage {
        let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
        Triage::of(&words[0], &words[1..])
    }

    #[test]
    fn commands_that_optimize_no_source_go_through() {
        for line in [
            "clang -c a.c",
            "clang -O2 -O0 -c a.c",
            "clang -ObjC -c a.c",
            "clang -O2 -E a.c",
            "clang -O2 a.o b.o -o a.c",
            "clang -O2 -c a.S",
            "clang -O2 -x assembler-with-cpp -c a.txt",
            "clang -Xlinker -O1 a.c",
            "clang -O2 --version a.c",
            "no-such-gcc -O2 -c a.c",
        ] {
            assert_eq!(triage(line).route, Route::Through, "{line}");
        }
        for line in ["clang++-22 -Os -c a.cpp", "clang -O -x c -", "clang -O2 -Xlinker -E a.c", "clang -O3 -- a.c"] {
            assert_eq!(triage(line).route, Route::Probe, "{line}");
        }
        assert_eq!(triage("clang -O2 -frecord-command-line -c a.c").route, Route::Stages);
    }

    #[test]
    fn knows_when_clang_forbids_unrolling() {
        assert!(triage("clang -Os a.c").unrolls && triage("clang -funroll-loops -O1 a.c").unrolls);
        assert!(!triage("clang -O1 a.c").unrolls && !triage("clang -O3 -fno-unroll-loops a.c").unrolls);
    }

    #[test]
    fn counts_only_pragmas_that_are_sure_to_be_seen() {
        assert!(has_pragma(b"#if A\r\n#endif\r\n/* \xff */\r\n  #  pragma GCC unroll 4\r\n"));
        assert!(!has_pragma(b"#ifdef __CUDACC__\n#pragma unroll\n#endif\n"));
        assert!(!has_pragma(b"/*\n#pragma unroll\n*/\n// #pragma clang loop vectorize(enable)\n"));
    }
}
