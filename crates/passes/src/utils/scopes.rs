//! Keeping the no-alias scopes that a loop declares inside that loop.
//!
//! Code after a loop may name such a scope, and means its last declaration. Once the loop is rotated or copied, the name
//! would tie that code to the accesses of another iteration.

use backedge_ir::{Block, Function, Inst, Loop, LoopForest, Md, MdKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Default)]
pub struct InnerScopes(FxHashMap<Md, SmallVec<[Loop; 1]>>);

impl InnerScopes {
    /// Takes note of what a block of this loop declares.
    pub fn add(&mut self, func: &Function, id: Loop, block: Block) {
        func.scopes_declared_in(block).for_each(|scope| self.0.entry(scope).or_default().push(id));
    }

    /// Takes the scopes off each access that names one of these outside its loop.
    pub fn confine(&self, func: &mut Function, loops: &LoopForest) {
        if self.0.is_empty() {
            return;
        }
        let is_astray = |&inst: &Inst| {
            let lists = [MdKind::AliasScope, MdKind::NoAlias].into_iter().filter_map(|kind| func.attached(inst, kind));
            let scopes = lists.flat_map(|list| func.module.md_operands(list));
            let mut homes = scopes.filter_map(|scope| self.0.get(&scope.node()?)).flatten();
            homes.any(|&id| !loops.contains(id, func.block_of(inst)))
        };
        let astray: Vec<Inst> = func.all_insts().filter(is_astray).collect();
        astray.into_iter().for_each(|inst| func.leave_scopes(inst));
    }
}
