//! A kernel: the statements of one innermost loop, boiled down to what the cost model asks of them.

use backedge_ir::{BinaryOp, CastOp, Function, Intrinsic, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{ArrayId, Model};
use crate::poly::{Poly, Symbol};
use crate::transform::{has_vector_form, is_sqrt};
use crate::tree::{Access, Expr, Statement};

/// A set of a kernel's loops, by their depth.
pub type Loops = u32;

pub struct Kernel {
    /// The variables of the loops around the statements, outermost first, without those of tiles.
    pub variables: Vec<Symbol>,
    pub operations: Vec<Operation>,
    pub references: Vec<Reference>,
    /// For each loop, the cycles that an iteration must wait for the one before if that loop is innermost.
    pub latencies: Vec<f64>,
    /// For each loop, whether all that it carries is sums that LLVM may reorder.
    pub is_reducible: Vec<bool>,
    /// The bits of the widest value.
    pub widest: u32,
    /// Whether some statement runs only on a condition, and touches memory.
    pub has_branches: bool,
    /// Whether some call touches memory or `errno`, which keeps LLVM from vectorizing.
    pub has_effects: bool,
}

pub struct Operation {
    pub varies: Loops,
    pub bits: u32,
    /// The cycles that it takes of one of the two arithmetic units.
    pub cycles: f64,
    pub has_vector_form: bool,
}

/// A load or a store.
pub struct Reference {
    pub access: Access,
    pub writes: bool,
    pub varies: Loops,
    pub bits: u32,
    /// How the address moves with each loop.
    pub strides: Vec<Stride>,
    /// Whether it is to a temporary, which is laid out to suit the schedule.
    pub is_scalar: bool,
    /// Whether no earlier one touches nearly the same lines.
    pub has_own_lines: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    None,
    /// This many bytes, fewer than a cache line has.
    Near(f64),
    /// To another line. Two loops with the same number move along the same dimension.
    Far(usize),
}

pub const LINE_BYTES: f64 = 64.0;

impl Kernel {
    /// Whether the innermost loop walks adjacent cells, into a sum that LLVM may reorder.
    pub fn is_dense_reduction(&self) -> bool {
        let is_dense = |it: &Reference| matches!(it.strides.last(), Some(Stride::None | Stride::Near(_)));
        self.latencies.last() > Some(&0.0)
            && self.is_reducible.last() == Some(&true)
            && self.references.iter().all(is_dense)
    }

    pub fn of(func: &Function, model: &Model, variables: Vec<Symbol>, statements: &[&Statement]) -> Self {
        let count = variables.len();
        let (operations, references, latencies, is_reducible) = Default::default();
        let has_effects = statements.iter().any(|it| !it.effects.is_empty());
        let kernel = Self {
            variables,
            operations,
            references,
            latencies,
            is_reducible,
            widest: 8,
            has_branches: false,
            has_effects,
        };
        let mut builder = Builder { func, model, statements, kernel, seen: FxHashSet::default(), far: Vec::new() };
        for statement in statements {
            statement.exprs().for_each(|expr| expr.visit(&mut |part| builder.add(part)));
            statement.target.iter().for_each(|target| builder.add_reference(target, true));
            let touches_memory = statement.accesses().iter().any(|it| !model.is_temporary(it.0.array));
            builder.kernel.has_branches |=
                (statement.predicate.is_some() || !statement.when.is_empty()) && touches_memory;
        }
        let recurrences: Vec<(f64, bool)> =
            (0..count).map(|depth| builder.recurrence(builder.kernel.variables[depth])).collect();
        (builder.kernel.latencies, builder.kernel.is_reducible) = recurrences.into_iter().unzip();
        builder.kernel
    }
}

struct Builder<'a, 'm> {
    func: &'a Function<'m>,
    model: &'a Model,
    statements: &'a [&'a Statement],
    kernel: Kernel,
    seen: FxHashSet<&'a Expr>,
    far: Vec<Poly>,
}

