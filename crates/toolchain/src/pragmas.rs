//! Loop pragmas as they are written.

use backedge_ir::{Factor, Request};

pub const CLANG_LOOP: &str = "#pragma clang loop";

/// Whose loop pragma a directive is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Clang,
    /// One of OpenMP's that clang reads under `-fopenmp-simd` too.
    OpenMpSimd,
    /// One that transforms a loop, for which clang needs `-fopenmp`.
    OpenMpTransform,
    OpenMpThreads,
    /// Another compiler's, with the option of `#pragma clang loop` that comes nearest.
    Foreign(&'static str),
}

impl Dialect {
    pub fn of(pragma: &str) -> Option<Self> {
        let words: Vec<&str> = words(pragma).skip(1).collect();
        Some(match words[..] {
            ["clang", "loop", ..]
            | ["GCC", "unroll" | "nounroll", ..]
            | ["unroll" | "nounroll" | "unroll_and_jam" | "nounroll_and_jam", ..] => Self::Clang,
            ["omp", "declare" | "ordered", ..] => return None,
            ["omp", "unroll" | "tile", ..] => Self::OpenMpTransform,
            ["omp", ..] if words.contains(&"simd") => Self::OpenMpSimd,
            ["omp", ..] if words.contains(&"for") || words.contains(&"loop") => Self::OpenMpThreads,
            ["GCC" | "_CRI" | "loop", "ivdep", ..] | ["ivdep" | "simd", ..] | ["ibm", "independent_loop", ..] => {
                Self::Foreign("vectorize(assume_safety)")
            }
            ["GCC" | "_CRI", "novector", ..] | ["novector" | "nosimd", ..] | ["loop", "no_vector"] => {
                Self::Foreign("vectorize(disable)")
            }
            ["vector"] | ["vector", "always", ..] => Self::Foreign("vectorize(enable)"),
            ["distribute_point"] => Self::Foreign("distribute(enable)"),
            _ => return None,
        })
    }
}

/// The identifiers and numbers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The `#pragma` on a line, with single spaces and without its comment.
pub fn directive(line: &str) -> Option<String> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?;
    let code = rest.split("//").next()?.split("/*").next()?;
    Some(code.split_whitespace().fold("#pragma".to_owned(), |all, word| all + " " + word))
}

/// A pragma for each option of a `#pragma clang loop`. Any other stays whole.
fn single_options(pragma: &str) -> Vec<String> {
    let Some(options) = pragma.strip_prefix(CLANG_LOOP) else { return vec![pragma.to_owned()] };
    let mut depth = 0;
    let ends_option = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ')' && depth == 0
    };
    options.split_inclusive(ends_option).map(|option| format!("{CLANG_LOOP} {}", option.trim())).collect()
}

fn without_spaces(text: &str) -> String {
    text.replace(' ', "")
}

/// The one among a loop's pragmas and options that makes a request.
pub fn spelling(request: &Request, pragmas: &[String]) -> Option<String> {
    let keywords: &[&str] = match request {
        Request::Unroll(Factor::Never) => &["nounroll", "unroll", "unroll_count"],
        Request::Unroll(_) => &["unroll_count", "unroll"],
        Request::Jam(_) => &["unroll_and_jam", "nounroll_and_jam"],
        Request::Vectorize(_) => &["vectorize", "vectorize_width", "interleave", "vectorize_predicate", "omp"],
        Request::Width { .. } => &["vectorize_width", "omp"],
        Request::Predicate(_) => &["vectorize_predicate"],
        Request::Interleave(_) => &["interleave_count", "interleave"],
        Request::Distribute(_) => &["distribute"],
        Request::NoHoisting | Request::Other(_) => &["pipeline", "pipeline_initiation_interval"],
    };
    let options: Vec<String> = pragmas.iter().flat_map(|pragma| single_options(pragma)).collect();
    // The loops of one macro share a line, and so their pragmas.
    let shortest = without_spaces(&request.to_string());
    let with_keyword = |keyword: &&str| options.iter().find(|option| words(option).any(|word| word == *keyword));
    let exact = options.iter().find(|option| without_spaces(option) == shortest);
    exact.or_else(|| keywords.iter().find_map(with_keyword)).cloned()
}

