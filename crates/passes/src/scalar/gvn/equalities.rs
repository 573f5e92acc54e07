//! What branches, switches and assumptions say of values, in the code that they dominate.
//!
//! Values that compare equal need not be alike. Two pointers may point into different objects, so one replaces the
//! other only in comparisons, unless they have one base. A float may be the other zero, or a denormal that counts as
//! zero.

use backedge_analysis::conditions::Conditions;
use backedge_analysis::memory::Address;
use backedge_ir::{
    Block, CastOp, Constant, Edge, EntityRef, Flags, FloatKind, FloatPredicate, Function, Inst, IntPredicate, LocalMap,
    Op, Operand, Value, ValueKind,
};
use smallvec::SmallVec;

use super::Numbering;
use super::scoped::Scoped;

/// A phi with more operands learns nothing from the edges that they come along.
const EDGE_BUDGET: usize = 32;
/// How many equalities in a row are applied to one operand.
const CHAIN_BUDGET: usize = 4;

#[derive(Clone, Copy)]
struct Equal {
    value: Value,
    /// It has the same address, but perhaps not the same provenance.
    only_compares: bool,
}

type Findings = SmallVec<[(Value, Equal); 4]>;

pub struct Equalities {
    /// One more than each value's index in `lists`, or zero.
    indices: LocalMap<u32>,
    lists: Vec<Scoped<Equal>>,
}

impl Equalities {
    pub fn new(func: &Function) -> Self {
        Self { indices: LocalMap::new(func, 0), lists: Vec::new() }
    }

    #[inline]
    fn of(&self, value: Value) -> Option<&Scoped<Equal>> {
        Some(&self.lists[self.indices.get(value).checked_sub(1)? as usize])
    }

    fn list_for(&mut self, value: Value) -> Option<&mut Scoped<Equal>> {
        let index = self.indices.get_mut(value)?;
        if *index == 0 {
            self.lists.push(Scoped::default());
            *index = self.lists.len() as u32;
        }
        Some(&mut self.lists[*index as usize - 1])
    }
}

