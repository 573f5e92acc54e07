//! A loop's pragmas as they stand in the source. Those that come from macros are not seen here.

use super::source::SourceLoop;
use backedge_ir::{Factor, Request};
use backedge_toolchain::pragmas::{self, CLANG_LOOP, Dialect};

/// The loop's requests as they are written, or else as the shortest pragmas that make them.
pub fn hint_words(source: &SourceLoop) -> Option<String> {
    let mut pragmas = source.requests.first().map(|_| written_pragmas(source))?;
    if pragmas.is_empty() {
        let options;
        (options, pragmas) =
            source.requests.iter().map(Request::to_string).partition::<Vec<_>, _>(|it| it.starts_with(CLANG_LOOP));
        let options: String = options.iter().map(|words| &words[CLANG_LOOP.len()..]).collect();
        pragmas.splice(..0, (!options.is_empty()).then(|| format!("{CLANG_LOOP}{options}")));
    }
    Some(pragmas.join(", "))
}

/// A pragma with the options that are written, but that the front end has left out of the IR.
pub fn dropped_options(source: &SourceLoop) -> Option<String> {
    let written = (source.requests == [Request::Unroll(Factor::Full)]).then(|| written_pragmas(source))?;
    pragmas::dropped_beside_full_unrolling(&written)
}

fn written_pragmas(source: &SourceLoop) -> Vec<String> {
    let place = source.place.as_ref().filter(|place| place.file.is_file());
    let read = place.and_then(|place| Some((std::fs::read(&place.file).ok()?, place.line, place.column)));
    read.map(|(text, line, column)| pragmas_above(&String::from_utf8_lossy(&text), line, column)).unwrap_or_default()
}

fn pragmas_above(text: &str, line: u64, column: u64) -> Vec<String> {
    let mut lines: Vec<&str> = text.lines().take(line as usize).collect();
    let indent = lines.pop().map(|own| own.len() - own.trim_start().len());
    let pragma = |line: &&str| pragmas::directive(line).filter(|it| Dialect::of(it) == Some(Dialect::Clang));
    // They belong to the statement that starts the line.
    let is_first = indent.is_some_and(|indent| indent as u64 + 1 == column);
    let mut pragmas: Vec<String> = lines.iter().rev().filter(|_| is_first).map_while(pragma).collect();
    pragmas.reverse();
    pragmas
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_pragmas_right_above_a_statement_are_its_own() {
        let text =
            "#pragma unroll 8\n#else\n # pragma  unroll N // 4\r\n#pragma clang loop distribute(enable)\n for (;;) do";
        assert_eq!(super::pragmas_above(text, 5, 2), ["#pragma unroll N", "#pragma clang loop distribute(enable)"]);
        assert!(super::pragmas_above(text, 5, 11).is_empty());
    }
}
