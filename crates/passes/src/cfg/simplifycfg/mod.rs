//! `simplifycfg`: makes the control-flow graph smaller, by rules that each look at a block and its neighbours.
//!
//! A rule either keeps the instructions on every path, removes a path that has undefined behaviour, or runs a few
//! harmless instructions on more paths than before, which costs them the facts that hold only where they stood. Each
//! file says why its own rules are sound.
//!
//! No rule bypasses or copies a loop header, gives a loop more latches through an empty block, or lets one branch close
//! two loops. So loops keep their identity, and hints stay on back edges. There is no model of the target, and it leaves
//! the handlers of Windows exceptions alone.

mod branches;
mod common_code;
mod common_destination;
mod comparisons;
mod exceptions;
mod exits;
mod selects;
mod speculation;
mod switches;
mod tables;
mod undefined;

use backedge_ir::{Block, Function, Op};

use crate::context::{Context, RemarkKind};
use crate::utils::cfg::graph::Graph;

pub const OPTIONS: &[&str] = &[
    "bonus-inst-threshold=",
    "forward-switch-cond",
    "hoist-common-insts",
    "hoist-loads-stores-with-cond-faulting",
    "keep-loops",
    "simplify-cond-branch",
    "sink-common-insts",
    "speculate-blocks",
    "speculate-unpredictables",
    "switch-range-to-icmp",
    "switch-to-arithmetic",
    "switch-to-lookup",
];

/// A round follows up each change nearby. Further rounds are for what a change makes possible far away.
const MAX_ROUNDS: usize = 8;
/// In a function with more blocks, a further round needs a reason. Without one it removes one instruction in 30,000.
const FEW_BLOCKS: usize = 12;

struct Options {
    /// How many instructions besides its condition may be speculated to fold a branch into the one before it.
    bonus_insts: usize,
    hoist_common: bool,
    sink_common: bool,
    simplify_branches: bool,
    speculate_blocks: bool,
    switch_range_to_icmp: bool,
    switch_to_lookup: bool,
}

impl Options {
    fn read(cx: &Context) -> Self {
        Self {
            bonus_insts: cx.number("bonus-inst-threshold").map_or(1, |number| number.min(1024) as usize),
            hoist_common: cx.flag("hoist-common-insts").unwrap_or(false),
            sink_common: cx.flag("sink-common-insts").unwrap_or(false),
            simplify_branches: cx.flag("simplify-cond-branch").unwrap_or(true),
            speculate_blocks: cx.flag("speculate-blocks").unwrap_or(true),
            switch_range_to_icmp: cx.flag("switch-range-to-icmp").unwrap_or(false),
            switch_to_lookup: cx.flag("switch-to-lookup").unwrap_or(false),
        }
    }
}

pub fn run(func: &mut Function, cx: &mut Context) {
    let has_nothing_to_say = !cx.has_options() && !cx.wants(RemarkKind::Missed);
    if has_nothing_to_say && cx.progress.cfg_simplified_at == Some(func.version()) {
        return;
    }
    let options = Options::read(cx);
    let graph = &mut Graph::new(func);
    for round in 0..MAX_ROUNDS {
        let version = graph.func.version();
        graph.begin_round();
        undefined::cut_off_dead_ends(graph, cx);
        if round == 0 {
            exits::merge(graph, cx);
        }
        while let Some(block) = graph.next_block() {
            let block = graph.tidy(block);
            if simplify_block(graph, cx, &options, block) {
                graph.revisit_around(block);
            }
        }
        graph.end_round(cx);
        if graph.func.version() == version {
            cx.progress.cfg_simplified_at = Some(version).filter(|_| !cx.has_options());
            break;
        }
        if !graph.calls_for_round && graph.func.blocks().nth(FEW_BLOCKS).is_some() {
            break;
        }
    }
    graph.finish();
}

/// Applies the first rule that fits, and returns whether there was one.
fn simplify_block(graph: &mut Graph, cx: &mut Context, options: &Options, block: Block) -> bool {
    if undefined::remove_undefined_edge(graph, cx, block)
        || (options.sink_common && common_code::sink(graph, cx, block))
    {
        return true;
    }
    match graph.func.op(graph.func.terminator(block)) {
        Op::Jump => graph.bypass_if_empty(block) || exceptions::merge_equal_pads(graph, cx, block),
        Op::Branch => {
            branches::fold_decided(graph, cx, block)
                || (options.simplify_branches
                    && (comparisons::merge_with_predecessor(graph, cx, block)
                        || comparisons::chain_to_switch(graph, cx, block)
                        || common_destination::fold(graph, cx, block, options.bonus_insts)
                        || common_code::hoist(graph, cx, block, options.hoist_common)
                        || (options.speculate_blocks && selects::flatten_branch(graph, cx, block))
                        || branches::thread(graph, cx, block)))
        }
        Op::Switch => {
            branches::fold_decided(graph, cx, block)
                || branches::unfold_select(graph, cx, block)
                || switches::remove_needless_cases(graph, cx, block)
                || comparisons::merge_with_predecessor(graph, cx, block)
                || switches::merge_equal_arms(graph, cx, block)
                || switches::to_branch(graph, cx, block, options.switch_range_to_icmp)
                || selects::flatten_switch(graph, cx, block)
                || (options.switch_to_lookup && tables::to_lookup(graph, cx, block))
                || common_code::hoist(graph, cx, block, options.hoist_common)
        }
        Op::IndirectBr => branches::unfold_select(graph, cx, block) || branches::prune_indirect(graph, cx, block),
        Op::Resume | Op::CleanupRet => exceptions::remove_empty_cleanup(graph, cx, block),
        Op::Unreachable => undefined::spread_unreachable(graph, cx, block),
        _ => false,
    }
}