impl Numbering<'_, '_, '_> {
    /// Learns from the only edge by which its target is entered.
    pub(super) fn learn_from_edge(&mut self, edge: Edge) {
        self.learn(self.func.target(edge), self.findings_on(edge));
    }

    pub(super) fn learn_condition(&mut self, block: Block, condition: Value, truth: bool) {
        self.learn(block, self.findings(&Conditions::given(self.func, condition, truth)));
    }

    fn learn(&mut self, block: Block, findings: Findings) {
        for (value, equal) in findings {
            if let Some(list) = self.equalities.list_for(value) {
                list.insert(&self.dominators, block, equal);
            }
        }
    }

    fn findings_on(&self, edge: Edge) -> Findings {
        self.findings(&Conditions::after(self.func, [edge]))
    }

    fn findings(&self, conditions: &Conditions) -> Findings {
        let (func, mut findings) = (&*self.func, Findings::new());
        for (part, truth) in conditions.truths() {
            findings.push((part, Equal { value: truth.into(), only_compares: false }));
            let Some((inst, op)) = func.definition(part) else { continue };
            let operands = || func.operand_array::<2>(inst);
            let pair = match op {
                Op::FCmp(predicate) => {
                    let holds = if truth { predicate } else { predicate.inverse() };
                    let is_equal = holds == FloatPredicate::Oeq
                        || (holds == FloatPredicate::Ueq && func.flags(inst).contains(Flags::NNAN));
                    if !is_equal || !operands().iter().any(|&it| equals_only_itself(func, it)) {
                        continue;
                    }
                    operands()
                }
                Op::Cast(CastOp::Trunc) if func.flags(inst).contains(Flags::NUW) => {
                    let wide = func.operand(inst, 0);
                    [wide, func.module.const_signed(func.ty(wide), truth.into())]
                }
                _ => continue,
            };
            findings.extend(self.equate(pair[0], pair[1]));
        }
        let equalities = conditions.comparisons(func).filter(|it| it.predicate == IntPredicate::Eq);
        findings.extend(equalities.filter_map(|it| self.equate(it.left, it.right)));
        findings
    }

    /// The younger of two equal values, and what may replace it.
    fn equate(&self, a: Value, b: Value) -> Option<(Value, Equal)> {
        let (func, module) = (&*self.func, self.func.module);
        let age = |value: Value| match value.kind() {
            ValueKind::Constant => (0, 0, 0),
            ValueKind::Argument(position) => (1, 0, position),
            ValueKind::Inst(inst) => (2, self.dominators.rank(func.block_of(inst)), inst.index()),
        };
        let (older, younger) = if age(a) <= age(b) { (a, b) } else { (b, a) };
        let is_alike = || {
            (module.is_zero(older) && !func.null_is_valid(func.ty(older)))
                || Address::of(func, older).base == Address::of(func, younger).base
        };
        let only_compares = module.is_pointer(func.ty(older)) && !is_alike();
        (a != b && !older.is_undef_or_poison()).then_some((younger, Equal { value: older, only_compares }))
    }

    /// The best name for a value in the part of `block` that has been visited.
    #[inline(always)]
    pub(super) fn best_name(&self, value: Value, block: Block, is_compared: bool) -> Value {
        if self.equalities.of(value).is_some() { self.follow_equalities(value, block, is_compared) } else { value }
    }

    fn follow_equalities(&self, mut value: Value, block: Block, is_compared: bool) -> Value {
        for _ in 0..CHAIN_BUDGET {
            let Some(list) = self.equalities.of(value) else { break };
            let mut usable =
                list.at(&self.dominators, self.origin(block)).filter(|it| is_compared || !it.only_compares);
            let better = usable.next().map(|equal| self.func.resolve(equal.value));
            let Some(better) = better.filter(|it| it.as_inst().is_none_or(|inst| self.func.has_inst(inst))) else {
                break;
            };
            value = better;
        }
        value
    }

    pub(super) fn known_truth(&self, condition: Value, block: Block) -> Option<bool> {
        let value = self.best_name(condition, block, false);
        [false, true].into_iter().find(|&truth| value == Value::from(truth))
    }

    pub(super) fn substitute_operands(&mut self, inst: Inst) {
        let (block, is_compared) = (self.func.block_of(inst), matches!(self.func.op(inst), Op::ICmp(_)));
        for position in 0..self.func.operand_count(inst) {
            let operand = self.func.operand(inst, position);
            let better = self.best_name(operand, block, is_compared);
            let must_stay = || {
                self.func.call(inst).is_some_and(|call| {
                    call.name() == b"llvm.fake.use" || call.intrinsic().is_some_and(|it| it.is_lifetime_marker())
                })
            };
            if better != operand && !must_stay() && !self.func.is_swift_error(operand) {
                self.cx.count("equalities applied", 1);
                self.func.set_operand(inst, position, better, Operand::Equal);
            }
        }
    }

    /// The best name for a value on an edge.
    pub(super) fn best_name_on(&self, value: Value, edge: Edge) -> Value {
        let (func, value) = (&*self.func, self.best_name(value, edge.from, false));
        if value.is_constant() || func.successor_count(edge.from) == 1 {
            return value;
        }
        // All edges between two blocks must bring the same values.
        let siblings = func.in_edges(func.target(edge));
        if siblings.len() > EDGE_BUDGET || siblings.iter().any(|other| other.from == edge.from && *other != edge) {
            return value;
        }
        let findings = self.findings_on(edge);
        findings.iter().find(|(old, equal)| *old == value && !equal.only_compares).map_or(value, |it| it.1.value)
    }

    /// Returns whether any operand changed. A back edge takes only constants, so that induction variables still look
    /// like induction variables.
    pub(super) fn substitute_incoming(&mut self, phi: Inst) -> bool {
        let (block, version) = (self.func.block_of(phi), self.func.version());
        for position in 0..self.func.operand_count(phi) {
            let (edge, operand) = (self.func.in_edges(block)[position], self.func.operand(phi, position));
            let better = self.best_name_on(operand, edge);
            if better != operand && (better.is_constant() || !self.func.closes_loop(edge)) {
                self.cx.count("equalities applied", 1);
                self.func.set_operand(phi, position, better, Operand::Equal);
            }
        }
        self.func.version() != version
    }
}

/// Whether this is a float constant that is neither zero nor denormal, in a format with one encoding for each number.
fn equals_only_itself(func: &Function, value: Value) -> bool {
    let Some(&Constant::Float(bits)) = func.module.constant(value) else { return false };
    let Some(kind) = func.module.float_kind(func.ty(value)) else { return false };
    let fraction_bits = match kind {
        FloatKind::Half => 10,
        FloatKind::BFloat => 7,
        FloatKind::Float => 23,
        FloatKind::Double => 52,
        FloatKind::Fp128 => 112,
        FloatKind::X86Fp80 | FloatKind::PpcFp128 => return false,
    };
    (bits & !(1 << (kind.bits() - 1))) >> fraction_bits != 0
}
