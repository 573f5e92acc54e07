//! `print<da>`: the dependences between the loads and stores of each loop nest.

use backedge_analysis::dependence::{Answer, Dependences, Level};
use backedge_analysis::memory::AliasAnalysis;
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Function, Inst, Op};
use backedge_text::{LocalNames, describe_inst};

use crate::context::Context;

/// The number of pairs grows with the square of this.
const MAX_ACCESSES: usize = 200;

pub fn run(func: &mut Function, cx: &mut Context) {
    let mut func = func.clone();
    func.lift_edge_data();
    let (func, loops, names) = (&func, func.loops(), LocalNames::new(&func));
    let (mut evolution, alias) = (ScalarEvolution::new(func), AliasAnalysis::new(func));
    cx.print(format!("Dependences in function '{}':", func.name()));
    for &nest in loops.outermost() {
        let insts = loops.blocks(nest).iter().flat_map(|&block| func.insts(block));
        let accesses: Vec<Inst> = insts.filter(|&inst| matches!(func.op(inst), Op::Load(_) | Op::Store(_))).collect();
        if accesses.len() > MAX_ACCESSES {
            cx.print(format!("The nest at {} has more than {MAX_ACCESSES} accesses.", names.block(loops.header(nest))));
            continue;
        }
        let mut dependences = Dependences { func, evolution: &mut evolution, alias: &alias, nest };
        for (first, second) in
            accesses.iter().enumerate().flat_map(|(index, &first)| accesses[index..].iter().map(move |&it| (first, it)))
        {
            let kind = match [first, second].map(|inst| matches!(func.op(inst), Op::Store(_))) {
                [true, true] => "output",
                [true, false] => "flow",
                [false, true] => "anti",
                [false, false] => continue,
            };
            let result = match dependences.levels(first, second) {
                None => "none".into(),
                Some(_) if matches!(dependences.test(first.into(), second.into(), &[]), Answer::Unknown(_)) => {
                    "confused".into()
                }
                Some(levels) => format!("{kind} [{}]", levels.iter().map(spelling).collect::<Vec<_>>().join(" ")),
            };
            let [source, destination] = [first, second].map(|inst| describe_inst(func, &names, inst));
            cx.print(format!("Src: {source} --> Dst: {destination}\n  da analyze - {result}!"));
        }
    }
}

fn spelling(level: &Level) -> String {
    match (level.distance, level.directions) {
        (Some(distance), _) => distance.to_string(),
        (None, [true, true, true]) => "*".into(),
        (None, directions) => "<=>".chars().zip(directions).filter(|entry| entry.1).map(|entry| entry.0).collect(),
    }
}
