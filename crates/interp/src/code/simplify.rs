//! Cheaper quick steps for the commonest cases: a constant operand, and a branch on a plain comparison of integers.

use rustc_hash::FxHashMap;

use super::Register;
use super::quick::{Interval, Quick, Test, Wrapping};

// The bits of `Test::accepted`.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const AT_MOST: u8 = LESS | EQUAL;
const AT_LEAST: u8 = GREATER | EQUAL;
const UNEQUAL: u8 = LESS | GREATER;

/// `numbers` has the registers that hold constant integers.
pub fn simplify(steps: &mut [Quick], numbers: &FxHashMap<Register, u64>) {
    let is_plain = |test: &Test| test.sign == 0 && !test.is_of_pointers;
    let interval = |test: &Test| accepted_interval(test, *numbers.get(&test.b)?);
    for step in steps {
        let simpler = match *step {
            Quick::Compare { to, ref test } if is_plain(test) => {
                interval(test).map(|range| Quick::Within { to, range })
            }
            Quick::CompareAndBranch { ref test, edges } if is_plain(test) => Some(match interval(test) {
                Some(range) => Quick::BranchIfWithin { range, edges },
                None => branch(test, edges),
            }),
            Quick::Add { to, a, b, wrapping } => numbers.get(&b).and_then(|&bits| add_constant(to, a, bits, wrapping)),
            _ => None,
        };
        if let Some(simpler) = simpler {
            *step = simpler;
        }
    }
}

/// `None` if no value passes.
fn accepted_interval(&Test { a, bias, accepted, .. }: &Test, constant: u64) -> Option<Interval> {
    let bound = constant ^ bias;
    let (low, high) = match accepted {
        LESS => (0, bound.checked_sub(1)?),
        AT_MOST => (0, bound),
        EQUAL => (bound, bound),
        AT_LEAST => (bound, u64::MAX),
        GREATER => (bound.checked_add(1)?, u64::MAX),
        _ => (bound.wrapping_add(1), bound.wrapping_sub(1)),
    };
    Some(Interval { a, bias, low, span: high.wrapping_sub(low) })
}

fn branch(&Test { a, b, bias, accepted, .. }: &Test, [then, otherwise]: [u32; 2]) -> Quick {
    let edges = if matches!(accepted, UNEQUAL | AT_MOST | AT_LEAST) { [otherwise, then] } else { [then, otherwise] };
    match accepted {
        EQUAL | UNEQUAL => Quick::BranchIfEqual { a, b, edges },
        LESS | AT_LEAST => Quick::BranchIfLess { a, b, bias, edges },
        _ => Quick::BranchIfLess { a: b, b: a, bias, edges },
    }
}

fn add_constant(to: Register, a: Register, bits: u64, Wrapping { spare, signed, unsigned }: Wrapping) -> Option<Quick> {
    let (all, addend) = (u64::MAX >> spare, (bits << spare) as i64 >> spare);
    let (sign, size) = (all / 2 + 1, addend.unsigned_abs());
    let (bias, low, span) = match (signed, unsigned) {
        (false, false) => (0, 0, all),
        (false, true) => (0, 0, all - bits),
        (true, false) => (sign, if addend < 0 { size } else { 0 }, all - size),
        // A negative operand breaks neither flag, but is rare enough to count as unusual.
        (true, true) => (0, 0, (sign - 1).checked_sub(bits)?),
    };
    Some(Quick::AddConstant { to, spare, addend: addend.try_into().ok()?, usual: Interval { a, bias, low, span } })
}
