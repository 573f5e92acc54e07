//! The table of passes.

use backedge_ir::Function;

use backedge_passes::context::Context;
use backedge_passes::ipo::{self, Callees, Program};
use backedge_passes::{cfg, inspect, loops, nests, pragmas, scalar};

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

/// What a pass works on.
#[derive(Clone, Copy)]
pub enum Run {
    Function(fn(&mut Function, &mut Context)),
    /// One function at a time, callees before their callers.
    BottomUp(for<'m> fn(&mut Function<'m>, &Callees<'m>, &mut Context)),
    Module(fn(&mut Program, &mut Context)),
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub kind: Kind,
    pub run: Run,
    /// What may stand in `name<…>`. A flag may be negated with `no-`; one that ends in `=` takes a number, and
    /// `N` is a positive number.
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
        Self::of_any_reach(name, kind, Run::Function(run), summary)
    }

    const fn of_any_reach(name: &'static str, kind: Kind, run: Run, summary: &'static str) -> Self {
        Self { name, kind, run, options: &[], summary }
    }

    const fn on_module(name: &'static str, run: fn(&mut Program, &mut Context), summary: &'static str) -> Self {
        Self::of_any_reach(name, Kind::Function, Run::Module(run), summary)
    }

    /// Whether it needs all functions in memory at once.
    pub fn sees_module(&self) -> bool {
        !matches!(self.run, Run::Function(_))
    }

    const fn with_options(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }
}