/// A pragma with the options that clang drops from these, since it expects no loop to remain after `unroll(full)`.
pub fn dropped_beside_full_unrolling(pragmas: &[String]) -> Option<String> {
    const DROPPED: [&str; 5] = [
        "vectorize(enable)",
        "vectorize(assume_safety)",
        "vectorize_width(",
        "interleave(enable)",
        "interleave_count(",
    ];
    let options = pragmas.iter().flat_map(|pragma| single_options(pragma));
    let options = options.filter_map(|option| Some(without_spaces(option.strip_prefix(CLANG_LOOP)?)));
    let dropped: Vec<String> =
        options.filter(|option| DROPPED.iter().any(|it| option.starts_with(it)) && !option.ends_with("(1)")).collect();
    (!dropped.is_empty()).then(|| format!("{CLANG_LOOP} {}", dropped.join(" ")))
}

/// A statement with loop pragmas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    pub pragmas: Vec<String>,
    pub file: String,
    pub first_pragma_line: u64,
    pub line: u64,
    pub column: u64,
    pub is_in_system_header: bool,
    /// Whether `#pragma clang diagnostic` has turned `-Wpass-failed` off here.
    pub is_silenced: bool,
}

/// Reads the output of the preprocessor, which has settled all conditions and spelled out each `_Pragma`.
pub fn statements(preprocessed: &str) -> Vec<Statement> {
    let (mut found, mut here, mut saved) = (Vec::new(), Statement { line: 1, ..Statement::default() }, Vec::new());
    for text in preprocessed.lines() {
        if let Some((line, file, flags)) = line_marker(text) {
            (here.line, here.file, here.is_in_system_header) = (line, file, flags.contains('3'));
            continue;
        }
        match directive(text) {
            Some(pragma) if Dialect::of(&pragma).is_some() => {
                if here.pragmas.is_empty() {
                    here.first_pragma_line = here.line;
                }
                here.pragmas.push(pragma);
            }
            Some(pragma) => match pragma.split(' ').skip(2).collect::<Vec<_>>()[..] {
                ["diagnostic", "push"] => saved.push(here.is_silenced),
                ["diagnostic", "pop"] => here.is_silenced = saved.pop().unwrap_or(here.is_silenced),
                ["diagnostic", level, "\"-Wpass-failed\"" | "\"-Weverything\""] => {
                    here.is_silenced = level == "ignored"
                }
                _ => {}
            },
            None if here.pragmas.is_empty() || text.trim().is_empty() => {}
            None => {
                let (pragmas, column) = (std::mem::take(&mut here.pragmas), text.len() - text.trim_start().len() + 1);
                let first_pragma_line = here.first_pragma_line.min(here.line);
                found.push(Statement { pragmas, first_pragma_line, column: column as u64, ..here.clone() });
            }
        }
        here.line += 1;
    }
    found
}

/// The line, the file and the flags of `# 7 "a.c" 2`. The name is written as a string of C with octal escapes.
fn line_marker(text: &str) -> Option<(u64, String, &str)> {
    let (line, quoted) = text.strip_prefix("# ")?.split_once(" \"")?;
    let (mut rest, mut name) = (quoted.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] => return None,
            [b'"', ..] => break,
            [b'\\', a @ b'0'..=b'3', b, c, ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
    Some((line.parse().ok()?, String::from_utf8_lossy(&name).into_owned(), &quoted[quoted.len() - rest.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pragmas_go_with_the_next_statement_and_a_diagnostic_pragma_holds_until_it_is_popped() {
        let found = statements(
            "# 1 \"a.h\" 1 3\n#pragma clang diagnostic push\n#pragma GCC diagnostic ignored \"-Wpass-failed\"\n\
             #pragma GCC ivdep\nfor\n# 7 \"\\303\\2513.c\" 2\n#pragma clang diagnostic pop\n#pragma omp  simd\n\
             #pragma once\n#pragma unroll N\n\n  while\nfor",
        );
        let summary =
            |it: &Statement| (it.first_pragma_line, it.line, it.column, it.is_silenced, it.is_in_system_header);
        assert_eq!(found.iter().map(summary).collect::<Vec<_>>(), [(3, 4, 1, true, true), (8, 12, 3, false, false)]);
        assert_eq!((&*found[1].file, found[1].pragmas.join(";")), ("é3.c", "#pragma omp simd;#pragma unroll N".into()));
    }

    #[test]
    fn a_request_is_quoted_by_the_option_that_makes_it() {
        let pragmas = ["#pragma clang loop vectorize_width((W) * 2) interleave_count(2)", "#pragma GCC unroll 4"];
        let quote = |request| spelling(&request, &pragmas.map(String::from));
        let width = quote(Request::Width { lanes: 8, scalable: false });
        assert_eq!(width.unwrap(), "#pragma clang loop vectorize_width((W) * 2)");
        assert_eq!(quote(Request::Unroll(Factor::Count(4))).unwrap(), "#pragma GCC unroll 4");
        assert_eq!(quote(Request::Jam(Factor::Any)), None);
    }
}
