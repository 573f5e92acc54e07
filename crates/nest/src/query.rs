//! The dependences of a loop as it stands, for people and for the library.

use backedge_ir::{Inst, Op};

use crate::dependence::{Overlap, common_loops, sites};
use crate::lift::{Purpose, Source, lift};
use crate::model::Scope;

/// How two accesses may meet, in the loops around both from the outermost in.
pub struct Dependence {
    pub levels: Vec<Level>,
    /// Whether an address is not affine, so that the levels say only what cannot be ruled out without it.
    pub is_confused: bool,
}

/// The iteration of the second access less that of the first.
#[derive(Clone, Copy)]
pub struct Level {
    /// Whether it can be positive, zero and negative.
    pub directions: [bool; 3],
    pub distance: Option<i128>,
}

/// Each pair of loads and stores of which one is a store, in the order of the code, and its dependence if it has one.
pub fn dependences(source: Source, root: backedge_ir::Loop) -> Vec<(Inst, Inst, Option<Dependence>)> {
    let Source { func, loops, .. } = source;
    let is_store = |inst| matches!(func.op(inst), Op::Store(_));
    let insts = loops.blocks(root).iter().flat_map(|&block| func.insts(block));
    let accesses: Vec<Inst> = insts.filter(|&it| is_store(it) || matches!(func.op(it), Op::Load(_))).collect();
    let (nest, scope) = (lift(source, &[root], Purpose::Inspect).ok(), Scope::default());
    let all = nest
        .iter()
        .flat_map(|nest| sites(&nest.body).into_iter().filter(|it| !nest.model.is_temporary(it.access.array)));
    let all: Vec<_> = all.collect();
    let dependence = |first: Inst, second: Inst| {
        let [a, b] = [first, second].map(|inst| all.iter().find(|site| site.access.origin == inst));
        let (Some(nest), Some(a), Some(b)) = (&nest, a, b) else {
            let is_common = |&id: &_| loops.contains(id, func.block_of(second)) && loops.contains_loop(root, id);
            let depth = loops.enclosing(func.block_of(first)).filter(is_common).count();
            return Some(Dependence {
                levels: vec![Level { directions: [true; 3], distance: None }; depth],
                is_confused: true,
            });
        };
        let (overlap, around) = (Overlap::of(&nest.model, &scope, a, b)?, common_loops(a, b));
        let mut vectors = overlap.directions(&around);
        vectors.retain(|vector| first != second || vector.iter().any(|&sign| sign != 0));
        let level = |(depth, inner): (usize, &&crate::tree::Loop)| {
            let directions = [1, 0, -1].map(|sign| vectors.iter().any(|vector| vector[depth] == sign));
            let distance =
                if directions == [false, true, false] { Some(0) } else { overlap.constant_distance(inner.variable) };
            Level { directions, distance }
        };
        let is_confused = a.access.array != b.access.array || [a, b].iter().any(|it| it.access.pointer.is_some());
        (!vectors.is_empty())
            .then(|| Dependence { levels: around.iter().enumerate().map(level).collect(), is_confused })
    };
    let pairs = accesses.iter().enumerate().flat_map(|(index, &a)| accesses[index..].iter().map(move |&b| (a, b)));
    pairs.filter(|&(a, b)| is_store(a) || is_store(b)).map(|(a, b)| (a, b, dependence(a, b))).collect()
}
