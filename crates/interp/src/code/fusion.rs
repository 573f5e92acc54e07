//! Superinstructions: a quick step is fused with the next one if that is the only reader of its result.
//!
//! The result in between is then never written. A fused step that gives up has changed nothing, so its steps can still be
//! taken one by one.

use rustc_hash::FxHashMap;

use super::quick::{Address, Quick, Transfer, quick_form};
use super::{Code, Register};

/// The quick steps of a function, each of which stands for one step or for a few in a row.
#[derive(Default)]
pub struct QuickCode {
    pub steps: Vec<Quick>,
    /// For each, the first step that it stands for.
    pub origins: Vec<u32>,
    /// For each step, the quick step that starts there, if there is one that can be taken.
    pub entries: Vec<Option<u32>>,
    /// The results of `zext` that are not written, each with the register that has the same bits.
    widened: FxHashMap<Register, Register>,
}

impl QuickCode {
    pub fn of(code: &Code) -> Self {
        let (mut quick, readers) = (Self::default(), count_readers(code));
        for (origin, step) in (0..).zip(&code.steps) {
            let (mut origin, mut next) = (origin, quick_form(code, step).unwrap_or(Quick::None));
            while let Some(previous) = quick.steps.last()
                && let Some(result) = fusible_result(previous).filter(|it| readers.get(it) == Some(&1))
                && let Some(fused) = fuse(previous, result, &next)
            {
                if let Some(Quick::Widen { to, a }) = quick.steps.pop() {
                    quick.widened.insert(to, a);
                }
                (origin, next) = (quick.origins.pop().expect("each quick step has an origin"), fused);
            }
            quick.steps.push(next);
            quick.origins.push(origin);
        }
        quick.entries = vec![None; code.steps.len()];
        for (position, (step, &origin)) in (0..).zip(quick.steps.iter().zip(&quick.origins)) {
            quick.entries[origin as usize] = (!matches!(step, Quick::None)).then_some(position);
        }
        quick
    }

    /// The register that has the bits of this one, which may itself never be written.
    pub fn holder_of(&self, mut register: Register) -> Register {
        while let Some(&narrower) = self.widened.get(&register) {
            register = narrower;
        }
        register
    }

    /// The quick step that stands for this step.
    pub fn position_of(&self, step: u32) -> u32 {
        self.origins.partition_point(|&origin| origin <= step).saturating_sub(1) as u32
    }
}

/// For the register of each scalar, how many operands and phis name it.
fn count_readers(code: &Code) -> FxHashMap<Register, u32> {
    let operands = code.details.iter().flat_map(|it| &it.operands).filter(|it| it.count == 1).map(|it| it.at);
    let moved = code.edges.iter().flat_map(|edge| &edge.moves).map(|&(_, from)| from);
    let mut readers = FxHashMap::default();
    operands.chain(moved).for_each(|register| *readers.entry(register).or_default() += 1);
    readers
}

fn fusible_result(step: &Quick) -> Option<Register> {
    match *step {
        Quick::Widen { to, .. } | Quick::Extend { to, .. } | Quick::Offset { to, .. } | Quick::Compare { to, .. } => {
            Some(to)
        }
        Quick::Mask { to, .. } => Some(to),
        Quick::Load1(ref load) | Quick::Load2(ref load) | Quick::Load4(ref load) => Some(load.value),
        _ => None,
    }
}

/// One step that does the work of `first`, which computes `result`, and of `second`.
fn fuse(first: &Quick, result: Register, second: &Quick) -> Option<Quick> {
    let mut fused = second.clone();
    match (first, second) {
        (&Quick::Compare { test, .. }, &Quick::Branch { condition, edges }) if condition == result => {
            fused = Quick::CompareAndBranch { test, edges };
        }
        (_, &Quick::Widen { to, a }) if a == result => {
            fused = first.clone();
            transfer(&mut fused)?.value = to;
        }
        (&Quick::Offset { address, .. }, _) => {
            let is_bare_result = |it: &&mut Transfer| it.address == Address::of(result);
            transfer(&mut fused).filter(is_bare_result)?.address = address;
        }
        (&Quick::Extend { a, spare, kept: u64::MAX, .. }, _) => _ = index_by(&mut fused, result, a, spare)?,
        // `zext nneg` is a `sext` that gives up at a negative value, as a rising address with a positive stride does.
        (&Quick::Mask { a, kept: u64::MAX, forbidden: forbidden @ 1.., .. }, _) => {
            let address = index_by(&mut fused, result, a, forbidden.leading_ones() as u8 - 1)?;
            address.must_rise = (address.stride > 0).then_some(true)?;
        }
        (&Quick::Widen { a, .. }, _) => match integer_operands(&mut fused) {
            Some(operands) => *operands.into_iter().find(|operand| **operand == result)? = a,
            None => _ = index_by(&mut fused, result, a, 0)?,
        },
        _ => return None,
    }
    Some(fused)
}

/// Replaces the index `old` of a step's address by `new`, which has `spare` bits above its sign.
fn index_by(step: &mut Quick, old: Register, new: Register, spare: u8) -> Option<&mut Address> {
    let address = match step {
        Quick::Offset { address, .. } => address,
        _ => &mut transfer(step)?.address,
    };
    // An index with spare bits may be one that a `sext` has been fused into.
    (address.is_indexed && address.index == old && address.spare == 0).then_some(())?;
    (address.index, address.spare) = (new, spare);
    Some(address)
}

fn transfer(step: &mut Quick) -> Option<&mut Transfer> {
    match step {
        Quick::Load1(it) | Quick::Load2(it) | Quick::Load4(it) | Quick::Load8(it) => Some(it),
        Quick::Store1(it) | Quick::Store2(it) | Quick::Store4(it) | Quick::Store8(it) => Some(it),
        _ => None,
    }
}

fn integer_operands(step: &mut Quick) -> Option<[&mut Register; 2]> {
    match step {
        Quick::Add { a, b, .. } | Quick::Sub { a, b, .. } | Quick::Mul { a, b, .. } => Some([a, b]),
        Quick::Shl { a, b, .. } | Quick::Shr { a, b, .. } => Some([a, b]),
        Quick::And { a, b, .. } | Quick::Or { a, b, .. } | Quick::Xor { a, b, .. } => Some([a, b]),
        Quick::Compare { test, .. } | Quick::CompareAndBranch { test, .. } => Some([&mut test.a, &mut test.b]),
        _ => None,
    }
}
