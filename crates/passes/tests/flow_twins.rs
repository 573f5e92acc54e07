//! Dominators and loops on random graphs, against their definitions.

use backedge_ir::{Block, Function};
use backedge_text::{read_function, read_module};

fn random_function(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let size = rng.usize(2..14);
    let mut block = |index| {
        let cases: String =
            (0..rng.usize(..3)).map(|case| format!(" i8 {case}, label %b{}", rng.usize(1..size))).collect();
        match rng.usize(..8) {
            0 => format!("b{index}: ret void\n"),
            _ => format!("b{index}: switch i8 %x, label %b{} [{cases} ]\n", rng.usize(1..size)),
        }
    };
    format!("define void @f(i8 %x) {{\n{}}}", (0..size).map(&mut block).collect::<String>())
}

/// Whether a path of at least one edge, or of none if `start` is `goal`, avoids `barred`.
fn reaches(func: &Function, start: Block, goal: Block, barred: Option<Block>) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if Some(block) != barred && !seen.contains(&block) {
            seen.push(block);
            pending.extend(func.successors(block));
        }
    }
    seen.contains(&goal)
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    let mut irreducible = 0;
    for seed in 0..1500 {
        let module = read_module(random_function(seed).into()).unwrap();
        let func = read_function(&module, module.definitions().next().unwrap()).unwrap();
        let (dominators, loops) = (func.dominators(), func.loops());
        let live: Vec<Block> = func.blocks().filter(|&block| reaches(&func, func.entry(), block, None)).collect();
        let dominates = |a, b| !reaches(&func, func.entry(), b, Some(a));
        for &header in &live {
            let latches: Vec<Block> =
                func.predecessors(header).filter(|it| live.contains(it) && dominates(header, *it)).collect();
            assert_eq!(loops.headed_by(header).is_some(), !latches.is_empty(), "seed {seed}");
            for &block in &live {
                assert_eq!(dominators.dominates(header, block), dominates(header, block), "seed {seed}");
                let is_inside =
                    block == header || latches.iter().any(|&latch| reaches(&func, block, latch, Some(header)));
                assert!(loops.headed_by(header).is_none_or(|id| loops.contains(id, block) == is_inside), "seed {seed}");
            }
        }
        // Without its back edges, a reducible graph can be peeled away from the entry.
        let mut left = live.clone();
        while let Some(free) =
            left.iter().position(|&it| func.predecessors(it).all(|from| !left.contains(&from) || dominates(it, from)))
        {
            left.remove(free);
        }
        assert_eq!(loops.has_irreducible_cycle(), !left.is_empty(), "seed {seed}");
        irreducible += usize::from(!left.is_empty());
    }
    assert!(irreducible > 100);
}
