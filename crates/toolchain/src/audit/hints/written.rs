//! Options of `#pragma clang loop` that the front end leaves out of the IR.
//!
//! Clang drops all that comes after `unroll(full)`, since it expects no loop to remain. Only the source shows that.

use super::source::SourceLoop;
use crate::pragma::{Factor, Request};

const DROPPED_OPTIONS: [&str; 5] =
    ["vectorize(enable)", "vectorize(assume_safety)", "vectorize_width(", "interleave(enable)", "interleave_count("];

/// The options that are written right above the loop, if the IR has none of them.
pub fn dropped_options(source: &SourceLoop) -> Option<String> {
    let place =
        source.place.as_ref().filter(|it| source.requests == [Request::Unroll(Factor::Full)] && it.file.is_file())?;
    let text = String::from_utf8_lossy(&std::fs::read(&place.file).ok()?).into_owned();
    options_above(&text, usize::try_from(place.line).ok()?)
}

fn options_above(text: &str, line: usize) -> Option<String> {
    let above: Vec<&str> = text.lines().take(line.checked_sub(1)?).collect();
    let without_spaces = |line: &&str| line.split('/').next().unwrap_or_default().replace(char::is_whitespace, "");
    let pragmas =
        above.iter().rev().map(without_spaces).map_while(|it| Some(it.strip_prefix("#pragmaclangloop")?.to_owned()));
    let written: String = pragmas.collect();
    let is_dropped =
        |option: &&str| DROPPED_OPTIONS.iter().any(|it| option.starts_with(it)) && !option.ends_with("(1)");
    let dropped: Vec<&str> = written.split_inclusive(')').filter(is_dropped).collect();
    (!dropped.is_empty()).then(|| format!("#pragma clang loop {}", dropped.join(" ")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_pragmas_right_above_count() {
        let text = "#pragma clang loop vectorize_width(8)\n#else\n # pragma clang loop unroll(full) // vectorize(enable)\n\
                    #pragma clang loop interleave_count( 2 )\nfor";
        assert_eq!(super::options_above(text, 5).unwrap(), "#pragma clang loop interleave_count(2)");
        assert_eq!(super::options_above(text, 4), None);
    }
}
