//! The loop passes, with the flags that make them act whatever it costs.

use fastrand::Rng;

/// A pipeline, the flags that it always gets, and those that it gets now and then. `a|b` is either value.
const RECIPES: [(&str, &str, &str); 31] = [
    (
        "loop-vectorize",
        "force-vector-width=2|4|8 force-vector-interleave=1|2|3",
        "prefer-predicate-over-epilogue=predicate-dont-vectorize enable-interleaved-mem-accesses prefer-inloop-reductions",
    ),
    ("loop-vectorize", "force-vector-width=4|8 epilogue-vectorization-force-VF=2", "enable-early-exit-vectorization"),
    ("loop-vectorize", "force-vector-width=1 force-vector-interleave=2|4", "force-ordered-reductions"),
    (
        "loop-vectorize",
        "mtriple=x86_64-linux-gnu mcpu=skx vectorizer-min-trip-count=2",
        "enable-masked-interleaved-mem-accesses",
    ),
    ("loop-vectorize", "mtriple=aarch64-linux-gnu mattr=+sve2", "sve-tail-folding=all force-target-instruction-cost=1"),
    ("loop-vectorize", "mtriple=riscv64-linux-gnu mattr=+v", "force-target-instruction-cost=1"),
    (
        "loop-unroll",
        "unroll-runtime unroll-count=2|3|4",
        "unroll-runtime-multi-exit unroll-runtime-epilog=false unroll-remainder",
    ),
    ("loop-unroll", "", "unroll-force-peel-count=1|2 unroll-allow-partial unroll-add-parallel-reductions"),
    ("loop(loop-unroll-and-jam)", "allow-unroll-and-jam unroll-and-jam-count=2|3|4", "unroll-runtime"),
    ("loop(loop-interchange)", "cache-line-size=64 loop-interchange-profitabilities=ignore", ""),
    ("loop(loop-interchange)", "cache-line-size=64 loop-interchange-threshold=-100", ""),
    ("loop-simplify,loop-fusion", "", "loop-fusion-peel-max-count=3"),
    ("loop-simplify,loop-distribute", "enable-loop-distribute", ""),
    ("loop(loop-flatten)", "loop-flatten-cost-threshold=100", "loop-flatten-widen-iv=false"),
    ("loop(loop-idiom)", "", "mtriple=x86_64-linux-gnu"),
    ("irce", "irce-skip-profitability-checks", ""),
    ("loop-mssa(licm)", "", ""),
    ("loop(indvars)", "", "replexitval=always mtriple=x86_64-linux-gnu"),
    ("loop(loop-reduce)", "", "mtriple=x86_64-linux-gnu|aarch64-linux-gnu"),
    ("loop(loop-deletion)", "", ""),
    ("loop-mssa(simple-loop-unswitch<nontrivial>)", "unswitch-threshold=1000", ""),
    ("loop-load-elim", "", ""),
    ("loop-simplify,loop-versioning", "", ""),
    ("loop(loop-versioning-licm)", "licm-versioning-invariant-threshold=0", ""),
    ("loop(loop-bound-split)", "", ""),
    ("loop(loop-rotate)", "", ""),
    ("loop(loop-simplifycfg)", "", ""),
    ("loop(loop-term-fold)", "", "mtriple=riscv64-linux-gnu"),
    ("loop(loop-unroll-full)", "", ""),
    ("loop(indvars,loop-deletion),gvn", "", ""),
    ("default<O2>", "", "unroll-runtime"),
];

/// Those of the recipes that one optimizer has the passes for, with the flags that it has.
pub struct Recipes(Vec<(&'static str, Vec<&'static str>, Vec<&'static str>)>);

impl Recipes {
    /// `passes` and `help` are what the optimizer prints of its passes and of its flags.
    pub fn known_to(passes: &str, help: &str) -> Self {
        let mentions = |text: &str, word: &str| {
            let mut words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
            words.any(|it| it.trim_start_matches('-') == word)
        };
        let known = |flags: &'static str| {
            flags.split_whitespace().filter(|flag| mentions(help, flag.split('=').next().unwrap_or(flag))).collect()
        };
        let has_passes = |pipeline| {
            crate::facts::transforms_in(pipeline).iter().all(|it| it.starts_with("default") || mentions(passes, it))
        };
        let usable = RECIPES.into_iter().filter(|recipe| has_passes(recipe.0));
        Self(usable.map(|(pipeline, always, sometimes)| (pipeline, known(always), known(sometimes))).collect())
    }

    /// The flags of one command.
    pub fn pick(&self, random: &mut Rng) -> Vec<String> {
        let Some((pipeline, always, sometimes)) = random.choice(&self.0) else { return Vec::new() };
        let flags: Vec<_> = always.iter().chain(sometimes.iter().filter(|_| random.u32(..3) == 0)).collect();
        let spell = |flag: &&str| match flag.split_once('=') {
            Some((name, values)) => {
                format!("-{name}={}", random.choice(values.split('|').collect::<Vec<_>>()).unwrap_or(values))
            }
            None => format!("-{flag}"),
        };
        [format!("-passes={pipeline}")].into_iter().chain(flags.into_iter().map(spell)).collect()
    }
}
