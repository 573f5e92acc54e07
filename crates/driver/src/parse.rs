//! LLVM's grammar for `-passes`.
//!
//! Every pass here works on a whole function, and a loop pass takes all its loops in one batch. So the adaptors
//! `module(…)`, `function(…)` and `loop(…)` are checked and then flattened away.

use std::sync::Arc;

use backedge_ir::Function;

use crate::registry::{Kind, O1, O2, O3, PASSES, Pass};

/// A pass with its options.
#[derive(Clone)]
pub struct Step {
    pub pass: Pass,
    pub options: Vec<String>,
    /// What a pass does that is not in the registry.
    pub(crate) foreign: Option<ForeignPass>,
}

type ForeignPass = Arc<dyn Fn(&mut Function) + Send + Sync>;

impl Step {
    /// A pass from outside. Its output is always verified.
    pub fn foreign(name: &'static str, run: ForeignPass) -> Self {
        Self { pass: Pass::new(name, Kind::Function, |_, _| {}, ""), options: Vec::new(), foreign: Some(run) }
    }
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
}

impl std::str::FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pipeline = Self::default();
        // For each open adaptor, whether it holds loop passes.
        let mut open: Vec<bool> = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (element, tail) = rest.split_at(rest.find([',', '(', ')']).unwrap_or(rest.len()));
            let (element, in_loop) = (element.trim(), open.last() == Some(&true));
            if let Some(inside) = tail.strip_prefix('(') {
                open.push(match split_options(element).0 {
                    "loop" | "loop-mssa" => true,
                    "module" | "cgscc" | "function" if !in_loop => false,
                    _ => return Err(format!("'{element}' cannot hold passes here")),
                });
                rest = inside;
                continue;
            }
            pipeline.add(element, in_loop)?;
            rest = tail;
            while let Some(after) = rest.strip_prefix(')') {
                open.pop().ok_or("the pipeline has a ')' too many")?;
                rest = after.trim_start();
            }
            match rest.strip_prefix(',') {
                Some(after) if !after.is_empty() => rest = after,
                _ if rest.is_empty() => {}
                _ => return Err(format!("the pipeline cannot go on with '{rest}'")),
            }
        }
        if open.is_empty() { Ok(pipeline) } else { Err("the pipeline lacks a ')'".into()) }
    }
}

impl Pipeline {
    fn add(&mut self, element: &str, in_loop: bool) -> Result<(), String> {
        let find = |name: &str| PASSES.iter().find(|pass| pass.name == name).copied();
        let (name, options) = if find(element).is_some() { (element, "") } else { split_options(element) };
        let expansion = match (name, options) {
            ("", _) => return Err("the pipeline has an empty place where a pass should be".into()),
            // Analyses are computed when a pass asks, and forgotten when it edits.
            ("require" | "invalidate" | "no-op-module" | "no-op-function" | "no-op-loop", _) | ("default", "O0") => {
                Some("")
            }
            ("default", "O1") if !in_loop => Some(O1),
            ("default", "O2" | "Os" | "Oz") if !in_loop => Some(O2),
            ("default", "O3") if !in_loop => Some(O3),
            ("default", _) => return Err("'default' stands outside loops, and takes O0, O1, O2, O3, Os or Oz".into()),
            _ => None,
        };
        if let Some(expansion) = expansion {
            self.steps.extend(expansion.parse::<Self>()?.steps);
            return Ok(());
        }
        let pass = find(name).ok_or_else(|| unknown_pass(if name == "print" { element } else { name }))?;
        if in_loop && pass.kind == Kind::Function {
            return Err(format!("'{name}' is a function pass, so it cannot stand inside loop(…)"));
        }
        let options: Vec<String> = options.split(';').filter(|option| !option.is_empty()).map(str::to_owned).collect();
        if let Some(option) = options.iter().find(|option| !accepts(&pass, option)) {
            let known = if pass.options.is_empty() { "none".into() } else { pass.options.join(", ") };
            return Err(format!("'{option}' is not an option of '{name}' (its options: {known})"));
        }
        self.steps.push(Step { pass, options, foreign: None });
        Ok(())
    }
}

fn split_options(element: &str) -> (&str, &str) {
    element.strip_suffix('>').and_then(|open| open.split_once('<')).unwrap_or((element, ""))
}

fn accepts(pass: &Pass, option: &str) -> bool {
    match option.split_once('=') {
        Some((name, number)) => pass.options.contains(&&option[..=name.len()]) && number.parse::<u64>().is_ok(),
        None if pass.options.contains(&"N") => option.parse::<std::num::NonZeroU64>().is_ok(),
        None => pass.options.contains(&option.strip_prefix("no-").unwrap_or(option)),
    }
}

fn unknown_pass(name: &str) -> String {
    let nearest =
        PASSES.iter().min_by_key(|pass| strsim::damerau_levenshtein(pass.name, name)).map_or("", |pass| pass.name);
    format!("unknown pass '{name}'; the nearest is '{nearest}', and -print-passes lists them all")
}
