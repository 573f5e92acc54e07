//! The table of passes.

use backedge_ir::Function;

use crate::pipeline::Context;

/// What the pipeline sees to before it runs a pass. Each kind gets all that the ones before it get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Reads the function as it is.
    Inspect,
    /// Hints are on the edges. It runs on `optnone` functions too.
    Annotate,
    /// Unreachable code is gone, so every block that has a successor is reachable.
    Function,
    /// Loops are in simplified and LCSSA form as far as they can be. It may stand inside `loop(…)`, and is skipped if there has never been a cycle.
    Loop,
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub kind: Kind,
    pub run: fn(&mut Function, &mut Context),
    /// What may stand in `name<…>`. A flag may be negated with `no-`; one that ends in `=` takes a number.
    pub options: &'static [&'static str],
    pub summary: &'static str,
}

impl Pass {
    pub const fn new(
        name: &'static str,
        kind: Kind,
        run: fn(&mut Function, &mut Context),
        summary: &'static str,
    ) -> Self {
        Self { name, kind, run, options: &[], summary }
    }

    const fn with_options(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }
}

/// In the order of their names.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    Pass::new("adce", Kind::Function, crate::adce::run, "removes code and branches that no effect depends on")
        .with_options(crate::adce::OPTIONS),
    Pass::new("break-crit-edges", Kind::Function, crate::break_crit_edges::run, "puts a block on every critical edge"),
    Pass::new("check-loopify", Kind::Inspect, crate::loopify::check, "reports loops whose stamp is lost, moved or repeated")
        .with_options(&["strip"]),
    Pass::new("dce", Kind::Function, crate::dce::run, "removes instructions that nothing uses"),
    Pass::new("dot-cfg", Kind::Inspect, crate::inspect::dot_cfg, "writes each function's control flow to `.NAME.dot`"),
    Pass::new("early-cse", Kind::Function, crate::early_cse::run, "reuses values, loads and calls along the dominator tree")
        .with_options(crate::early_cse::OPTIONS),
    Pass::new("gvn", Kind::Function, crate::gvn::run, "removes redundant values and loads, across blocks")
        .with_options(crate::gvn::OPTIONS),
    Pass::new("indvars", Kind::Loop, crate::indvars::run, "computes exit values, widens counters and folds comparisons by range")
        .with_options(crate::indvars::OPTIONS),
    Pass::new("instsimplify", Kind::Function, crate::instsimplify::run, "replaces instructions with constants and values that exist")
        .with_options(crate::instsimplify::OPTIONS),
    Pass::new("jump-threading", Kind::Function, crate::jump_threading::run, "skips branches whose outcome an edge decides")
        .with_options(crate::jump_threading::OPTIONS),
    Pass::new("lcssa", Kind::Function, crate::lcssa::run, "makes values leave loops only through phis"),
    Pass::new("licm", Kind::Loop, crate::licm::run, "hoists, sinks and promotes what does not change in a loop")
        .with_options(crate::licm::OPTIONS),
    Pass::new("loop-deletion", Kind::Loop, crate::loop_deletion::run, "removes loops that do nothing, and back edges never taken"),
    Pass::new("loop-rotate", Kind::Loop, crate::loop_rotate::run, "moves a loop's test from its top to its bottom")
        .with_options(crate::loop_rotate::OPTIONS),
    Pass::new("loop-simplify", Kind::Function, crate::loop_simplify::run, "gives loops a preheader, one latch and exits of their own"),
    Pass::new("loop-unroll", Kind::Loop, crate::unroll::run, "unrolls loops as their pragmas ask, and small ones fully")
        .with_options(crate::unroll::OPTIONS),
    Pass::new("loop-unroll-and-jam", Kind::Loop, crate::jam::run, "runs several outer iterations through the inner loops together"),
    Pass::new("loop-unroll-full", Kind::Loop, crate::unroll::run_full, "unrolls only where no loop is left"),
    Pass::new("loopify", Kind::Annotate, crate::loopify::stamp, "gives every loop a numbered stamp"),
    Pass::new("mem2reg", Kind::Function, crate::mem2reg::run, "turns allocas that are only loaded and stored into SSA values"),
    Pass::new("print<da>", Kind::Inspect, crate::print_dependences::run, "prints the dependences in each loop nest"),
    Pass::new("print<domtree>", Kind::Inspect, crate::inspect::print_dominators, "prints the dominator tree"),
    Pass::new("print<loops>", Kind::Inspect, crate::inspect::print_loops, "prints the loops, with their exits and hints"),
    Pass::new("print<scalar-evolution>", Kind::Inspect, crate::evolution::print, "prints recurrences and trip counts"),
    Pass::new("repair-loop-hints", Kind::Annotate, |_, _| {}, "moves misplaced loop hints to where LLVM looks for them"),
    Pass::new("sccp", Kind::Function, crate::sccp::run, "propagates constants and ranges along the edges that can run")
        .with_options(crate::sccp::OPTIONS),
    Pass::new("simplifycfg", Kind::Function, crate::simplifycfg::run, "merges blocks, folds branches and turns them into selects")
        .with_options(crate::simplifycfg::OPTIONS),
    Pass::new("sroa", Kind::Function, crate::sroa::run, "splits allocas into their parts and promotes those")
        .with_options(crate::sroa::OPTIONS),
    Pass::new("verify", Kind::Inspect, crate::inspect::verify, "checks types, phis and dominance"),
];

/// What `default<O1>` stands for. These pipelines are our own, and not LLVM's.
pub const O1: &str = "sroa,early-cse,simplifycfg,instsimplify,loop-mssa(loop-rotate,licm),adce,simplifycfg";

/// What `default<O2>`, `default<O3>`, `default<Os>` and `default<Oz>` stand for.
pub const O2: &str = "sroa,early-cse<memssa>,simplifycfg,instsimplify,jump-threading,loop-mssa(loop-rotate,licm),\
    loop(indvars,loop-deletion),early-cse<memssa>,simplifycfg,loop(loop-unroll-and-jam,loop-unroll),\
    sroa,gvn,sccp,loop-mssa(licm),adce,simplifycfg<hoist-common-insts;sink-common-insts>";
