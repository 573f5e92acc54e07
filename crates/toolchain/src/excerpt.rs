//! A line of source code with a mark under one column, as clang shows it.

use std::path::Path;

/// Longer lines are generated code, and are not shown.
const MAX_LINE_BYTES: usize = 4096;

/// Nothing if the file or the line is not there. Lines and columns count from one, and columns count bytes.
pub fn excerpt(file: &Path, line: u64, column: u64) -> Option<String> {
    // A position may name a pipe or a device, which must not be read.
    let source = std::fs::read(Some(file).filter(|file| file.is_file())?).ok()?;
    let text = source.split(|&byte| byte == b'\n').nth(usize::try_from(line).ok()?.checked_sub(1)?)?;
    (text.len() <= MAX_LINE_BYTES).then(|| render(text.trim_ascii_end(), line, column))
}

fn render(text: &[u8], line: u64, column: u64) -> String {
    let shown = |bytes| {
        let text = String::from_utf8_lossy(bytes);
        text.trim_start_matches('\u{feff}').replace('\t', "    ").replace(char::is_control, "\u{fffd}")
    };
    let indent = shown(&text[..text.len().min(column.saturating_sub(1) as usize)]).chars().count();
    let number = format!("{line:5}");
    format!("{number} | {}\n{} | {}^\n", shown(text), " ".repeat(number.len()), " ".repeat(indent))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_mark_stays_under_its_column_and_controls_do_not_reach_the_terminal() {
        let shown = super::render("\t/*é\x1b*/ for".as_bytes(), 7, 10);
        assert_eq!(shown, "    7 |     /*é\u{fffd}*/ for\n      |            ^\n");
    }
}
