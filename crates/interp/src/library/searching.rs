//! `qsort` and `bsearch`. They compare in the order in which glibc does.

use std::cmp::Ordering;

use super::{Family, Request};
use crate::code::Access;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::stop::{Run, undefined};
use crate::value::Scalar;

pub const ROUTINES: &[Family] = &[
    ("qsort", "vpzzp", sort),
    ("bsearch", "pppzzp", |machine, request| {
        let (mut low, mut high) = (0, request.size(2));
        while low < high {
            let middle = low.midpoint(high);
            let element = request.arguments[1].plus(middle.wrapping_mul(request.size(3)));
            match compare(machine, &request.arguments[4], [request.arguments[0], element])? {
                Ordering::Less => high = middle,
                Ordering::Equal => return Ok(element),
                Ordering::Greater => low = middle + 1,
            }
        }
        Ok(Scalar::new(0))
    }),
];

fn compare(machine: &mut Machine, function: &Scalar, mut pair: [Scalar; 2]) -> Run<Ordering> {
    machine.doubt("the C library calls it back, in an order of its own")?;
    let result = machine.call_back(function, &mut pair)?;
    Ok((machine.decisive(&result, "the result of a comparison function")? as i32).cmp(&0))
}

fn sort(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let (array, count, size) = (request.arguments[0], request.size(1), request.size(2));
    let Some(bytes) = count.checked_mul(size) else { return undefined("the array of qsort is larger than memory") };
    if count > 1 && size > 0 {
        let copy = machine.memory.allocate(Origin::Library, bytes, 1, true)?;
        machine.copy(&copy, &array, bytes, false, &Access::PLAIN)?;
        let mut compare = |a, b| compare(machine, &request.arguments[3], [array.plus(a * size), array.plus(b * size)]);
        for (from, to) in merge_sort(0, count, &mut compare)?.into_iter().zip(0..) {
            machine.copy(&array.plus(to * size), &copy.plus(from * size), size, false, &Access::PLAIN)?;
        }
        machine.memory.free(copy.provenance.slot);
    }
    Ok(Scalar::new(0))
}

/// The indices from `start` to `end`, in the order of their elements.
fn merge_sort(start: u64, end: u64, compare: &mut impl FnMut(u64, u64) -> Run<Ordering>) -> Run<Vec<u64>> {
    if end - start == 1 {
        return Ok(vec![start]);
    }
    let middle = start.midpoint(end);
    let mut left = merge_sort(start, middle, compare)?.into_iter().peekable();
    let mut right = merge_sort(middle, end, compare)?.into_iter().peekable();
    let mut merged = Vec::new();
    while let (Some(&a), Some(&b)) = (left.peek(), right.peek()) {
        merged.extend(if compare(a, b)?.is_le() { left.next() } else { right.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}
