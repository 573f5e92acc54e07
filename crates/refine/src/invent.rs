//! Making up values: the edges of types, the function's own constants, and both sides of each fact.

use std::rc::Rc;

use backedge_interp::Program;
use backedge_interp::embedding::{Kind, Leaf, ValueFacts, ValueLimits, mask};
use backedge_ir::eval::float::Float;
use backedge_ir::{Constant, FloatKind, GlobalKind, Int, Linkage};
use fastrand::Rng;

use crate::input::{Answer, Datum, Input, Object};

const MAX_OBJECTS: usize = 48;
/// How often a value is drawn again to suit its facts.
const ATTEMPTS: usize = 32;
/// After this many values, an input gets only mild ones: a long loop would meet every odd one, and be undefined.
const VARIED_VALUES: usize = 96;

/// What sort of values an input has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Temper {
    /// Small positive numbers and separate objects, on which most code is defined.
    Mild,
    /// Also floats that cancel each other in the order in which they are read, and overflow in another.
    Cancelling,
    /// From 0 to 3: how often values are null, poison or extreme. Tame inputs get further.
    Varied(u32),
}

pub struct Inventor {
    pub random: Rng,
    mentions: Rc<Mentions>,
    /// The integers so far, as many branches ask whether two are equal.
    used: Vec<i128>,
    temper: Temper,
    /// How many bytes a new object has before its pointer.
    pub room_before: u64,
    /// The answers of the input that this one is a variation of.
    pub recalled: Vec<Answer>,
    is_next_negative: bool,
}

/// The numbers that a function mentions; floats as their bits.
pub struct Mentions {
    constants: Vec<i128>,
    /// The first and last values of the ranges in its facts.
    bounds: Vec<i128>,
    /// The variables that it names and that its callers can point to.
    variables: Vec<Vec<u8>>,
}

impl Mentions {
    pub fn of(program: &Program, position: usize) -> Self {
        let func = &program.functions()[position];
        let operands = func.all_insts().flat_map(|inst| func.operands(inst));
        let number = |value| match *func.module.constant(func.module.splat_element(value)?)? {
            Constant::Int(int) => Some(int.signed()),
            Constant::Float(bits) => Some(bits as i128),
            _ => None,
        };
        let ranges =
            program.value_facts(position).filter_map(|it| it.limits.as_ref()).flat_map(|limits| &limits.ranges);
        let bounds = ranges.flat_map(|(start, end)| [start.signed(), end.signed().wrapping_sub(1)]);
        let [constants, bounds] = [operands.filter_map(number).collect(), bounds.collect()].map(|mut all: Vec<_>| {
            all.sort_unstable();
            all.dedup();
            all
        });
        let variable = |value| {
            let &Constant::Global(id) = func.module.constant(value)? else { return None };
            let (global, name) = (func.module.global(id), func.module.global_name_bytes(id));
            let is_variable = matches!(global.kind, GlobalKind::Variable { constant: false, .. });
            (is_variable && global.linkage == Linkage::External && !name.is_empty()).then(|| name.to_vec())
        };
        let variables = func.all_insts().flat_map(|inst| func.operands(inst)).filter_map(variable).collect();
        Self { constants, bounds, variables }
    }
}

impl Inventor {
    pub fn new(seed: u64, mentions: Rc<Mentions>, temper: Temper) -> Self {
        let (random, room_before) = (Rng::with_seed(seed), Object::ALIGNMENT);
        Self { random, mentions, used: Vec::new(), temper, room_before, recalled: Vec::new(), is_next_negative: false }
    }

    fn is_mild(&self) -> bool {
        !matches!(self.temper, Temper::Varied(_)) || self.used.len() >= VARIED_VALUES
    }

    /// True up to `percent` times in a hundred, for the wildest inputs.
    pub fn dares(&mut self, percent: u32) -> bool {
        matches!(self.temper, Temper::Varied(wildness) if !self.is_mild() && self.random.u32(..300) < percent * wildness)
    }

    pub fn argument(&mut self, input: &mut Input, leaf: Leaf, facts: &ValueFacts, is_private: bool) -> Datum {
        let must_be_defined = facts.no_undef || facts.limits.as_ref().is_some_and(|it| it.dereferenceable > 0);
        let may_be_variable = leaf.kind == Kind::Pointer && !is_private && !self.is_mild();
        let variables = if may_be_variable && self.random.u32(..5) == 0 { &self.mentions.variables[..] } else { &[] };
        match self.random.choice(variables).map(|name| input.variable(name)) {
            Some(object) => Datum::Pointer { object, offset: 0 },
            None if !must_be_defined && self.dares(12) => Datum::Poison,
            None => self.value(input, leaf, &[facts], is_private),
        }
    }

