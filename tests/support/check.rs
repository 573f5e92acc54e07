//! Matches output against the comments of a case, in the manner of LLVM's FileCheck.
//!
//! `PREFIX:` finds a later line, `PREFIX-NEXT:` the very next, and `PREFIX-COUNT-3:` three later ones. `PREFIX-NOT:`
//! forbids text before the next match. `PREFIX-LABEL:` starts a section, and no match may cross into the next one.
//! `{{…}}` is a regular expression, `[[NAME:…]]` remembers what one matched, and `[[NAME]]` is that text.

use std::collections::HashMap;

use regex_lite::{Regex, escape};

pub fn check(case: &str, prefix: &str, output: &str) -> Result<usize, String> {
    let directives: Vec<(&str, &str)> =
        case.lines().filter_map(|line| line.trim().strip_prefix("; ")?.strip_prefix(prefix)?.split_once(':')).collect();
    let lines: Vec<String> = output.lines().map(squeeze).collect();
    let (mut at, mut forbidden, mut variables) = (0, Vec::new(), HashMap::new());
    let forbid = |forbidden: &mut Vec<Regex>, lines: &[String]| {
        let found = lines.iter().find(|line| forbidden.iter().any(|pattern| pattern.is_match(line)));
        forbidden.clear();
        found.map_or(Ok(()), |line| Err(format!("{prefix}-NOT matches `{line}`")))
    };
    for (index, &(kind, text)) in directives.iter().enumerate() {
        let pattern = compile(text, &variables);
        let (count, mut end) = match kind {
            "-NOT" => {
                forbidden.push(pattern);
                continue;
            }
            "" | "-LABEL" => (1, lines.len()),
            "-NEXT" => (1, lines.len().min(at + 1)),
            _ => (
                kind.strip_prefix("-COUNT-").and_then(|it| it.parse().ok()).ok_or(format!("unknown {prefix}{kind}"))?,
                lines.len(),
            ),
        };
        if let Some((_, label)) = directives[index..].iter().find(|it| it.0 == "-LABEL").filter(|_| kind != "-LABEL") {
            let label = compile(label, &variables);
            end = (at..end).find(|&line| label.is_match(&lines[line])).unwrap_or(end);
        }
        for _ in 0..count {
            let found = (at..end).find_map(|line| Some((line, pattern.captures(&lines[line])?)));
            let (line, captures) =
                found.ok_or(format!("no match for `{prefix}{kind}:{text}` from line {} on", at + 1))?;
            forbid(&mut forbidden, &lines[at..line])?;
            variables
                .extend(pattern.capture_names().flatten().map(|name| (name.to_owned(), captures[name].to_owned())));
            at = line + 1;
        }
    }
    forbid(&mut forbidden, &lines[at..]).map(|()| directives.len())
}

fn squeeze(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn compile(text: &str, variables: &HashMap<String, String>) -> Regex {
    let (text, special) = (squeeze(text), Regex::new(r"\{\{(.*?)\}\}|\[\[(\w+)(?::(.*?\]?))?\]\]").unwrap());
    let (mut pattern, mut done) = (String::new(), 0);
    for found in special.captures_iter(&text) {
        let whole = found.get(0).unwrap();
        pattern += &escape(&text[std::mem::replace(&mut done, whole.end())..whole.start()]);
        pattern += &match (found.get(1), found.get(3)) {
            (Some(regex), _) => format!("(?:{})", regex.as_str()),
            (_, Some(regex)) => format!("(?P<{}>{})", &found[2], regex.as_str()),
            _ => escape(variables.get(&found[2]).unwrap_or_else(|| panic!("{} is not defined", &found[2]))),
        };
    }
    Regex::new(&(pattern + &escape(&text[done..]))).unwrap()
}
