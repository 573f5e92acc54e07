//! The place where structured code is being written. It computes each pure value once, and outside the loops that do not
//! change it.

use backedge_ir::{
    BinaryOp, Block, CastOp, Flags, Function, Inst, IntPredicate, Md, NewBlock, NewLoop, Op, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// What a pure instruction computes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub operands: SmallVec<[Value; 3]>,
    /// The instruction whose metadata it has, if any.
    pub annotated_like: Option<Inst>,
}

/// A loop or one side of a branch.
#[derive(Default)]
struct Region {
    preheader: Option<Block>,
    values: FxHashMap<Key, Value>,
}

pub struct Cursor<'f, 'm> {
    pub func: &'f mut Function<'m>,
    /// It ends in `unreachable` until the cursor moves on.
    pub block: Block,
    pub suffix: &'static str,
    namesake: Block,
    location: Option<Md>,
    blocks: Vec<Block>,
    /// Those around the cursor, from the outermost in.
    regions: Vec<Region>,
    /// The position of the region that holds each new instruction.
    depths: FxHashMap<Inst, usize>,
}

impl<'f, 'm> Cursor<'f, 'm> {
    pub fn at(func: &'f mut Function<'m>, block: Block, namesake: Block, suffix: &'static str) -> Self {
        let (location, regions) = (func.location(func.terminator(namesake)), vec![Region::default()]);
        let mut cursor =
            Self { func, block, suffix, namesake, location, blocks: Vec::new(), regions, depths: FxHashMap::default() };
        cursor.move_to(block);
        cursor
    }

    pub fn new_block(&mut self) -> NewBlock {
        self.func.new_block(self.block, self.namesake, self.suffix)
    }

    /// With the hints of the loop that has the header `source`, if it is that loop's heir.
    pub fn new_loop(&mut self, source: Block, is_heir: bool) -> NewLoop {
        match is_heir {
            true => self.func.new_loop(self.block, source, self.suffix),
            false => self.func.new_auxiliary_loop(self.block, source, self.suffix),
        }
    }

    pub fn move_to(&mut self, block: Block) {
        self.block = block;
        self.blocks.push(block);
        self.func.set_location(self.end(), self.location);
    }

    /// What follows comes from the same place in the source as `origin`.
    pub fn locate(&mut self, origin: Inst) {
        self.location = self.func.location(origin).or(self.location);
        self.func.set_location(self.end(), self.location);
    }

    pub fn end(&self) -> Inst {
        self.func.terminator(self.block)
    }

    pub fn enter(&mut self, preheader: Option<Block>) {
        self.regions.push(Region { preheader, ..Region::default() });
    }

    pub fn exit(&mut self) {
        self.regions.pop();
    }

    /// Adds an instruction that must stay where it is.
    pub fn pinned(&mut self, add: impl FnOnce(&mut Function<'m>, Inst) -> Inst) -> Inst {
        let at = self.end();
        let inst = add(self.func, at);
        self.depths.insert(inst, self.regions.len() - 1);
        inst
    }

    /// The value with this key, which `add` makes if there is none yet.
    pub fn numbered(
        &mut self,
        key: Key,
        can_speculate: bool,
        add: impl FnOnce(&mut Function<'m>, Inst, &Key) -> Inst,
    ) -> Value {
        if let Some(&known) = self.regions.iter().find_map(|region| region.values.get(&key)) {
            return known;
        }
        let needed = key.operands.iter().map(|&operand| self.depth(operand)).max().unwrap_or(0);
        let outside =
            (needed + 1..self.regions.len()).find_map(|inner| Some((inner - 1, self.regions[inner].preheader?)));
        let (depth, block) = outside.filter(|_| can_speculate).unwrap_or((self.regions.len() - 1, self.block));
        let at = self.func.terminator(block);
        let inst = add(self.func, at, &key);
        self.depths.insert(inst, depth);
        self.regions[depth].values.insert(key, inst.into());
        inst.into()
    }

    pub fn depth(&self, value: Value) -> usize {
        value.as_inst().and_then(|inst| self.depths.get(&inst).copied()).unwrap_or(0)
    }

    /// False for a value of the region that the cursor has just left.
    pub fn is_in_reach(&self, value: Value) -> bool {
        self.depth(value) < self.regions.len()
    }

    /// An operation that cannot trap.
    pub fn pure(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let key = Key { op, flags: Flags::empty(), ty, operands: operands.into(), annotated_like: None };
        self.numbered(key, true, |func, at, key| func.insert(at, op, key.flags, ty, &key.operands))
    }

    pub fn number(&self, ty: Type, number: i128) -> Value {
        self.func.module.const_signed(ty, number)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.pure(Op::Binary(op), self.func.ty(left), &[left, right])
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.pure(Op::ICmp(predicate), self.func.module.shaped_like(self.func.ty(left), Type::I1), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.pure(Op::Select, self.func.ty(if_true), &[condition, if_true, if_false])
    }

    /// The second may be poison if the first is false.
    pub fn and(&mut self, first: Value, second: Value) -> Value {
        match (first, second) {
            (Value::FALSE, _) | (_, Value::TRUE) => first,
            (Value::TRUE, _) | (_, Value::FALSE) => second,
            _ => self.select(first, second, self.number(self.func.ty(second), 0)),
        }
    }

    /// The first if it compares so with the second, and else the second.
    pub fn extreme(&mut self, predicate: IntPredicate, first: Value, second: Value) -> Value {
        let is_first = self.compare(predicate, first, second);
        self.select(is_first, first, second)
    }

    /// Truncates or sign-extends.
    pub fn resize(&mut self, value: Value, to: Type) -> Value {
        let width = |ty| self.func.module.int_width(ty);
        match width(self.func.ty(value)).cmp(&width(to)) {
            std::cmp::Ordering::Less => self.pure(Op::Cast(CastOp::SExt), to, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.pure(Op::Cast(CastOp::Trunc), to, &[value]),
        }
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.pure(Op::Freeze, self.func.ty(value), &[value])
    }

    /// A phi of the cursor's block, with a value for each edge in.
    pub fn phi(&mut self, values: &[Value]) -> Inst {
        let block = self.block;
        self.pinned(|func, _| func.insert_phi(block, func.ty(values[0]), values))
    }

    /// Removes what nothing needs, and returns how many instructions are left.
    pub fn finish(self) -> usize {
        let func = self.func;
        let all: Vec<Inst> = self.blocks.iter().flat_map(|&block| func.insts(block)).collect();
        let mut pending: Vec<Inst> =
            all.iter().copied().filter(|&it| func.op(it).is_terminator() || !func.is_removable(it)).collect();
        let targets = self.blocks.iter().flat_map(|&block| func.out_edges(block));
        let leaving = targets.filter(|&edge| func.phis(func.target(edge)).any(|phi| !self.depths.contains_key(&phi)));
        pending.extend(
            leaving
                .flat_map(|edge| func.phis(func.target(edge)).map(move |phi| (phi, edge)))
                .filter_map(|(phi, edge)| func.phi_value(phi, edge).as_inst()),
        );
        let mut dead: FxHashSet<Inst> = all.iter().copied().collect();
        while let Some(inst) = pending.pop() {
            if dead.remove(&inst) {
                pending.extend(func.operands(inst).filter_map(Value::as_inst));
            }
        }
        func.remove_all(&all.iter().copied().filter(|inst| dead.contains(inst)).collect::<Vec<_>>());
        all.len() - dead.len()
    }
}
