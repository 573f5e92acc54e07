//! The `opt` commands in the `RUN` lines of a lit test, and where each gets its input. No shell is run.

use std::path::Path;
use std::sync::Arc;

/// What `%t` stands for. No such file is made: what a command would write there is handed to the one that reads it.
const TEMPORARY: &str = "/nonexistent/backedge-temporary";
/// A test of a few lines could otherwise define a substitution of any size.
const MAX_LINE_BYTES: usize = 1 << 16;

/// Where a module comes from.
pub enum Feed {
    File(String),
    /// `sed`, with these arguments.
    Edited(Vec<String>, Arc<Feed>),
    Optimized(Vec<String>, Arc<Feed>),
    /// A program that is not run.
    Unknown(String),
}

pub struct OptCommand {
    /// Of its `RUN` line, counted from one.
    pub line: u64,
    /// Without the input and the output.
    pub flags: Vec<String>,
    pub input: Arc<Feed>,
}

/// The `RUN` lines with their numbers, joined where they end in a backslash, and with their substitutions made.
fn run_lines(text: &str, path: &Path) -> Vec<(u64, String)> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let [file, folder] = [path, folder].map(|it| shell_words::quote(&it.to_string_lossy()).into_owned());
    let (mut lines, mut defined, mut open) = (Vec::new(), Vec::<(String, String)>::new(), None::<(u64, String)>);
    for (line, number) in text.lines().zip(1..).take_while(|(line, _)| !line.trim_end().ends_with("END.")) {
        let directive = ["RUN:", "DEFINE:"].into_iter().find_map(|word| Some((word, line.split_once(word)?.1.trim())));
        let Some((word, rest)) = directive else { continue };
        let (first, mut joined) = open.take().unwrap_or((number, String::new()));
        joined.extend([" ", rest.trim_end_matches('\\')]);
        if rest.ends_with('\\') {
            open = Some((first, joined));
        } else if word == "RUN:" {
            for (name, value) in defined.iter().rev() {
                joined = if joined.len() < MAX_LINE_BYTES { joined.replace(name, value) } else { joined };
            }
            lines.push((first, substituted(&joined, &file, &folder)));
        } else if let Some((name, value)) = joined.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            match defined.iter_mut().find(|known| known.0 == name) {
                Some(known) => known.1 = value.into(),
                None => defined.extend(name.starts_with("%{").then(|| (name.into(), value.into()))),
            }
        }
    }
    lines
}

/// With lit's own substitutions, and with spaces round the shell's operators.
fn substituted(line: &str, file: &str, folder: &str) -> String {
    let (mut out, mut characters, mut quote) = (String::new(), line.chars().peekable(), None);
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('%', Some(&letter @ ('s' | 'S' | 'p' | 't' | '%'))) => {
                characters.next();
                out += match letter {
                    's' => file,
                    't' => TEMPORARY,
                    '%' => "%",
                    _ => folder,
                };
            }
            ('|' | ';' | '<', _) if quote.is_none() => out.extend([' ', character, ' ']),
            ('>', next) if quote.is_none() && next != Some(&'&') => {
                let is_for_errors = out.ends_with(" 2");
                out += if is_for_errors { "> " } else { " > " };
            }
            _ => {
                if matches!(character, '"' | '\'') && quote.is_none_or(|open| open == character) {
                    quote = quote.xor(Some(character));
                }
                out.push(character);
            }
        }
    }
    out
}

/// Commands that are meant to fail are left out. The error is the number of a line that a shell could not read.
pub fn opt_commands(text: &str, path: &Path) -> Vec<Result<OptCommand, u64>> {
    let (mut commands, mut written) = (Vec::new(), Vec::<(String, Arc<Feed>)>::new());
    for (line, script) in run_lines(text, path) {
        let Ok(words) = shell_words::split(&script) else {
            commands.push(Err(line));
            continue;
        };
        let mut piped = None;
        for command in words.split_inclusive(|word| matches!(word.as_str(), "|" | ";" | "&&")) {
            let Some((program, rest)) = command.split_first() else { continue };
            let feed_of = |name: &String| match written.iter().rfind(|(known, _)| known == name) {
                Some((_, feed)) => feed.clone(),
                None if name.starts_with(TEMPORARY) => Arc::new(Feed::Unknown("another program".into())),
                None => Arc::new(Feed::File(name.clone())),
            };
            let (mut flags, mut input, mut output, mut rest) = (Vec::new(), piped.take(), None, rest.iter());
            while let Some(word) = rest.next() {
                let is_file = word.starts_with(TEMPORARY) || Path::new(word) == path || word.ends_with(".ll");
                match word.as_str() {
                    "<" => input = rest.next().map(feed_of),
                    ">" | "-o" => output = rest.next().cloned(),
                    "2>" | "-pass-remarks-output" => _ = rest.next(),
                    "|" | ";" | "&&" | "2>&1" | "-" => {}
                    _ if is_file && !word.starts_with('-') => input = Some(feed_of(word)),
                    _ => flags.push(word.clone()),
                }
            }
            let input = input.unwrap_or_else(|| Arc::new(Feed::Unknown("nothing".into())));
            let result = match program.as_str() {
                "cat" | "llvm-as" | "llvm-dis" => input,
                "sed" if !flags.iter().any(|flag| flag.starts_with("-i") || flag.starts_with("--in")) => {
                    Arc::new(Feed::Edited(flags, input))
                }
                "opt" => {
                    commands.push(Ok(OptCommand { line, flags: flags.clone(), input: input.clone() }));
                    Arc::new(Feed::Optimized(flags, input))
                }
                other => Arc::new(Feed::Unknown(other.into())),
            };
            written.extend(output.map(|name| (name, result.clone())));
            piped = command.last().is_some_and(|word| word == "|").then_some(result);
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(feed: &Feed) -> String {
        match feed {
            Feed::File(name) | Feed::Unknown(name) => name.clone(),
            Feed::Edited(words, input) | Feed::Optimized(words, input) => {
                format!("{}({})", words.join(" "), describe(input))
            }
        }
    }

    #[test]
    fn commands_are_found_through_pipes_files_and_substitutions() {
        let text = "; RUN: opt <%s -passes='a<b;c>' \\\n; RUN:  -S 2>&1|FileCheck %s\n; RUN: not opt -passes=x %s\n\
                    ; DEFINE: %{run} = opt -p=d\n; RUN: sed -e 's/a|b/c/' %s >%t.ll && %{run} %t.ll 2>%t | opt -O2\n";
        let commands = opt_commands(text, Path::new("my tests/a.ll")).into_iter().flatten();
        let found: Vec<_> = commands.map(|it| (it.line, it.flags.join(" "), describe(&it.input))).collect();
        let edited = "-e s/a|b/c/(my tests/a.ll)";
        let wanted =
            [(1, "-passes=a<b;c> -S", "my tests/a.ll"), (5, "-p=d", edited), (5, "-O2", &format!("-p=d({edited})"))];
        assert_eq!(found, wanted.map(|(line, flags, input)| (line, flags.into(), input.into())));
    }
}
