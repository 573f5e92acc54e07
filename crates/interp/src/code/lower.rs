//! From a function to its steps.

use std::cell::Cell;

use backedge_ir::{
    Block, CastOp, Constant, Edge as IrEdge, EntitySet, Flags, Function, Inst, Intrinsic, Md, MdKind, MdOperand, Op,
    Promise, SecondaryMap, Type, TypeData, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::root;
use super::simplify::simplify;
use super::variables::{Role, Variables};
use super::{Access, Call, Code, Contract, Detail, Edge, Operand, QuickCode, Register, Shortcut, Step, Term, nodes};
use crate::program::Program;
use crate::promises::loop_promises;
use crate::shape::{Kind, Leaf};
use crate::stop::Check;

struct Lowering<'p, 'm> {
    program: &'p Program<'m>,
    func: &'p Function<'m>,
    code: Code,
    operands: FxHashMap<Value, Operand>,
    /// The allocas that some `llvm.lifetime.start` names.
    marked: EntitySet<Inst>,
    variables: Variables,
    /// The register of each variable.
    homes: FxHashMap<Inst, Operand>,
}

impl Code {
    pub fn lower(program: &Program, position: usize) -> Self {
        let func = &program.functions[position];
        let code = Self {
            position,
            steps: Vec::new(),
            quick: QuickCode::default(),
            details: Vec::new(),
            edges: Vec::new(),
            entry_cost: func.insts(func.entry()).count() as u32,
            parameters: Vec::new(),
            constants: Vec::new(),
            register_count: 0,
            is_big_endian: program.module.data_layout().big_endian,
            parallel_loops: FxHashMap::default(),
            declared_scopes: FxHashSet::default(),
        };
        let (operands, homes, variables) = (FxHashMap::default(), FxHashMap::default(), Variables::of(program, func));
        let mut lowering = Lowering { program, func, code, operands, marked: EntitySet::new(), variables, homes };
        lowering.survey();
        lowering.blocks();
        let mut code = lowering.code;
        code.quick = QuickCode::of(&code);
        let number = |(value, operand): &(Value, Operand)| {
            Some((operand.at, func.module.int(*value).filter(|_| operand.count == 1)?.to_u64()?))
        };
        simplify(&mut code.quick.steps, &code.constants.iter().filter_map(number).collect());
        code.edges.iter_mut().for_each(|edge| edge.quick_step = code.quick.position_of(edge.step));
        code
    }
}

impl Lowering<'_, '_> {
    fn survey(&mut self) {
        let (func, module) = (self.func, self.func.module);
        self.code.parameters =
            (0..func.signature().parameters.len()).map(|it| self.operand(Value::argument(it))).collect();
        for inst in func.all_insts() {
            match func.intrinsic(inst) {
                Some(Intrinsic::LifetimeStart) if func.operand_count(inst) >= 2 => {
                    self.marked.extend(root(func, func.operand(inst, func.operand_count(inst) - 2)).as_inst());
                }
                Some(Intrinsic::NoAliasScopeDecl) => {
                    if let Some(&Constant::Metadata(MdOperand::Node(list))) = module.constant(func.operand(inst, 0)) {
                        self.code.declared_scopes.extend(nodes(module, list));
                    }
                }
                _ => {}
            }
        }
        for id in func.loops().all().filter(|_| self.program.checks(Check::Parallel)) {
            let promises = loop_promises(func, id, Promise::ParallelAccesses);
            let groups: Vec<Md> = promises.into_iter().flat_map(|promise| nodes(module, promise)).collect();
            if !groups.is_empty() {
                self.code.parallel_loops.insert(id, groups);
            }
        }
    }

    fn blocks(&mut self) {
        let (func, dominators) = (self.func, self.func.dominators());
        let has_scopes = func.all_insts().any(|inst| func.attached(inst, MdKind::AliasScope).is_some());
        let mut starts: SecondaryMap<Block, (u32, u32)> = SecondaryMap::new();
        for &block in dominators.reverse_postorder() {
            starts[block] = (self.code.steps.len() as u32, func.insts(block).count() as u32);
            let first_edge = self.code.edges.len() as u32;
            for edge in func.out_edges(block) {
                let (target, moves) = (func.target(edge), self.moves(edge));
                let retreats = dominators.rank(target) <= dominators.rank(block);
                let enters_loop = !retreats && func.loops().headed_by(target).is_some();
                let is_watched = !self.code.parallel_loops.is_empty() || (has_scopes && enters_loop);
                let taken_in = Cell::new(0);
                self.code.edges.push(Edge {
                    target,
                    step: 0,
                    quick_step: 0,
                    cost: 0,
                    moves,
                    retreats,
                    is_watched,
                    taken_in,
                });
            }
            let is_entry = block == func.entry();
            let is_step = |&inst: &Inst| is_entry || func.op(inst) != Op::Phi || !func.flags(inst).is_empty();
            for inst in func.insts(block).filter(is_step) {
                if let Some(&role) = self.variables.roles.get(&inst) {
                    self.variable_step(inst, role);
                    continue;
                }
                let result = self.operand(inst.into());
                let operands = match func.op(inst) {
                    Op::Phi if is_entry => Box::from([self.operand(func.module.poison(func.ty(inst)))]),
                    // The edge has done its work, and only its flags are left.
                    Op::Phi => Box::from([result.clone()]),
                    _ => func.operands(inst).map(|value| self.operand(value)).collect(),
                };
                let flags = self.program.flags(func, inst) | self.program.licence(func, inst);
                let detail = Detail { inst, flags, result, operands };
                self.code.steps.push(self.step(&detail, first_edge));
                self.code.details.push(detail);
            }
        }
        self.code.edges.iter_mut().for_each(|edge| (edge.step, edge.cost) = starts[edge.target]);
    }

    fn variable_step(&mut self, inst: Inst, role: Role) {
        let (result, from) = match role {
            Role::Idle => return,
            Role::Reset(variable) => (self.home(variable), self.home(variable)),
            Role::Load(variable) => (self.operand(inst.into()), self.home(variable)),
            Role::Store(variable) => (self.home(variable), self.operand(self.func.operand(inst, 0))),
        };
        let facts = Some(Access::read(self.program, self.func, inst))
            .filter(|it| it.value.no_undef || it.value.limits.is_some());
        self.code.steps.push(match role {
            Role::Reset(_) => Step::Reset { to: result.at, width: result.leaves()[0].width },
            _ => Step::Move { to: result.at, from: from.at, facts: facts.map(Box::new) },
        });
        self.code.details.push(Detail { inst, flags: Flags::empty(), result, operands: Box::new([from]) });
    }

    fn home(&mut self, variable: Inst) -> Operand {
        if !self.homes.contains_key(&variable) {
            let ty = self.variables.types[&variable];
            let home = Operand { at: self.reserve(1), count: 1, ty, shape: self.program.shape(ty).ok() };
            self.homes.insert(variable, home);
        }
        self.homes[&variable].clone()
    }

    fn reserve(&mut self, count: usize) -> Register {
        // A count that does not fit is refused for the memory that it needs, before any step runs.
        let at = self.code.register_count.min(Register::MAX as usize / 2) as Register;
        self.code.register_count += count;
        at
    }

    fn operand(&mut self, value: Value) -> Operand {
        if let Some(known) = self.operands.get(&value) {
            return known.clone();
        }
        if let Some(&variable) = value.as_inst().and_then(|inst| self.variables.homes.get(&inst)) {
            return self.home(variable);
        }
        let (ty, constant) = (self.func.ty(value), self.func.module.constant(value));
        let shape = self.program.shape(ty).ok();
        let count = shape.as_ref().map_or(0, |shape| shape.leaves.len());
        let operand = Operand { at: self.reserve(count), count: count as u32, ty, shape };
        if count > 0 && constant.is_some_and(|constant| !matches!(constant, Constant::InlineAssembly(_))) {
            self.code.constants.push((value, operand.clone()));
        }
        self.operands.insert(value, operand.clone());
        operand
    }

    /// A phi that reads another phi of its block reads a copy, which is made before any is written.
    fn moves(&mut self, edge: IrEdge) -> Box<[(Register, Register)]> {
        let (func, target) = (self.func, self.func.target(edge));
        let (mut copies, mut moves) = (Vec::new(), Vec::new());
        for phi in func.phis(target).filter(|&phi| func.phi_value(phi, edge) != phi) {
            let value = func.phi_value(phi, edge);
            let (to, mut from) = (self.operand(phi.into()), self.operand(value).at);
            if func.definition(value).is_some_and(|(inst, op)| op == Op::Phi && func.block_of(inst) == target) {
                let copy = self.reserve(to.count as usize);
                copies.extend((0..to.count).map(|index| (copy + index, from + index)));
                from = copy;
            }
            moves.extend((0..to.count).map(|index| (to.at + index, from + index)));
        }
        copies.into_iter().chain(moves).collect()
    }

    fn step(&self, detail: &Detail, edges: u32) -> Step {
        let (func, module, inst, operands) = (self.func, self.func.module, detail.inst, &detail.operands);
        if let Some(operand) = operands.iter().chain([&detail.result]).find(|operand| operand.shape.is_none()) {
            return Step::Unsupported(operand.ty);
        }
        let access = || Access::read(self.program, func, inst);
        let at = |position: usize| operands[position].at;
        let to = detail.result.at;
        match (func.op(inst), self.scalar(&detail.result), operands.first().and_then(|first| self.scalar(first))) {
            (Op::Load(_), Some(leaf), _) => Step::Load { leaf, to, address: at(0), access: access().into() },
            (Op::Store(_), _, Some(leaf)) => {
                Step::Store { leaf, value: at(0), address: at(1), access: access().into() }
            }
            (Op::Load(_) | Op::Store(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..), ..) => Step::Memory(access().into()),
            (Op::Alloca { allocated, align, .. }, _, Some(_)) => match self.program.alloc_size(allocated) {
                Some(stride) => {
                    let (given, dormant) = (align.bytes(), self.marked.contains(inst));
                    // With none given, LLVM takes the preferred alignment, which may be more than the type needs.
                    let is_word = stride == 8 && !module.is_aggregate(allocated);
                    let preferred = (if is_word { given.max(8) } else { given }, given.max(16));
                    let align = if func.has_implicit_align(inst) { preferred } else { (given, given) };
                    Step::Alloca { stride, align, dormant }
                }
                None => Step::Unsupported(allocated),
            },
            (op @ (Op::Call(site) | Op::Invoke(site)), ..) => {
                let callee = func.call(inst).and_then(|call| self.program.callee(call.target?.0));
                let contract = Contract::read(self.program, &module.call_site(site).attributes);
                let mut call = Call {
                    callee,
                    contract,
                    access: access(),
                    edges: op.is_terminator().then_some(edges),
                    shortcut: None,
                };
                call.shortcut = self.shortcut(detail, &call);
                Step::Call(Box::new(call))
            }
            (Op::Jump, ..) => Step::Jump(edges),
            (Op::Branch, ..) => Step::Branch { condition: at(0), edges },
            (Op::Switch, _, Some(_)) => {
                let case = |(value, edge)| Some((module.int(value)?.unsigned(), edge));
                let mut cases: Box<[_]> = func.operands(inst).zip(edges..).skip(1).filter_map(case).collect();
                cases.sort_unstable();
                Step::Switch { value: at(0), default: edges, cases }
            }
            (Op::IndirectBr, ..) => Step::IndirectBranch(edges),
            (Op::Return, ..) => Step::Return,
            (_, Some(result), Some(first)) => self.arithmetic(detail, result, first).unwrap_or(Step::General),
            _ => Step::General,
        }
    }

    fn shortcut(&self, detail: &Detail, call: &Call) -> Option<Shortcut> {
        let (intrinsic, contracts) =
            (self.func.intrinsic(detail.inst)?, [&call.contract, &call.callee.as_ref()?.contract]);
        let facts = contracts.iter().flat_map(|it| it.parameters.iter().map(|it| &it.value).chain([&it.result]));
        let mut limits = facts.chain([&call.access.value]).filter_map(|it| it.limits.as_ref());
        let (to, result) = (detail.result.at, self.scalar(&detail.result));
        let leaves: Vec<_> =
            detail.operands.iter().map(|it| self.scalar(it).map(|leaf| (leaf, it.at))).collect::<Option<_>>()?;
        let is_bare = call.edges.is_none()
            && !detail.flags.intersects(Flags::NNAN | Flags::NINF)
            && !contracts.iter().any(|it| it.no_return);
        match (&leaves[..], result) {
            _ if !is_bare => None,
            (&[.., (Leaf { kind: Kind::Pointer, .. }, pointer), _], None) if intrinsic.is_lifetime_marker() => {
                Some(Shortcut::Lifetime { starts: intrinsic == Intrinsic::LifetimeStart, pointer })
            }
            _ if limits.next().is_some() => None,
            (&[a, b, c, _], Some(Leaf { kind: Kind::Float(kind), .. })) if intrinsic == Intrinsic::FMulAdd => {
                Some(Shortcut::MultiplyAdd { kind, to, operands: [a.1, b.1, c.1] })
            }
            (&[(_, a), (_, b), _], Some(Leaf { width, .. })) => {
                Some(Shortcut::Extreme { keeps_first: intrinsic.preference()?, width, to, a, b })
            }
            _ => None,
        }
    }

    fn scalar(&self, operand: &Operand) -> Option<Leaf> {
        let module = self.func.module;
        let &[leaf] = operand.leaves() else { return None };
        (!module.is_vector(operand.ty) && !module.is_aggregate(operand.ty)).then_some(leaf)
    }

    fn arithmetic(&self, detail: &Detail, result: Leaf, first: Leaf) -> Option<Step> {
        let (func, inst, to) = (self.func, detail.inst, detail.result.at);
        let (flags, width, at) = (detail.flags, first.width, |it: usize| detail.operands[it].at);
        Some(match (func.op(inst), first.kind) {
            (Op::Binary(op), Kind::Int) => Step::Binary { op, flags, width, to, a: at(0), b: at(1) },
            (Op::Binary(op), Kind::Float(kind)) => Step::Float { op, flags, kind, to, a: at(0), b: at(1) },
            (Op::ICmp(predicate), Kind::Int) => Step::Compare { predicate, flags, width, to, a: at(0), b: at(1) },
            (Op::ICmp(predicate), _) if !predicate.is_signed() && flags.is_empty() => {
                Step::ComparePointers { predicate, to, a: at(0), b: at(1) }
            }
            (Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)), _) => {
                Step::Resize { op, flags, from: width, width: result.width, to, a: at(0) }
            }
            (Op::Cast(CastOp::PtrToInt), _) if (width, result.width) == (64, 64) => Step::AddressOf { to, a: at(0) },
            (Op::Select, _) if flags.is_empty() => Step::Select { to, condition: at(0), a: at(1), b: at(2) },
            (Op::Gep(source), _) if width == 64 => {
                Step::Offset { flags, to, base: at(0), terms: self.terms(detail, source)? }
            }
            _ => return None,
        })
    }

    fn terms(&self, detail: &Detail, mut ty: Type) -> Option<Box<[Term]>> {
        let (module, mut terms) = (self.func.module, Vec::new());
        for (position, index) in self.func.operands(detail.inst).enumerate().skip(1) {
            let (outer, operand) = (ty, &detail.operands[position]);
            ty = if position > 1 { module.gep_step(outer, index)? } else { outer };
            let width = self.scalar(operand).filter(|leaf| leaf.width <= 64)?.width;
            match module.structure(outer) {
                _ if module.is_zero(index) => {}
                TypeData::Struct { .. } if position > 1 => {
                    let stride = module.member_offset(outer, module.int(index)?.to_u64()?)?.try_into().ok()?;
                    terms.push(Term { index: None, width, stride });
                }
                TypeData::Vector { .. } if position > 1 => return None,
                _ if let Some(count) =
                    module.int(index).and_then(|it| i64::try_from(it.signed()).ok()).filter(|&it| it > 0) =>
                {
                    let stride = count.checked_mul(self.program.alloc_size(ty)?.try_into().ok()?)?;
                    terms.push(Term { index: None, width, stride });
                }
                _ => terms.push(Term {
                    index: Some(operand.at),
                    width,
                    stride: self.program.alloc_size(ty)?.try_into().ok()?,
                }),
            }
        }
        Some(terms.into())
    }
}

