//! Whether a request that is not obeyed gives nothing, a warning or an error: as clang has it for `-Wpass-failed`.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Ignored,
    Warning,
    Error,
}

/// The warning is on by default. A pragma in the source outweighs all flags but `-w`.
pub fn severity<'a>(flags: impl Iterator<Item = &'a str>, by_pragma: Option<Severity>, strict: bool) -> Severity {
    let (mut is_on, mut all_are_errors, mut is_error) = (true, false, None);
    for flag in flags {
        match flag {
            "-w" => return Severity::Ignored,
            "-Wno-pass-failed" | "-Wno-everything" => is_on = false,
            "-Wpass-failed" => is_on = true,
            "-Werror" | "-Wno-error" => all_are_errors = flag == "-Werror",
            "-Werror=pass-failed" => (is_on, is_error) = (true, Some(true)),
            "-Wno-error=pass-failed" => is_error = Some(false),
            _ => {}
        }
    }
    let by_flags = match is_error.unwrap_or(all_are_errors) {
        _ if !is_on => Severity::Ignored,
        true => Severity::Error,
        false => Severity::Warning,
    };
    match by_pragma.unwrap_or(by_flags) {
        Severity::Warning if strict => Severity::Error,
        severity => severity,
    }
}

/// The runs of lines in which `#pragma clang diagnostic` has set the severity.
#[derive(Default)]
pub struct DiagnosticPragmas(Vec<(String, std::ops::RangeInclusive<u64>, Severity)>);

impl DiagnosticPragmas {
    /// Reads the output of the preprocessor, which has settled all conditions and spelled out each `_Pragma`.
    pub fn read(preprocessed: &str) -> Self {
        let (mut runs, mut current, mut saved, mut file, mut line) =
            (Self::default(), None, Vec::new(), String::new(), 1);
        for text in preprocessed.lines() {
            let directive = text.strip_prefix('#').unwrap_or_default();
            match directive.split_whitespace().collect::<Vec<_>>()[..] {
                [number, ..] if let Ok(number) = number.parse() => {
                    (file, line) = (marked_file(directive).unwrap_or(file), number);
                    continue;
                }
                ["pragma", "clang" | "GCC", "diagnostic", ref rest @ ..] => match rest {
                    ["push"] => saved.push(current),
                    ["pop"] => current = saved.pop().unwrap_or(current),
                    [_, group] if !["\"-Wpass-failed\"", "\"-Weverything\""].contains(group) => {}
                    ["ignored", _] => current = Some(Severity::Ignored),
                    ["warning", _] => current = Some(Severity::Warning),
                    ["error", _] => current = Some(Severity::Error),
                    _ => {}
                },
                _ => match (current, runs.0.last_mut()) {
                    (Some(now), Some((name, lines, then)))
                        if (&*name, lines.end() + 1, *then) == (&file, line, now) =>
                    {
                        *lines = *lines.start()..=line;
                    }
                    (Some(now), _) => runs.0.push((file.clone(), line..=line, now)),
                    (None, _) => {}
                },
            }
            line += 1;
        }
        runs
    }

    /// Debug info may have the file under another folder, so only its name counts.
    pub fn at(&self, file: &str, line: u64) -> Option<Severity> {
        let is_same = |other: &str| Path::new(other).file_name() == Path::new(file).file_name();
        self.0.iter().find(|(other, lines, _)| lines.contains(&line) && is_same(other)).map(|run| run.2)
    }
}

/// The name in a line marker, which is written as a string of C with octal escapes.
fn marked_file(directive: &str) -> Option<String> {
    let (mut rest, mut name) = (directive.split_once('"')?.1.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] | [b'"', ..] => return Some(String::from_utf8_lossy(&name).into_owned()),
            [b'\\', a @ b'0'..=b'3', b, c, ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_count_as_they_do_for_clang() {
        for (flags, strict, expected) in [
            ("-Wall", false, Severity::Warning),
            ("-Wall", true, Severity::Error),
            ("-Werror", false, Severity::Error),
            ("-Wno-error=pass-failed -Werror", false, Severity::Warning),
            ("-Werror -Wno-pass-failed", true, Severity::Ignored),
            ("-Wno-pass-failed -Werror=pass-failed", false, Severity::Error),
            ("-w -Werror=pass-failed", false, Severity::Ignored),
        ] {
            assert_eq!(severity(flags.split(' '), None, strict), expected, "{flags}");
        }
    }

    #[test]
    fn a_diagnostic_pragma_holds_until_it_is_popped() {
        let pragmas = DiagnosticPragmas::read(
            "# 1 \"a.h\" 1\n#pragma clang diagnostic push\n#pragma GCC diagnostic ignored \"-Wpass-failed\"\n\
             # 7 \"src/a.c\" 2\nint\nfor\n#pragma clang diagnostic pop\nfor",
        );
        assert_eq!([8, 10].map(|line| pragmas.at("a.c", line)), [Some(Severity::Ignored), None]);
    }
}
