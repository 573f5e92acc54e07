//! `print<da>`: the dependences between the loads and stores of each loop nest.

use backedge_analysis::memory::AliasAnalysis;
use backedge_ir::{Function, Op};
use backedge_nest::lift::{MAX_ACCESSES, Source};
use backedge_nest::query::{Level, dependences};
use backedge_text::{LocalNames, describe_inst};

use crate::context::Context;
use crate::utils::loop_form;

pub fn run(original: &mut Function, cx: &mut Context) {
    let (func, names) = (&in_loop_form(original), LocalNames::new(original));
    let (loops, alias) = (func.loops(), AliasAnalysis::new(func));
    cx.print(format!("Dependences in function '{}':", func.name()));
    for &nest in loops.outermost() {
        let insts = loops.blocks(nest).iter().flat_map(|&block| func.insts(block));
        if insts.filter(|&inst| matches!(func.op(inst), Op::Load(_) | Op::Store(_))).count() > MAX_ACCESSES {
            let header = LocalNames::new(func).block(loops.header(nest));
            cx.print(format!("The nest at {header} has more than {MAX_ACCESSES} accesses."));
            continue;
        }
        for (first, second, dependence) in dependences(Source { func, loops: &loops, alias: &alias }, nest) {
            let kind = match [first, second].map(|inst| matches!(func.op(inst), Op::Store(_))) {
                [true, true] => "output",
                [true, false] => "flow",
                [false, _] => "anti",
            };
            let result = match dependence {
                None => "none".into(),
                Some(it) if it.is_confused => "confused".into(),
                Some(it) => format!("{kind} [{}]", it.levels.iter().map(spelling).collect::<Vec<_>>().join(" ")),
            };
            let [source, destination] = [first, second].map(|inst| describe_inst(original, &names, inst));
            cx.print(format!("Src: {source} --> Dst: {destination}\n  da analyze - {result}!"));
        }
    }
}

/// A copy whose nests can be lifted. Its instructions and blocks are the original's, with some more.
pub fn in_loop_form<'m>(original: &Function<'m>) -> Function<'m> {
    let mut func = original.clone();
    func.lift_edge_data();
    func.remove_unreachable_blocks();
    func.settle();
    loop_form::simplify_loops(&mut func);
    loop_form::close_loops(&mut func);
    func
}

fn spelling(level: &Level) -> String {
    match (level.distance, level.directions) {
        (Some(distance), _) => distance.to_string(),
        (None, [true, true, true]) => "*".into(),
        (None, directions) => "<=>".chars().zip(directions).filter(|entry| entry.1).map(|entry| entry.0).collect(),
    }
}
