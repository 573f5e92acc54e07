//! Copying a region of code. The loops inside it become new loops with the same hints.

use rustc_hash::FxHashMap;

use super::new_blocks::NewBlock;
use crate::hints::LoopTag;
use crate::{
    Attr, Block, Constant, Function, Inst, Intrinsic, Md, MdKind, MdNode, MdOperand, Motion, Op, Route, Tail, Type,
    ValueMap,
};

/// One copy of some code, which may be made a region at a time.
#[derive(Default)]
pub struct CodeCopy {
    pub values: ValueMap,
    blocks: FxHashMap<Block, Block>,
    loops: FxHashMap<LoopTag, LoopTag>,
    /// A no-alias scope that is declared in the code holds for one run of it, so each copy needs its own.
    scopes: FxHashMap<Md, Md>,
}

impl CodeCopy {
    /// The copy of a block.
    pub fn block(&self, original: Block) -> Block {
        self.blocks[&original]
    }
}

/// Why some blocks cannot be copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyObstacle {
    AddressTaken,
    IndirectBranch,
    Alloca,
    Token,
    NoDuplicate,
    ReturnsTwice,
}

impl std::fmt::Display for CopyObstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::AddressTaken => "it has a block whose address is taken",
            Self::IndirectBranch => "it has an indirect branch",
            Self::Alloca => "it allocates on the stack",
            Self::Token => "it defines a token",
            Self::NoDuplicate => "it has a call that must not be duplicated",
            Self::ReturnsTwice => "it has a call that can return twice",
        })
    }
}

impl Function<'_> {
    /// Why these blocks cannot be [copied](Self::copy_region), if there is a reason. Convergence is left to the caller.
    pub fn copy_obstacle(&self, blocks: &[Block]) -> Option<CopyObstacle> {
        if blocks.iter().any(|&block| self.is_address_taken(block)) {
            return Some(CopyObstacle::AddressTaken);
        }
        let obstacle = |inst: Inst| match (self.op(inst), self.call(inst)) {
            (Op::IndirectBr | Op::CallBr(_), _) => Some(CopyObstacle::IndirectBranch),
            (Op::Alloca { .. }, _) if self.use_count(inst) > 0 => Some(CopyObstacle::Alloca),
            _ if self.module.is_token_like(self.ty(inst)) => Some(CopyObstacle::Token),
            (_, Some(call)) if call.has(Attr::NoDuplicate) || call.site.tail == Some(Tail::Must) => {
                Some(CopyObstacle::NoDuplicate)
            }
            (_, Some(call)) if call.has(Attr::ReturnsTwice) => Some(CopyObstacle::ReturnsTwice),
            _ => None,
        };
        blocks.iter().flat_map(|&block| self.insts(block)).find_map(obstacle)
    }

    /// Copies a region, writes it after `after`, and returns the copy of its first block, which nothing enters yet.
    ///
    /// The blocks come with definitions before uses, and only the first is entered from outside. Its phis are not copied:
    /// `copy` must give their values. The copy of `open` is left ending in `unreachable`, and no other block may branch
    /// to the first. Edges that leave the region are copied too, and lead where they did.
    pub fn copy_region(&mut self, blocks: &[Block], open: Block, mut after: Block, copy: &mut CodeCopy) -> NewBlock {
        let mut inside = FxHashMap::default();
        for &block in blocks {
            after = self.new_block(after, block, "").block();
            inside.insert(block, after);
            copy.blocks.insert(block, after);
            for phi in self.phi_list(block).into_iter().rev().filter(|_| block != blocks[0]) {
                let twin = self.insert_phi(after, self.ty(phi), &[]);
                self.insts[twin].flags = self.flags(phi);
                self.copy_notes(phi, twin);
                copy.values.insert(phi, twin);
            }
            self.declare_scopes_anew(block, copy);
        }
        for &block in blocks {
            let (twin, end) = (inside[&block], self.terminator(inside[&block]));
            for inst in self.body(block).collect::<Vec<_>>() {
                let new = self.duplicate(inst, end, &mut copy.values, Motion::Equivalent);
                self.duplicate_records(inst, new, &copy.values);
                self.rename_scopes(new, copy);
            }
            if block == open {
                continue;
            }
            let edges = self.out_edges(block);
            let route = |edge| {
                let route = self.route(edge).map_values(|value| copy.values.get(value));
                let Some(&target) = inside.get(&route.target()) else { return route };
                let mut inner = Route::forward(target, &route.phi_values).with_weight(route.weight);
                inner.tag = route.tag.map(|tag| *copy.loops.entry(tag).or_insert_with(|| self.tag_for_copy(tag)));
                inner
            };
            let routes: Vec<Route> = edges.map(route).collect();
            self.copy_terminator(block, twin, &routes, &mut copy.values);
            self.rename_scopes(self.terminator(twin), copy);
        }
        NewBlock(inside[&blocks[0]])
    }

    /// The list of scopes that an `llvm.experimental.noalias.scope.decl` declares.
    pub fn declared_scopes(&self, inst: Inst) -> Option<Md> {
        let list = (self.intrinsic(inst)? == Intrinsic::NoAliasScopeDecl).then(|| self.operand(inst, 0))?;
        if let Constant::Metadata(operand) = self.module.constant(list)? { operand.node() } else { None }
    }

    /// Adds a declaration before `at`, so that the scope starts anew each time that control passes there.
    pub fn declare_scope(&mut self, at: Inst, scope: Md) {
        let list = Constant::Metadata(MdOperand::Node(self.module.tuple([MdOperand::Node(scope)])));
        let operand = self.module.intern_constant(Type::METADATA, &list);
        self.before(at).intrinsic(Intrinsic::NoAliasScopeDecl, &[], Type::VOID, &[operand]);
    }

    /// The no-alias scopes that the block declares.
    pub fn scopes_declared_in(&self, block: Block) -> impl Iterator<Item = Md> {
        let lists = self.insts(block).filter_map(|inst| self.declared_scopes(inst));
        lists.flat_map(|list| self.module.md_operands(list)).filter_map(|scope| scope.node())
    }

    /// Gives `copy` its own scopes for those that the block declares.
    pub fn declare_scopes_anew(&self, block: Block, copy: &mut CodeCopy) {
        let module = self.module;
        for scope in self.scopes_declared_in(block) {
            let domain_and_name = module.md_operands(scope).iter().copied().skip(1);
            copy.scopes
                .entry(scope)
                .or_insert_with(|| module.distinct_tuple([MdOperand::This].into_iter().chain(domain_and_name)));
        }
    }

    /// Gives a copied instruction the scopes that its copy of the code declares.
    pub fn rename_scopes(&mut self, inst: Inst, copy: &CodeCopy) {
        if copy.scopes.is_empty() {
            return;
        }
        let module = self.module;
        let renamed = |list: Md| {
            let rename = |&scope: &MdOperand| {
                scope.node().and_then(|old| copy.scopes.get(&old)).map_or(scope, |&new| MdOperand::Node(new))
            };
            let operands: Vec<MdOperand> = module.md_operands(list).iter().map(rename).collect();
            if operands == module.md_operands(list) {
                list
            } else {
                module.add_node(MdNode { operands, ..MdNode::default() })
            }
        };
        for kind in [MdKind::AliasScope, MdKind::NoAlias] {
            self.set_attachment(inst, kind, self.attached(inst, kind).map(renamed));
        }
        if let Some(list) = self.declared_scopes(inst) {
            self.store_operand(
                inst,
                0,
                module.intern_constant(Type::METADATA, &Constant::Metadata(MdOperand::Node(renamed(list)))),
            );
        }
    }
}
