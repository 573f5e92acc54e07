//! Loop pragmas that clang drops before there is any IR.

use std::fs;
use std::path::{Path, PathBuf};

use backedge_toolchain::pragmas::{self, CLANG_LOOP, Dialect, Statement};
use memchr::memmem;
use rustc_hash::FxHashSet;

use crate::helper::protocol::Place;
use crate::invocation::Invocation;

/// How much of OpenMP clang reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenMp {
    Off,
    Simd,
    All,
}

impl OpenMp {
    pub fn under(has_flag: impl Fn(&str) -> bool) -> Self {
        match (has_flag("-fopenmp"), has_flag("-fopenmp-simd")) {
            (true, _) => Self::All,
            (_, true) => Self::Simd,
            _ => Self::Off,
        }
    }

    /// The flags of which the pragma needs one, if it has none.
    fn lacks(self, dialect: Dialect) -> Option<&'static str> {
        match dialect {
            Dialect::OpenMpSimd if self == Self::Off => Some("-fopenmp-simd or -fopenmp"),
            Dialect::OpenMpTransform if self != Self::All => Some("-fopenmp"),
            _ => None,
        }
    }
}

pub fn warnings(statement: &Statement, openmp: OpenMp) -> Vec<(Place, String)> {
    let written = &statement.pragmas;
    // Portable code may well say the same thing to each compiler.
    let is_read = |pragma: &&String| match Dialect::of(pragma) {
        Some(dialect @ (Dialect::OpenMpSimd | Dialect::OpenMpTransform)) => openmp.lacks(dialect).is_none(),
        dialect => dialect == Some(Dialect::Clang),
    };
    let read: Vec<&str> = written.iter().filter(is_read).flat_map(|pragma| pragmas::words(pragma)).collect();
    let is_said_to_clang = |pragma: &str| match pragmas::words(pragma).any(|word| word == "unroll") {
        true => read.iter().any(|word| word.contains("unroll")),
        false => read.iter().any(|word| word.starts_with("vectorize") || ["simd", "distribute"].contains(word)),
    };
    let advice = |pragma: &String| match Dialect::of(pragma)? {
        _ if is_said_to_clang(pragma) => None,
        Dialect::Foreign(option) => Some(format!("clang does not know it; write '{CLANG_LOOP} {option}'")),
        dialect => Some(format!("clang drops it without {}", openmp.lacks(dialect)?)),
    };
    let mut dropped: Vec<(String, String)> = written.iter().filter_map(|it| Some((it.clone(), advice(it)?))).collect();
    if written.iter().any(|pragma| pragma.replace(' ', "").contains("unroll(full)")) {
        let why = "clang drops it beside unroll(full); write '#pragma unroll' for that";
        dropped.extend(pragmas::dropped_beside_full_unrolling(written).map(|pragma| (pragma, why.to_owned())));
    }
    let place = Place { file: statement.file.clone(), line: statement.line, column: statement.column };
    let warning = |(pragma, why)| (place.clone(), format!("'{pragma}' is not obeyed on this loop: {why}"));
    dropped.into_iter().filter(|_| !statement.is_in_system_header).map(warning).collect()
}

/// Whether the source or the project's headers seem to have one. This is far cheaper than the preprocessor.
pub fn may_be_in(source: &str, invocation: &Invocation) -> bool {
    if invocation.command.is_empty() {
        return false;
    }
    let is_taken_back = invocation.last_flag(&["-fno-openmp"]).is_some();
    let openmp = OpenMp::under(|name| !is_taken_back && invocation.flags.iter().any(|flag| flag == name));
    let folders = values(invocation, &["-I", "-iquote"]);
    let mut pending: Vec<PathBuf> = values(invocation, &["-include"]);
    pending.push(invocation.stdin.clone().filter(|_| source == "-").unwrap_or_else(|| source.into()));
    let mut seen = FxHashSet::default();
    while let Some(file) = pending.pop() {
        // A path with `..` in it could be made longer for ever.
        let is_new = file.is_file() && seen.insert(file.canonicalize().unwrap_or_default());
        let text = if is_new { fs::read(&file).unwrap_or_default() } else { continue };
        if has_candidate(&text, openmp) {
            return true;
        }
        let beside = file.parent().unwrap_or(Path::new(""));
        let find = |name: String| {
            let folders = [beside].into_iter().chain(folders.iter().map(PathBuf::as_path));
            folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
        };
        pending.extend(rests_of_lines(&text, b"include").filter_map(|rest| included(&rest)).filter_map(find));
    }
    invocation.flags.iter().any(|flag| has_candidate(flag.as_bytes(), openmp))
}

/// The values of these flags, joined or in the next word.
fn values(invocation: &Invocation, names: &[&str]) -> Vec<PathBuf> {
    let value = |(index, flag): (usize, &String)| match names.iter().find_map(|name| flag.strip_prefix(name))? {
        "" => invocation.flags.get(index + 1).map(PathBuf::from),
        joined => Some(joined.into()),
    };
    invocation.flags.iter().enumerate().filter_map(value).collect()
}

fn rests_of_lines<'t>(text: &'t [u8], word: &'static [u8]) -> impl Iterator<Item = std::borrow::Cow<'t, str>> {
    const MOST_BYTES: usize = 300;
    memmem::find_iter(text, word).map(|at| {
        let rest = &text[at + word.len()..text.len().min(at + MOST_BYTES)];
        String::from_utf8_lossy(&rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())])
    })
}

fn included(rest: &str) -> Option<String> {
    Some(rest.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()?.to_owned())
}

/// It may follow `#pragma`, `_Pragma` or a macro such as `DO_PRAGMA`.
fn has_candidate(text: &[u8], openmp: OpenMp) -> bool {
    rests_of_lines(text, b"ragma").chain(rests_of_lines(text, b"RAGMA")).any(|rest| {
        let arguments = rest.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
        match Dialect::of(&format!("#pragma {arguments}")) {
            Some(Dialect::Foreign(_)) => true,
            Some(Dialect::Clang) => pragmas::words(arguments).any(|word| word == "full"),
            other => other.is_some_and(|dialect| openmp.lacks(dialect).is_some()),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_sees_through_macros_and_passes_over_what_clang_reads() {
        for text in ["  #  pragma GCC ivdep\r\n", "#define V _Pragma(\"omp simd\")", "MY_PRAGMA_IF(loop(no_vector))"] {
            assert!(has_candidate(text.as_bytes(), OpenMp::Off), "{text}");
        }
        assert!(!has_candidate(b"#pragma omp simd\n#pragma unroll 4\n#pragma once\nint ivdep;", OpenMp::Simd));
    }

    #[test]
    fn a_foreign_pragma_beside_clangs_own_gets_no_warning() {
        let count = |pragmas: &[&str]| {
            warnings(
                &Statement { pragmas: pragmas.iter().map(|&it| it.into()).collect(), ..Statement::default() },
                OpenMp::Off,
            )
            .len()
        };
        assert_eq!(count(&["#pragma GCC ivdep", "#pragma omp simd", "#pragma unroll 2"]), 2);
        assert_eq!(count(&["#pragma GCC ivdep", "#pragma omp simd", "#pragma clang loop vectorize(enable)"]), 0);
    }
}