impl<'a> Builder<'a, '_> {
    fn loops(&self, mentions: impl Fn(Symbol) -> bool) -> Loops {
        self.kernel.variables.iter().enumerate().map(|(depth, &variable)| u32::from(mentions(variable)) << depth).sum()
    }

    fn bits(&self, ty: Type) -> u32 {
        self.func.module.size_in_bits(ty).map_or(64, |bits| bits.clamp(8, 1024) as u32)
    }

    fn add(&mut self, part: &'a Expr) {
        if !self.seen.insert(part) {
            return;
        }
        let (bits, cycles, has_vector_form) = match *part {
            Expr::Outside(_) => return,
            Expr::Read(ref read) => return self.add_reference(read, false),
            Expr::Apply(inst, _) => {
                let operand_bits = self.func.operands(inst).next().map_or(8, |it| self.bits(self.func.ty(it)));
                let is_vector = has_vector_form(self.func, inst) || is_sqrt(self.func, inst);
                let bits = if is_vector { self.bits(self.func.ty(inst)).max(operand_bits) } else { 8 };
                (bits, timing(self.func, inst).0, is_vector)
            }
            Expr::Index(_, ty) => (self.bits(ty).min(32), 0.5, true),
            _ => (8, 0.5, true),
        };
        let varies = self.loops(|variable| part.mentions(variable));
        self.kernel.widest = self.kernel.widest.max(bits);
        self.kernel.operations.push(Operation { varies, bits, cycles, has_vector_form });
    }

    /// Whether it is a scalar that lives for one run of the statements.
    fn is_local(&self, access: &Access) -> bool {
        let is_assigned =
            self.statements.iter().any(|it| it.target.as_ref().is_some_and(|it| it.array == access.array));
        let is_read =
            self.statements.iter().any(|it| it.accesses().iter().any(|it| !it.1 && it.0.array == access.array));
        self.model.is_temporary(access.array)
            && is_assigned
            && is_read
            && self.kernel.variables.iter().all(|&it| access.mentions(it))
    }

    fn add_reference(&mut self, access: &Access, writes: bool) {
        let is_known = |it: &Reference| it.writes == writes && it.access.is_same_cell(access);
        if self.is_local(access) || self.kernel.references.iter().any(is_known) {
            return;
        }
        let (bits, is_scalar) = (self.bits(access.ty), self.model.is_temporary(access.array));
        let strides: Vec<Stride> =
            self.kernel.variables.clone().into_iter().map(|it| self.stride(access, it, bits)).collect();
        let is_near = |it: &Reference| it.access.array == access.array && it.strides == strides;
        let has_own_lines = !self.kernel.references.iter().any(is_near);
        let varies = self.loops(|variable| access.mentions(variable));
        self.kernel.widest = self.kernel.widest.max(bits);
        self.kernel.references.push(Reference {
            access: access.clone(),
            writes,
            varies,
            bits,
            strides,
            is_scalar,
            has_own_lines,
        });
    }

    fn stride(&mut self, access: &Access, variable: Symbol, bits: u32) -> Stride {
        let step = access.offset.coefficient(variable);
        let is_packed = || {
            self.statements.iter().any(|it| {
                it.target.as_ref() == Some(access)
                    && matches!(&it.value, Expr::Read(from) if !self.model.is_temporary(from.array))
            })
        };
        let step = match step.as_constant().map(|it| it.abs() as f64) {
            _ if !access.mentions(variable) => return Stride::None,
            _ if self.model.is_temporary(access.array)
                && (!is_packed() || access.subscripts.last() == Some(&variable.into())) =>
            {
                return Stride::Near(f64::from(bits / 8));
            }
            Some(bytes) if access.pointer.is_none() && bytes > 0.0 && bytes < LINE_BYTES => return Stride::Near(bytes),
            _ if step.is_zero() => variable.into(),
            _ => step,
        };
        Stride::Far(self.far.iter().position(|it| *it == step).unwrap_or_else(|| {
            self.far.push(step);
            self.far.len() - 1
        }))
    }

    /// The longest way from what one iteration of a loop writes to what the next does, and whether all such are sums.
    fn recurrence(&self, variable: Symbol) -> (f64, bool) {
        let (mut longest, mut is_reducible) = (0.0_f64, true);
        for written in self.statements.iter().filter_map(|it| it.target.as_ref()).filter(|it| !self.is_local(it)) {
            let is_carried = |read: &Access| match read.offset.coefficient(variable) {
                _ if read.array != written.array => false,
                _ if !written.mentions(variable) => read.is_same_cell(written),
                step => (&written.offset - &read.offset)
                    .div_exact(&step)
                    .and_then(|it| it.as_constant())
                    .is_some_and(|it| it == 1),
            };
            let mut ways: FxHashMap<ArrayId, (f64, bool)> = FxHashMap::default();
            for statement in self.statements {
                let Some((target, way)) = statement.target.as_ref().zip(self.way(&statement.value, &is_carried, &ways))
                else {
                    continue;
                };
                if target.is_same_cell(written) {
                    // A statement under a test may hardly ever run.
                    longest = longest.max(if statement.predicate.is_some() { 1.0 } else { way.0.max(1.0) });
                    is_reducible &= way.1 && !written.mentions(variable);
                } else if self.is_local(target) {
                    ways.insert(target.array, way);
                }
            }
        }
        (longest, is_reducible)
    }

    /// The cycles from a carried value to this expression's, and whether only additions that may be reordered lie between.
    fn way(
        &self,
        expr: &Expr,
        is_carried: &impl Fn(&Access) -> bool,
        ways: &FxHashMap<ArrayId, (f64, bool)>,
    ) -> Option<(f64, bool)> {
        if let Expr::Read(read) = expr {
            return if is_carried(read) { Some((0.0, true)) } else { ways.get(&read.array).copied() };
        }
        let (cycles, is_sum) = expr
            .operands()
            .iter()
            .filter_map(|it| self.way(it, is_carried, ways))
            .reduce(|a, b| (a.0.max(b.0), a.1 && b.1))?;
        let Expr::Apply(inst, _) = *expr else { return Some((cycles + 1.0, is_sum)) };
        let is_integer = self.func.module.int_width(self.func.ty(inst)).is_some();
        let may_reorder = match self.func.op(inst) {
            Op::Binary(
                BinaryOp::Mul
                | BinaryOp::Shl
                | BinaryOp::LShr
                | BinaryOp::AShr
                | BinaryOp::UDiv
                | BinaryOp::SDiv
                | BinaryOp::FDiv,
            ) => false,
            _ => is_integer || self.func.flags(inst).contains(backedge_ir::Flags::REASSOC),
        };
        Some((cycles + timing(self.func, inst).1, is_sum && may_reorder))
    }
}

