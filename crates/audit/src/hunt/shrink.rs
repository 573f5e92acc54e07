//! Making a module smaller while it shows a fault, by edits to its text. It needs no tool but the one at fault.

use super::mutate::is_flag;
use crate::facts::with_program;
use crate::scan;

/// How often the optimizer is run for one fault.
const MAX_TRIALS: usize = 120;
const ATTRIBUTES: [&str; 9] =
    ["noalias", "noundef", "nonnull", "readonly", "nocapture", "mustprogress", "willreturn", "nofree", "nosync"];

/// The flags, attributes and kinds of metadata in the functions of a module, each once.
pub fn facts_in(module: &str) -> Vec<String> {
    let words = scan::bodies(module).flat_map(|body| body.text.split([' ', '\n', ',']));
    let is_kind = |word: &str| word.strip_prefix('!').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    let is_fact = |word: &&str| {
        is_flag(word) || is_kind(word) || ATTRIBUTES.contains(word) || word.starts_with("dereferenceable(")
    };
    let mut facts: Vec<String> = words.filter(is_fact).map(str::to_owned).collect();
    facts.sort_unstable();
    facts.dedup();
    facts
}

fn without_fact(module: &str, fact: &str) -> String {
    let strip = |line: &str| match fact.strip_prefix('!').and_then(|kind| scan::attachment(line, kind)) {
        Some((_, at)) => format!("{}{}\n", line[..at.start].trim_end_matches(','), &line[at.end..]),
        None if fact.starts_with('!') => format!("{line}\n"),
        None => format!("{}\n", line.replace(&format!(" {fact} "), " ")),
    };
    module.lines().map(strip).collect()
}

/// The ways to do without one line: leave it out, take one side of its branch, or use a constant for its value.
fn without_line(module: &str, at: usize) -> Vec<String> {
    let lines: Vec<&str> = module.lines().collect();
    let Some(line) = lines.get(at).filter(|line| line.starts_with("  ")) else { return Vec::new() };
    let with = |new: &str| [&lines[..at], &[new], &lines[at + 1..]].concat().join("\n") + "\n";
    match (line.trim_start().split_once(" = "), line.strip_prefix("  br i1 %").and_then(|rest| rest.split_once(','))) {
        (_, Some((_, targets))) => ["true", "false"].map(|truth| with(&format!("  br i1 {truth},{targets}"))).into(),
        (Some((name, _)), _) => {
            let ends = [",", " ", ")", "\n"].into_iter();
            vec![ends.fold(with(""), |text, end| text.replace(&format!(" {name}{end}"), &format!(" 1{end}")))]
        }
        _ => vec![with("")],
    }
}

/// `tidy` removes dead code. Each result of it is tried, so it need not keep the fault.
pub fn shrunk(mut module: String, tidy: impl Fn(&str) -> Option<String>, shows_fault: impl Fn(&str) -> bool) -> String {
    let mut trials = 0;
    let mut adopt = |module: &mut String, smaller: String| {
        if trials == MAX_TRIALS || smaller == *module || with_program(&smaller, |_| ()).is_err() {
            return false;
        }
        trials += 1;
        shows_fault(&smaller).then(|| *module = smaller).is_some()
    };
    for is_last in [false, true] {
        for fact in facts_in(&module) {
            let smaller = without_fact(&module, &fact);
            adopt(&mut module, smaller);
        }
        // Stores and branches first, as all that they use dies with them.
        for at in (0..module.lines().count()).rev() {
            let is_effect = module.lines().nth(at).is_some_and(|line| !line.contains(" = "));
            if is_effect != is_last {
                _ = without_line(&module, at).into_iter().any(|smaller| adopt(&mut module, smaller));
            }
        }
        if let Some(smaller) = tidy(&module) {
            adopt(&mut module, smaller);
        }
    }
    module
}