/// In the order of their names.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    Pass::new("adce", Kind::Function, scalar::adce::run, "removes code and branches that no effect depends on")
        .with_options(scalar::adce::OPTIONS),
    Pass::of_any_reach("always-inline", Kind::Annotate, Run::BottomUp(ipo::inline::run_always), "inlines the calls of `alwaysinline` functions"),
    Pass::new("break-crit-edges", Kind::Function, cfg::break_crit_edges::run, "puts a block on every critical edge"),
    Pass::new("check-loopify", Kind::Inspect, pragmas::loopify::check, "reports loops whose stamp is lost, moved or repeated")
        .with_options(&["strip"]),
    Pass::new("correlated-propagation", Kind::Function, scalar::correlated_propagation::run, "simplifies by the ranges that the branches above allow"),
    Pass::new("dce", Kind::Function, scalar::dce::run, "removes instructions that nothing uses"),
    Pass::new("dot-cfg", Kind::Inspect, inspect::dot_cfg, "writes each function's control flow to `.NAME.dot`"),
    Pass::new("dse", Kind::Function, scalar::dse::run, "removes stores that nothing reads"),
    Pass::new("early-cse", Kind::Function, scalar::early_cse::run, "reuses values, loads and calls along the dominator tree")
        .with_options(scalar::early_cse::OPTIONS),
    Pass::on_module("elim-avail-extern", ipo::globaldce::drop_available_bodies, "turns `available_externally` definitions into declarations"),
    Pass::of_any_reach("function-attrs", Kind::Function, Run::BottomUp(ipo::function_attrs::run), "infers what functions do to memory and to their arguments")
        .with_options(ipo::function_attrs::OPTIONS),
    Pass::on_module("globaldce", ipo::globaldce::run, "removes the functions and variables that nothing needs")
        .with_options(ipo::globaldce::OPTIONS),
    Pass::on_module("globalopt", ipo::globalopt::run, "finds local variables that are never changed, or never read"),
    Pass::new("gvn", Kind::Function, scalar::gvn::run, "removes redundant values and loads, across blocks")
        .with_options(scalar::gvn::OPTIONS),
    Pass::new("indvars", Kind::Loop, loops::indvars::run, "computes exit values, widens counters and folds comparisons by range")
        .with_options(loops::indvars::OPTIONS),
    Pass::of_any_reach("inline", Kind::Function, Run::BottomUp(ipo::inline::run), "inlines the calls that are worth it, callees first")
        .with_options(ipo::inline::OPTIONS),
    Pass::new("instcombine", Kind::Function, scalar::instcombine::run, "rewrites a few instructions at a time into fewer or plainer ones")
        .with_options(scalar::instcombine::OPTIONS),
    Pass::new("instnamer", Kind::Annotate, |func, _| func.name_the_unnamed(), "names each argument, block and value that has only a number"),
    Pass::new("instsimplify", Kind::Function, scalar::instsimplify::run, "replaces instructions with constants and values that exist")
        .with_options(scalar::instsimplify::OPTIONS),
    Pass::on_module("ipsccp", ipo::ipsccp::run, "propagates constants through arguments and results")
        .with_options(ipo::ipsccp::OPTIONS),
    Pass::new("jump-threading", Kind::Function, cfg::jump_threading::run, "skips branches whose outcome an edge decides")
        .with_options(cfg::jump_threading::OPTIONS),
    Pass::new("lcssa", Kind::Function, loops::lcssa::run, "makes values leave loops only through phis"),
    Pass::new("licm", Kind::Loop, loops::licm::run, "hoists, sinks and promotes what does not change in a loop")
        .with_options(loops::licm::OPTIONS),
    Pass::new("loop-deletion", Kind::Loop, loops::loop_deletion::run, "removes loops that do nothing, and back edges never taken"),
    Pass::new("loop-distribute", Kind::Loop, nests::distribute::run, "splits loops into as many as their dependences allow"),
    Pass::new("loop-fusion", Kind::Loop, nests::fusion::run, "joins loops that follow each other and run equally often"),
    Pass::new("loop-idiom", Kind::Loop, loops::loop_idiom::run, "turns the stores of a loop into `memset` or `memcpy`"),
    Pass::new("loop-interchange", Kind::Loop, nests::reorder::interchange, "puts the loops of a nest in the best order"),
    Pass::new("loop-nest", Kind::Loop, nests::auto::run, "interchanges, tiles, jams and vectorizes nests where that is a clear gain"),
    Pass::new("loop-rotate", Kind::Loop, loops::loop_rotate::run, "moves a loop's test from its top to its bottom")
        .with_options(loops::loop_rotate::OPTIONS),
    Pass::new("loop-simplify", Kind::Function, loops::loop_simplify::run, "gives loops a preheader, one latch and exits of their own"),
    Pass::new("loop-tile", Kind::Loop, nests::reorder::tile, "tiles each nest, with N iterations of each loop to a tile")
        .with_options(nests::reorder::TILE_OPTIONS),
    Pass::new("loop-unroll", Kind::Loop, pragmas::unroll::run, "unrolls loops as their pragmas ask, and small ones fully")
        .with_options(pragmas::unroll::OPTIONS),
    Pass::new("loop-unroll-and-jam", Kind::Loop, nests::lanes::jam, "runs several outer iterations through the inner loops together"),
    Pass::new("loop-unroll-full", Kind::Loop, pragmas::unroll::run_full, "unrolls only where no loop is left"),
    Pass::new("loop-vectorize-outer", Kind::Loop, nests::lanes::vectorize, "vectorizes the outer loops whose pragmas ask for it"),
    Pass::new("loopify", Kind::Annotate, pragmas::loopify::stamp, "gives every loop a numbered stamp"),
    Pass::new("lower-expect", Kind::Function, cfg::lower_expect::run, "turns `llvm.expect` into branch weights"),
    Pass::new("mem2reg", Kind::Function, scalar::mem2reg::run, "turns allocas that are only loaded and stored into SSA values"),
    Pass::new("memcpyopt", Kind::Function, scalar::memcpyopt::run, "removes copies into and out of temporaries"),
    Pass::new("print<da>", Kind::Inspect, inspect::dependences::run, "prints the dependences in each loop nest"),
    Pass::new("print<domtree>", Kind::Inspect, inspect::print_dominators, "prints the dominator tree"),
    Pass::new("print<loops>", Kind::Inspect, inspect::print_loops, "prints the loops, with their exits and hints"),
    Pass::new("print<nest>", Kind::Inspect, inspect::nests::run, "prints each nest as a tree, with its dependences and assumptions"),
    Pass::new("print<scalar-evolution>", Kind::Inspect, inspect::scalar_evolution::print, "prints recurrences and trip counts"),
    Pass::new("reassociate", Kind::Function, scalar::reassociate::run, "regroups sums and products so that terms fold or cancel"),
    Pass::new("repair-loop-hints", Kind::Annotate, |_, _| {}, "moves misplaced loop hints to where LLVM looks for them"),
    Pass::new("sccp", Kind::Function, scalar::sccp::run, "propagates constants and ranges along the edges that can run")
        .with_options(scalar::sccp::OPTIONS),
    Pass::new("simple-loop-unswitch", Kind::Loop, loops::unswitch::run, "moves branches on invariant conditions out of loops")
        .with_options(loops::unswitch::OPTIONS),
    Pass::new("simplifycfg", Kind::Function, cfg::simplifycfg::run, "merges blocks, folds branches and turns them into selects")
        .with_options(cfg::simplifycfg::OPTIONS),
    Pass::new("sroa", Kind::Function, scalar::sroa::run, "splits allocas into their parts and promotes those")
        .with_options(scalar::sroa::OPTIONS),
    Pass::new("tailcallelim", Kind::Function, cfg::tailcallelim::run, "marks tail calls, and turns tail recursion into a loop"),
    Pass::new("verify", Kind::Inspect, inspect::verify, "checks types, phis and dominance"),
];