/// The cycles that an instruction takes of a unit, and those until its result is there.
fn timing(func: &Function, inst: backedge_ir::Inst) -> (f64, f64) {
    let is_double = func.module.size_in_bits(func.ty(inst)) > Some(32);
    let division = if is_double { (9.0, 13.0) } else { (6.0, 10.0) };
    match (func.op(inst), func.intrinsic(inst)) {
        (Op::Binary(BinaryOp::FDiv), _) => division,
        (_, Some(Intrinsic::Sqrt)) => (division.0 * 1.7, division.1 * 1.5),
        (Op::Call(_), None) if is_sqrt(func, inst) => (division.0 * 1.7, division.1 * 1.5),
        (Op::Binary(op), _) if op.can_trap() && func.operand(inst, 1).is_constant() => (5.0, 8.0),
        (Op::Binary(op), _) if op.can_trap() => (16.0, 20.0),
        (_, Some(Intrinsic::FMulAdd | Intrinsic::Fma)) => (1.0, 4.5),
        (Op::Binary(BinaryOp::Mul), _) => (1.5, 3.0),
        (Op::Binary(op), _) if op.is_float() => (1.0, 3.5),
        (Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::BitCast) | Op::Gep(_) | Op::Freeze, _) => {
            (0.5, 0.5)
        }
        (Op::Cast(_), _) => (1.5, 4.0),
        (Op::Call(_), _) if !has_vector_form(func, inst) => (60.0, 40.0),
        _ => (0.7, 1.0),
    }
}
