//! Passes that only look: `verify`, `print<domtree>`, `print<loops>` and `dot-cfg`.

pub mod dependences;
pub mod nests;
pub mod scalar_evolution;

use backedge_ir::{Block, Function, Loop, LoopForest, Op, PropertyKind};
use backedge_text::{LocalNames, describe_inst, describe_node};

use crate::context::Context;

/// Indentation stops growing here, so that the output stays linear in the input.
const MAX_INDENT: usize = 40;

pub fn verify(func: &mut Function, cx: &mut Context) {
    if let Some(problem) = invalidity(func) {
        cx.fail(func, problem);
    }
}

/// What the verifier has against the function.
pub fn invalidity(func: &Function) -> Option<String> {
    let error = backedge_ir::verify(func).err()?;
    Some(format!("{}: {}", error.message, describe_inst(func, &LocalNames::new(func), error.inst)))
}

fn indent(depth: u32) -> String {
    "  ".repeat((depth as usize).min(MAX_INDENT))
}

pub fn print_dominators(func: &mut Function, cx: &mut Context) {
    let (dominators, names) = (func.dominators(), LocalNames::new(func));
    cx.print(format!("Dominator tree for function '{}':", func.name()));
    for &block in dominators.preorder() {
        let level = dominators.depth(block) + 1;
        cx.print(format!("{}[{level}] {}", indent(level), names.block(block)));
    }
}

pub fn print_loops(func: &mut Function, cx: &mut Context) {
    // Finding the owner of each hint takes it off its branch, so that is done to a copy.
    let mut func = func.clone();
    func.lift_edge_data();
    let (loops, names) = (func.loops(), LocalNames::new(&func));
    cx.print(format!("Loop info for function '{}':", func.name()));
    let mut pending: Vec<Loop> = loops.outermost().iter().rev().copied().collect();
    while let Some(id) = pending.pop() {
        pending.extend(loops.children(id).iter().rev());
        print_loop(&func, &loops, id, &names, cx);
    }
    if loops.has_irreducible_cycle() {
        cx.print("There is also a cycle with several entries, which is not a loop.");
    }
}

fn print_loop(func: &Function, loops: &LoopForest, id: Loop, names: &LocalNames, cx: &mut Context) {
    let (header, margin) = (loops.header(id), indent(2 * (loops.depth(id) - 1)));
    let with_roles = |&block: &Block| {
        let is_latch = func.successors(block).any(|next| next == header);
        let roles =
            [(block == header, "<header>"), (is_latch, "<latch>"), (loops.is_exiting(func, id, block), "<exiting>")];
        roles.iter().filter(|role| role.0).fold(names.block(block), |text, role| text + role.1)
    };
    let blocks: Vec<String> = loops.blocks(id).iter().map(with_roles).collect();
    cx.print(format!("{margin}Loop at depth {} containing: {}", loops.depth(id), blocks.join(",")));

    let mut line = |title: &str, items: Vec<String>| {
        cx.print(format!("{margin}  {title}: {}", if items.is_empty() { "none".into() } else { items.join(", ") }));
    };
    let exit_edge =
        |edge: backedge_ir::Edge| format!("{} -> {}", names.block(edge.from), names.block(func.target(edge)));
    line("preheader", loops.preheader(func, id).into_iter().map(|block| names.block(block)).collect());
    line("exiting blocks", loops.exiting_blocks(func, id).map(|block| names.block(block)).collect());
    line("exit edges", loops.exit_edges(func, id).map(exit_edge).collect());
    line(
        "unique exit blocks",
        loops.unique_exit_blocks(func, id).into_iter().map(|block| names.block(block)).collect(),
    );
    let of_kind =
        |kind| func.loop_hints(header).of_kind(func.module, kind).map(|node| describe_node(func.module, node));
    line("hints", of_kind(PropertyKind::Request).chain(of_kind(PropertyKind::Promise)).collect());
}

pub fn dot_cfg(func: &mut Function, cx: &mut Context) {
    let mut func = func.clone();
    func.lower_edge_data();
    let (names, dominators) = (LocalNames::new(&func), func.dominators());
    let escape =
        |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l");
    let node = |block| format!("\"{}\"", escape(&names.block(block)));
    let title = escape(&format!("CFG for '{}' function", func.name()));
    let mut dot = format!("digraph \"{title}\" {{\n  label=\"{title}\";\n  node [shape=box, fontname=\"Courier\"];\n");
    for block in func.blocks() {
        let code: String =
            func.insts(block).map(|inst| format!("  {}\n", describe_inst(&func, &names, inst))).collect();
        dot +=
            &format!("  {} [label=\"{}\"];\n", node(block), escape(&format!("{}:\n{code}", &names.block(block)[1..])));
        let end = func.terminator(block);
        for edge in func.out_edges(block) {
            let label = match (func.op(end), edge.index()) {
                (Op::Branch, index) => ["T", "F"][index].into(),
                (Op::Switch, 0) => "default".into(),
                (Op::Switch, index) => names.value(&func, func.operand(end, index)),
                (Op::Invoke(_), 1) => "unwind".into(),
                _ => String::new(),
            };
            let style = if dominators.dominates(func.target(edge), block) { "dashed" } else { "solid" };
            dot += &format!("  {} -> {} [label=\"{label}\", style={style}];\n", node(block), node(func.target(edge)));
        }
    }
    cx.emit_file(&func, "dot", dot + "}\n");
}
