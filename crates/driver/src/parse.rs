//! LLVM's grammar for `-passes`.
//!
//! A function pass works on a whole function, and a loop pass takes all its loops in one batch. So the adaptors
//! `module(…)`, `function(…)` and `loop(…)` are checked and then flattened away. `cgscc(…)` marks its passes as part of
//! a walk up the call graph.

use std::sync::Arc;

use backedge_ir::Function;

use crate::levels::pipeline_of;
use crate::registry::{Kind, PASSES, Pass, Run};

/// A pass with its options.
#[derive(Clone)]
pub struct Step {
    pub pass: Pass,
    pub options: Vec<String>,
    /// Whether it runs on each function before the steps beside it that are so marked run on its callers.
    pub is_bottom_up: bool,
    /// What a pass does that is not in the registry.
    pub(crate) foreign: Option<ForeignPass>,
}

type ForeignPass = Arc<dyn Fn(&mut Function) + Send + Sync>;

impl Step {
    /// A pass from outside. Its output is always verified.
    pub fn foreign(name: &'static str, run: ForeignPass) -> Self {
        Self {
            pass: Pass::new(name, Kind::Function, |_, _| {}, ""),
            options: Vec::new(),
            is_bottom_up: false,
            foreign: Some(run),
        }
    }
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
}

/// The adaptors, outermost first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Adaptor {
    Module,
    CallGraph,
    Function,
    Loop,
}

/// As `-passes` takes it.
impl std::fmt::Display for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let spell = |step: &Step| match step.options.join(";") {
            options if options.is_empty() => step.pass.name.to_owned(),
            options => format!("{}<{options}>", step.pass.name),
        };
        let spell_run = |run: &[Step]| match run.iter().map(spell).collect::<Vec<_>>().join(",") {
            passes if run[0].is_bottom_up => format!("cgscc({passes})"),
            passes => passes,
        };
        f.write_str(
            &self.steps.chunk_by(|a, b| a.is_bottom_up == b.is_bottom_up).map(spell_run).collect::<Vec<_>>().join(","),
        )
    }
}

impl std::str::FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pipeline = Self::default();
        let mut open: Vec<Adaptor> = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (element, tail) = rest.split_at(rest.find([',', '(', ')']).unwrap_or(rest.len()));
            let (element, in_loop) = (element.trim(), open.contains(&Adaptor::Loop));
            if let Some(inside) = tail.strip_prefix('(') {
                open.push(match split_options(element).0 {
                    "loop" | "loop-mssa" => Adaptor::Loop,
                    "function" if !in_loop => Adaptor::Function,
                    "cgscc" | "devirt" if !in_loop => Adaptor::CallGraph,
                    "module" if !in_loop => Adaptor::Module,
                    _ => return Err(format!("'{element}' cannot hold passes here")),
                });
                rest = inside;
                continue;
            }
            pipeline.add(element, &open)?;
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
    fn add(&mut self, element: &str, open: &[Adaptor]) -> Result<(), String> {
        let in_loop = open.contains(&Adaptor::Loop);
        let find = |name: &str| PASSES.iter().find(|pass| pass.name == name).copied();
        let (name, options) = if find(element).is_some() { (element, "") } else { split_options(element) };
        let expansion = match (name, options) {
            ("", _) => return Err("the pipeline has an empty place where a pass should be".into()),
            // Analyses are computed when a pass asks, and forgotten when it edits.
            ("require" | "invalidate" | "no-op-module" | "no-op-cgscc" | "no-op-function" | "no-op-loop", _) => {
                Some(String::new())
            }
            ("default", level) if let Some(passes) = pipeline_of(level).filter(|_| !in_loop) => Some(passes),
            ("default", _) => return Err("'default' stands outside loops, and takes O0, O1, O2, O3, Os or Oz".into()),
            _ => None,
        };
        if let Some(expansion) = expansion {
            self.steps.extend(expansion.parse::<Self>()?.steps);
            return Ok(());
        }
        let pass = find(name).ok_or_else(|| unknown_pass(if name == "print" { element } else { name }))?;
        if pass.sees_module() && open.iter().any(|&adaptor| adaptor >= Adaptor::Function) {
            return Err(format!(
                "'{name}' works on more than one function, so it cannot stand inside function(…) or loop(…)"
            ));
        }
        if in_loop && pass.kind == Kind::Function {
            return Err(format!("'{name}' is a function pass, so it cannot stand inside loop(…)"));
        }
        let options: Vec<String> = options.split(';').filter(|option| !option.is_empty()).map(str::to_owned).collect();
        if let Some(option) = options.iter().find(|option| !accepts(&pass, option)) {
            let known = if pass.options.is_empty() { "none".into() } else { pass.options.join(", ") };
            return Err(format!("'{option}' is not an option of '{name}' (its options: {known})"));
        }
        let is_bottom_up = match pass.run {
            Run::Function(_) => open.contains(&Adaptor::CallGraph),
            Run::BottomUp(_) => true,
            Run::Module(_) => false,
        };
        self.steps.push(Step { pass, options, is_bottom_up, foreign: None });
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
