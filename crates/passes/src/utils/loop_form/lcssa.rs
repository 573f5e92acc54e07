//! Putting loops in LCSSA form. The work is one scan and then grows with the phis added.

use backedge_ir::{Block, DomTree, Function, Inst, LocalMap, Loop, LoopForest, LoopPlaces, Op, Operand, SecondaryMap};
use rustc_hash::FxHashMap;

/// Returns how many phis it added.
pub fn close_loops(func: &mut Function) -> usize {
    let (loops, dominators) = (func.loops(), func.dominators());
    if loops.is_empty() {
        return 0;
    }
    let mut pending = uses_outside(func, &loops, &dominators);
    pending.reverse();

    let frontiers = std::cell::LazyCell::new(|| frontiers(&loops, &dominators));
    let mut phis: FxHashMap<(Inst, Block), Inst> = FxHashMap::default();
    while let Some((user, position)) = pending.pop() {
        let Some((definition, id)) = escape(func, &loops, user, position) else { continue };
        let place = dominators.preorder_index(func.use_block(user, position));
        let block = frontiers[id][frontiers[id].partition_point(|&it| dominators.preorder_index(it) <= place) - 1];
        let phi = *phis.entry((definition, block)).or_insert_with(|| {
            let phi = func.insert_uniform_phi(block, definition.into());
            func.name_after(phi, definition, ".lcssa");
            pending.extend((0..func.operand_count(phi)).map(|slot| (phi, slot)));
            phi
        });
        func.set_operand(user, position, phi.into(), Operand::Equal);
        // The phi may itself be in a loop that the user is outside of.
        pending.push((user, position));
    }
    phis.len()
}

/// Each user, with the position of an operand that is defined in a loop which the use is not in.
fn uses_outside(func: &Function, loops: &LoopForest, dominators: &DomTree) -> Vec<(Inst, usize)> {
    // With the places at which each value may be used, most operands take no branch that is hard to predict.
    let mut homes = LocalMap::new(func, LoopPlaces::ANYWHERE);
    for id in loops.all() {
        let places = loops.places(id);
        for inst in loops.own_blocks(id).flat_map(|block| func.insts(block)) {
            *homes.get_mut(inst.into()).expect("it is no constant") = places;
        }
    }
    // What comes before all loops cannot use their values.
    let first_rank = loops.outermost().iter().map(|&id| dominators.rank(loops.header(id))).min().unwrap_or(0);
    let mut found = Vec::new();
    for block in func.blocks().filter(|&block| dominators.rank(block) >= first_rank || loops.has_irreducible_cycle()) {
        let own_place = loops.place(block);
        for user in func.insts(block) {
            // A phi uses its operands in other blocks.
            let is_phi = matches!(func.op(user), Op::Phi);
            for (position, operand) in func.operands(user).enumerate() {
                let place = if is_phi { loops.place(func.in_edges(block)[position].from) } else { own_place };
                if !homes.get(operand).contains(place) {
                    found.push((user, position));
                }
            }
        }
    }
    found
}

/// The definition of an operand and its innermost loop, if the use is outside that loop.
fn escape(func: &Function, loops: &LoopForest, user: Inst, position: usize) -> Option<(Inst, Loop)> {
    let definition = func.operand(user, position).as_inst()?;
    let id =
        loops.innermost(func.block_of(definition)).filter(|&id| !loops.contains(id, func.use_block(user, position)))?;
    let is_pinned = matches!(func.op(definition), Op::Alloca { .. }) && !func.operand_can_vary(user, position);
    let is_mention = func.call(user).is_some_and(|call| {
        func.module.signature(call.site.function_type).parameters.get(position) == Some(&backedge_ir::Type::METADATA)
    });
    (!func.module.is_token_like(func.ty(definition)) && !is_pinned && !is_mention).then_some((definition, id))
}

/// For each loop, the blocks outside it whose immediate dominator is inside, in preorder. Exactly one of them dominates
/// each block outside that a definition in the loop dominates, and it is an exit block or a join of several.
fn frontiers(loops: &LoopForest, dominators: &DomTree) -> SecondaryMap<Loop, Vec<Block>> {
    let mut frontiers: SecondaryMap<Loop, Vec<Block>> = SecondaryMap::new();
    for &block in dominators.preorder() {
        let around = dominators.parent(block).into_iter().flat_map(|parent| loops.enclosing(parent));
        around.take_while(|&id| !loops.contains(id, block)).for_each(|id| frontiers[id].push(block));
    }
    frontiers
}
