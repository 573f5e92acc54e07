//! The function and loop passes that an `opt` lists.

/// Passes that only show or check something, that fail on purpose, or whose very job is to change what code does.
const LEFT_OUT: [&str; 16] = [
    "aa-eval",
    "bounds-checking",
    "dot-",
    "function-simplification",
    "helloworld",
    "invalidate",
    "lint",
    "lower-invoke",
    "lowerinvoke",
    "no-op-",
    "print",
    "require",
    // It needs an analysis that only a module pass can ask for, and crashes without.
    "select-optimize",
    "trigger-",
    "verify",
    "view-",
];

/// Without this, `instcombine` stops `opt` whenever one round was not enough.
const NO_FIXPOINT: &str = "no-verify-fixpoint";

pub struct Pass {
    /// Those that might run it; the first that does is used.
    pub adaptors: &'static [&'static str],
    /// With no option, and then with each that turns something on.
    pub variants: Vec<String>,
}

/// The text is what `--print-passes` prints.
pub fn listed(text: &str) -> Vec<Pass> {
    let (mut adaptors, mut passes): (&[&str], _) = (&[], Vec::new());
    for line in text.lines() {
        let Some(entry) = line.strip_prefix(' ').map(str::trim) else {
            adaptors = match line.split(' ').take(2).map(|it| it.trim_end_matches(':')).collect::<Vec<_>>()[..] {
                ["Function", "passes"] => &["function"],
                ["Loop" | "LoopNest", "passes"] => &["loop", "loop-mssa"],
                _ => &[],
            };
            continue;
        };
        let (name, options) = entry.trim_end_matches('>').split_once('<').unwrap_or((entry, ""));
        if adaptors.is_empty() || LEFT_OUT.iter().any(|prefix| name.starts_with(prefix)) {
            continue;
        }
        let switches = options.split(';').filter(|it| !it.is_empty() && !it.contains('=') && !it.starts_with("no-"));
        let variants = match options.contains(NO_FIXPOINT) {
            true => vec![format!("{name}<{NO_FIXPOINT}>")],
            false => [name.to_owned()].into_iter().chain(switches.map(|option| format!("{name}<{option}>"))).collect(),
        };
        passes.push(Pass { adaptors, variants });
    }
    passes
}

/// The names of the passes in a pipeline that may change code, each once.
pub fn transforms_in(pipeline: &str) -> Vec<String> {
    let mut names = Vec::new();
    for piece in pipeline.split_inclusive([',', '(', ')']).filter(|piece| !piece.ends_with('(')) {
        let word = piece.trim_end_matches([',', ')']).trim();
        let name = if word.starts_with("default<") { word } else { word.split('<').next().unwrap_or_default() };
        let only_looks =
            ["aa-eval", "check-", "dot-", "invalidate", "lint", "no-op-", "print", "require", "verify", "view-"];
        if !name.is_empty() && !only_looks.iter().any(|it| name.starts_with(it)) && !names.iter().any(|it| it == name) {
            names.push(name.to_owned());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_transforms_of_functions_and_loops_are_taken() {
        let text = "Module passes:\n  ipsccp\nFunction passes:\n  dce\n  view-cfg\n  print<da>\nFunction passes with params:\n  \
                    gvn<no-pre;pre;limit=N>\nFunction analyses:\n  aa\nLoop passes:\n  indvars\n";
        let passes: Vec<_> = super::listed(text).iter().map(|it| (it.adaptors[0], it.variants.join(" "))).collect();
        assert_eq!(
            passes,
            [("function", "dce".into()), ("function", "gvn gvn<pre>".into()), ("loop", "indvars".into())]
        );
    }
}
