//! Making up values: the edges of types, the function's own constants, and both sides of each fact.

use std::rc::Rc;

use backedge_interp::Program;
use backedge_interp::embedding::{Kind, Leaf, ValueFacts, ValueLimits, mask};
use backedge_ir::eval::float::Float;
use backedge_ir::{Constant, FloatKind, Int};
use fastrand::Rng;

use crate::input::{Datum, Input, Object};

/// An object of unknown size has this many bytes before its pointer, and this many after.
const ROOM: (u64, u64) = (128, 896);
const MAX_OBJECTS: usize = 48;
/// How often a value is drawn again to suit its facts.
const ATTEMPTS: usize = 32;

pub struct Inventor {
    pub random: Rng,
    mentions: Rc<Mentions>,
    /// The integers so far, as many branches ask whether two are equal.
    used: Vec<i128>,
    /// From 0 to 3: how often values are null, poison or extreme. Tame inputs get further.
    wildness: u32,
}

/// The numbers that a function mentions; floats as their bits.
pub struct Mentions {
    constants: Vec<i128>,
    /// The first and last values of the ranges in its facts.
    bounds: Vec<i128>,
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
        Self { constants, bounds }
    }
}

impl Inventor {
    pub fn new(seed: u64, mentions: Rc<Mentions>) -> Self {
        let mut random = Rng::with_seed(seed);
        Self { wildness: random.u32(..4), random, mentions, used: Vec::new() }
    }

    /// True up to `percent` times in a hundred, for the wildest inputs.
    pub fn dares(&mut self, percent: u32) -> bool {
        self.random.u32(..300) < percent * self.wildness
    }

    pub fn argument(&mut self, input: &mut Input, leaf: Leaf, facts: &ValueFacts, is_private: bool) -> Datum {
        let must_be_defined = facts.no_undef || facts.limits.as_ref().is_some_and(|it| it.dereferenceable > 0);
        if !must_be_defined && self.dares(12) { Datum::Poison } else { self.value(input, leaf, &[facts], is_private) }
    }

    /// A value that keeps the facts whose breach is undefined, and most often the others too.
    pub fn value(&mut self, input: &mut Input, leaf: Leaf, facts: &[&ValueFacts], is_private: bool) -> Datum {
        let limits: Vec<&ValueLimits> = facts.iter().filter_map(|it| it.limits.as_deref()).collect();
        let may_breach = !facts.iter().any(|it| it.no_undef) && self.random.u32(..3) == 0;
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
        self.used.push(Int::new(leaf.width, bits).signed());
        Datum::Bits(bits)
    }

    fn integer(&mut self, width: u32) -> i128 {
        let near = [0, 0, 1, -1][self.random.usize(..4)];
        match self.random.u32(..10) {
            _ if width == 1 => self.random.i128(0..2),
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
        let is_null = if non_null { may_breach } else { self.dares(20) || self.random.u32(..16) == 0 };
        let is_full = input.objects.len() >= MAX_OBJECTS;
        if !is_bound && (is_null || (is_full && !non_null)) {
            return Datum::Bits(0);
        }
        let is_misaligned = if align.is_some() { may_breach && !is_bound && !non_null } else { self.dares(6) };
        let shared =
            (0..input.objects.len()).filter(|&it| input.objects[it].start > 0 && !input.objects[it].is_private);
        let earlier = self.random.choice(shared.collect::<Vec<_>>()).filter(|_| !is_private && needed < ROOM.1 / 2);
        if let Some(object) = earlier.filter(|_| is_full || self.random.u32(..4) == 0) {
            let step = align.unwrap_or([4, 8, 16][self.random.usize(..3)]).min(ROOM.0);
            return Datum::Pointer { object, offset: ROOM.0.wrapping_add_signed(step as i64 * self.random.i64(-1..3)) };
        }
        let (start, size) = match self.dares(15) {
            true => (0, if needed > 0 { needed } else { [0, 1, 4, 8][self.random.usize(..4)] }),
            false => (ROOM.0, ROOM.0.saturating_add(ROOM.1.max(needed))),
        };
        input.objects.push(Object { size, start, is_private, ..Object::default() });
        Datum::Pointer {
            object: input.objects.len() - 1,
            offset: start + u64::from(is_misaligned && start > 0 && needed < ROOM.1),
        }
    }
}
