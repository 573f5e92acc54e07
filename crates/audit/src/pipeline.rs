//! The passes that a command runs, and their names in `opt`.

use std::io;

use super::session::Session;

/// Classes, without `Pass`, whose names in `opt` are not just their words.
const IRREGULAR: [(&str, &str); 32] = [
    ("AlwaysInliner", "always-inline"),
    ("ArgumentPromotion", "argpromotion"),
    ("BreakCriticalEdges", "break-crit-edges"),
    ("CanonicalizeFreezeInLoops", "canon-freeze"),
    ("ConstantHoisting", "consthoist"),
    ("ControlHeightReduction", "chr"),
    ("CorrelatedValuePropagation", "correlated-propagation"),
    ("DeadArgumentElimination", "deadargelim"),
    ("GCOVProfiler", "insert-gcov-profiling"),
    ("HotColdSplitting", "hotcoldsplit"),
    ("IndVarSimplify", "indvars"),
    ("Inliner", "inline"),
    ("InstrProfilingLowering", "instrprof"),
    ("AddressSanitizer", "asan"),
    ("LoopFullUnroll", "loop-unroll-full"),
    ("LoopFuse", "loop-fusion"),
    ("LoopIdiomRecognize", "loop-idiom"),
    ("LoopLoadElimination", "loop-load-elim"),
    ("LoopStrengthReduce", "loop-reduce"),
    ("LowerExpectIntrinsic", "lower-expect"),
    ("MemorySanitizer", "msan"),
    ("MergedLoadStoreMotion", "mldst-motion"),
    ("MergeFunctions", "mergefunc"),
    ("PGOInstrumentationGen", "pgo-instr-gen"),
    ("PGOInstrumentationUse", "pgo-instr-use"),
    ("PostOrderFunctionAttrs", "function-attrs"),
    ("Promote", "mem2reg"),
    ("RegToMem", "reg2mem"),
    ("SanitizerCoverage", "sancov-module"),
    ("Sinking", "sink"),
    ("StructurizeCFG", "structurizecfg"),
    ("WarnMissedTransformations", "transform-warning"),
];

/// Passes that pass managers run by themselves, so that a printed pipeline does not list them.
const IMPLIED: [&str; 2] = ["loop-simplify", "lcssa"];

pub struct Pass {
    pub name: String,
    /// With its options, inside the adaptors that run it: a pipeline of this pass alone.
    pub alone: String,
    pub is_loop_pass: bool,
}

pub struct Pipeline {
    /// In the order in which a function meets them.
    pub passes: Vec<Pass>,
}

impl Pipeline {
    pub fn of(session: &Session) -> io::Result<Self> {
        let job = session.compilation.optimizing(&session.file("")?, ["-print-pipeline-passes"]);
        // LLVM cannot read back every pipeline that it prints, and then opt fails. Names are guessed in that case.
        let unchecked = || session.output(&job.clone().with(["-disable-pipeline-verification"]));
        let text = session.output(&job).or_else(|_| unchecked()).unwrap_or_default();
        Ok(Self::parse(text.lines().next().unwrap_or_default()))
    }

    fn parse(text: &str) -> Self {
        let (mut passes, mut adaptors) = (Vec::new(), Vec::new());
        for piece in text.split_inclusive([',', '(', ')']) {
            let word = piece.trim_end_matches([',', '(', ')']);
            let name = word.split('<').next().unwrap_or_default();
            if piece.ends_with('(') {
                adaptors.push(name);
            } else if !name.is_empty() {
                let is_loop_pass = adaptors.iter().any(|adaptor| adaptor.starts_with("loop"));
                let innermost = adaptors.iter().rfind(|it| ["function", "loop", "loop-mssa", "cgscc"].contains(it));
                let alone = innermost.map_or(word.into(), |adaptor| format!("{adaptor}({word})"));
                passes.push(Pass { name: name.into(), alone, is_loop_pass });
            }
            if piece.ends_with(')') {
                adaptors.pop();
            }
        }
        if !passes.is_empty() {
            let implied =
                |name: &str| Pass { name: name.into(), alone: format!("function({name})"), is_loop_pass: false };
            passes.extend(IMPLIED.map(implied));
        }
        Self { passes }
    }

    /// Whether every pass works on one function at a time.
    pub fn is_local(&self) -> bool {
        let is_local = |pass: &Pass| pass.is_loop_pass || pass.alone.starts_with("function(") || pass.name == "verify";
        // opt lists the pass that writes its output too.
        let mut passes = self.passes.iter().filter(|pass| !["print", "PrintModulePass"].contains(&pass.name.as_str()));
        !self.passes.is_empty() && passes.all(is_local)
    }

    /// The name of the one pass that the command asks for, if there is only one.
    pub fn only_pass(&self) -> Option<String> {
        let is_asked_for =
            |name: &&str| !IMPLIED.contains(name) && !["verify", "print", "PrintModulePass"].contains(name);
        let mut names = self.passes.iter().map(|pass| pass.name.as_str()).filter(is_asked_for);
        names.next().filter(|_| names.next().is_none()).map(str::to_owned)
    }

    /// The name in `opt` of the pass that dumps call by its class, such as `SimplifyCFGPass`.
    pub fn name_of(&self, class: &str) -> String {
        let class = class.split('<').next().unwrap_or_default().rsplit("::").next().unwrap_or_default();
        let class = class.strip_suffix("Pass").unwrap_or(class);
        if let Some(&(_, name)) = IRREGULAR.iter().find(|&&(known, _)| known == class) {
            return name.into();
        }
        match self.passes.iter().find(|pass| pass.name.replace('-', "").eq_ignore_ascii_case(class)) {
            Some(pass) => pass.name.clone(),
            None => heck::AsKebabCase(class).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_get_their_names_and_passes_their_adaptors() {
        let pipeline = Pipeline::parse("ipsccp,cgscc(devirt<4>(function<a>(simplifycfg<b;c>,loop-mssa(licm)),inline))");
        let alone: Vec<&str> = pipeline.passes.iter().map(|pass| pass.alone.as_str()).collect();
        assert_eq!(alone[..4], ["ipsccp", "function(simplifycfg<b;c>)", "loop-mssa(licm)", "cgscc(inline)"]);
        let names = ["SimplifyCFGPass", "LoopFullUnrollPass", "acme::FoldLoopsPass"].map(|it| pipeline.name_of(it));
        assert_eq!(names, ["simplifycfg", "loop-unroll-full", "fold-loops"]);
    }
}
