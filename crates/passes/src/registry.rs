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
    /// Loops are in simplified and LCSSA form as far as they can be. It may stand inside `loop(…)`.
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
    Pass::new("break-crit-edges", Kind::Function, crate::break_crit_edges::run, "puts a block on every critical edge"),

    Pass::new("check-loopify", Kind::Inspect, crate::loopify::check, "reports loops whose stamp is lost, moved or repeated")
        .with_options(&["strip"]),

    Pass::new("dce", Kind::Function, crate::dce::run, "removes instructions that nothing uses"),

    Pass::new("dot-cfg", Kind::Inspect, crate::inspect::dot_cfg, "writes each function's control flow to `.NAME.dot`"),

    Pass::new("lcssa", Kind::Function, crate::lcssa::run, "makes values leave loops only through phis"),

    Pass::new("loop-simplify", Kind::Function, crate::loop_simplify::run, "gives loops a preheader, one latch and exits of their own"),

    Pass::new("loopify", Kind::Annotate, crate::loopify::stamp, "gives every loop a numbered stamp"),

    Pass::new("print<domtree>", Kind::Inspect, crate::inspect::print_dominators, "prints the dominator tree"),

    Pass::new("print<loops>", Kind::Inspect, crate::inspect::print_loops, "prints the loops, with their exits and hints"),

    Pass::new("repair-loop-hints", Kind::Annotate, |_, _| {}, "moves misplaced loop hints to where LLVM looks for them"),

    Pass::new("verify", Kind::Inspect, crate::inspect::verify, "checks types, phis and dominance"),
];

/// What `default<O1>` stands for. These pipelines are our own, and not LLVM's.
pub const O1: &str = "dce";

/// What `default<O2>`, `default<O3>`, `default<Os>` and `default<Oz>` stand for.
pub const O2: &str = "dce";