    /// A value that keeps the facts whose breach is undefined, and most often the others too.
    pub fn value(&mut self, input: &mut Input, leaf: Leaf, facts: &[&ValueFacts], is_private: bool) -> Datum {
        let limits: Vec<&ValueLimits> = facts.iter().filter_map(|it| it.limits.as_deref()).collect();
        let may_breach = !self.is_mild() && !facts.iter().any(|it| it.no_undef) && self.random.u32(..3) == 0;
        if leaf.kind == Kind::Pointer {
            return self.pointer(input, &limits, may_breach, is_private);
        }
        let mut bits = 0;
        for _ in 0..ATTEMPTS {
            let ranges = limits.iter().flat_map(|it| &it.ranges).collect::<Vec<_>>();
            bits = match (leaf.kind, self.random.choice(ranges)) {
                (Kind::Float(kind), _) => self.float(kind),
                // A value that breaks one fact and keeps another tells the two apart.
                _ if !self.mentions.bounds.is_empty() && self.random.u32(..6) < if may_breach { 3 } else { 1 } => {
                    self.random.choice(&self.mentions.bounds).map_or(0, |&bound| bound as u128)
                }
                (_, Some(&(start, end))) if self.random.u32(..4) > 0 => {
                    let edge = if self.random.bool() { start } else { end };
                    edge.unsigned().wrapping_add_signed(self.random.i128(-2..2))
                }
                _ => self.integer(leaf.width) as u128,
            } & mask(leaf.width);
            if may_breach || limits.iter().all(|it| it.breach(leaf, bits).is_none()) {
                break;
            }
        }
        if self.used.len() < VARIED_VALUES {
            self.used.push(Int::new(leaf.width, bits).signed());
        }
        Datum::Bits(bits)
    }

    fn integer(&mut self, width: u32) -> i128 {
        let near = [0, 0, 1, -1][self.random.usize(..4)];
        match self.random.u32(..10) {
            _ if width == 1 => self.random.i128(0..2),
            // Now and then a zero ends a string.
            0 if self.is_mild() && self.used.len() < VARIED_VALUES && width == 8 => 0,
            _ if self.is_mild() => self.random.i128(1..10),
            _ if self.dares(25) => {
                (1i128 << [width - 1, self.random.u32(..width)][self.random.usize(..2)]).wrapping_add(near)
            }
            _ if self.dares(20) => self.random.i128(..) >> self.random.u32(..128),
            0..=2 => self.random.choice(&self.mentions.constants).map_or(0, |constant| constant.wrapping_add(near)),
            3 => self.random.choice(&self.used).map_or(0, |earlier| earlier.wrapping_add(near)),
            4 | 5 => self.random.i128(-1..2),
            6 => self.random.i128(-8..70),
            _ => self.random.i128(0..10),
        }
    }

    fn float(&mut self, kind: FloatKind) -> u128 {
        let unusual = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.1, 1e-40, 5e-324, 3e38, -1e300];
        let number = match self.random.u32(..8) {
            0..6 if self.temper == Temper::Cancelling => {
                let huge = if kind == FloatKind::Double { 1e308 } else { 2e38 };
                self.is_next_negative = !self.is_next_negative;
                if self.is_next_negative { huge } else { -huge }
            }
            _ if self.is_mild() => f64::from(self.random.i32(1..9)) / 2.0,
            _ if self.dares(40) => unusual[self.random.usize(..unusual.len())],
            // Most patterns of `x86_fp80` are no number at all.
            0 if kind != FloatKind::X86Fp80 => {
                return self.random.choice(&self.mentions.constants).map_or(0, |&it| it as u128);
            }
            _ => f64::from(self.random.i32(-6..12)) / 2.0,
        };
        Float::new(FloatKind::Double, number.to_bits().into()).and_then(|it| it.convert(kind)).map_or(0, Float::bits)
    }

    fn pointer(&mut self, input: &mut Input, limits: &[&ValueLimits], may_breach: bool, is_private: bool) -> Datum {
        let needed = limits.iter().map(|it| it.dereferenceable.max(it.dereferenceable_or_null)).max().unwrap_or(0);
        let is_bound = limits.iter().any(|it| it.dereferenceable > 0);
        let (non_null, align) = (limits.iter().any(|it| it.non_null), limits.iter().filter_map(|it| it.align).max());
        // A mild list ends too, though not at once.
        let odds = if !self.is_mild() {
            16
        } else if input.objects.len() > 8 {
            4
        } else {
            u32::MAX
        };
        let is_null = if non_null { may_breach } else { self.dares(20) || self.random.u32(..odds) == 0 };
        let is_full = input.objects.len() >= MAX_OBJECTS;
        if !is_bound && (is_null || (is_full && !non_null && is_private)) {
            return Datum::Bits(0);
        }
        let is_misaligned = if align.is_some() { may_breach && !is_bound && !non_null } else { self.dares(6) };
        let shared = (0..input.objects.len()).filter(|&it| input.objects[it].can_be_shared());
        let earlier = self.random.choice(shared.collect::<Vec<_>>()).filter(|_| !is_private);
        if let Some(object) = earlier.filter(|_| is_full || (!self.is_mild() && self.random.u32(..4) == 0)) {
            let step = align.unwrap_or([4, 8, 16][self.random.usize(..3)]).min(Object::ALIGNMENT) as i64;
            let steps = [0, 0, self.random.i64(-1..3), self.random.i64(-1..40)][self.random.usize(..4)];
            return Datum::Pointer { object, offset: input.objects[object].start.wrapping_add_signed(step * steps) };
        }
        let (start, size) = match self.dares(15) {
            true => (0, if needed > 0 { needed } else { [0, 1, 4, 8][self.random.usize(..4)] }),
            false => (self.room_before, Object::ROOMY.max(needed.saturating_add(self.room_before + 1))),
        };
        input.objects.push(Object { size, start, is_private, ..Object::default() });
        Datum::Pointer { object: input.objects.len() - 1, offset: start + u64::from(is_misaligned && start > 0) }
    }
}