impl Program<'_> {
    /// The flags of an instruction that count. Where subnormals may be flushed or a result be off, it gets `afn`.
    fn flags(&self, func: &Function, inst: Inst) -> Flags {
        let module = self.module;
        let is_float = |value: Value| module.float_kind(module.scalar_type(func.ty(value))).is_some();
        let is_lax = |key| {
            module
                .string_attr(func.header().attributes.function, key)
                .is_some_and(|value| !matches!(value, b"ieee" | b"ieee,ieee" | b"false"))
        };
        let lax_modes = [
            "denormal-fp-math",
            "denormal-fp-math-f32",
            "no-signed-zeros-fp-math",
            "no-nans-fp-math",
            "no-infs-fp-math",
            "unsafe-fp-math",
        ];
        let is_inexact = func.op(inst) != Op::Phi
            && func.operands(inst).any(is_float)
            && (func.attached(inst, MdKind::FpMath).is_some() || lax_modes.into_iter().any(is_lax));
        self.kept_flags(func.op(inst), func.flags(inst)) | if is_inexact { Flags::AFN } else { Flags::empty() }
    }

    pub(crate) fn kept_flags(&self, op: Op, flags: Flags) -> Flags {
        let check = if matches!(op, Op::Gep(_)) { Check::Inbounds } else { Check::Flags };
        if self.checks(check) { flags } else { flags & (Flags::FAST - Flags::NNAN - Flags::NINF) }
    }
}
