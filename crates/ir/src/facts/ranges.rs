//! Uniting the ranges of `!range` and `range(…)`. Each is a pair: its first value, and the first past it, wrapping.

use crate::{Int, Md, MdOperand, Module, Value};

pub(super) fn unite_nodes(module: &Module, a: Md, b: Md) -> Option<Md> {
    let pairs = |node| {
        let pair = move |index| Some((module.md_int(node, 2 * index)?, module.md_int(node, 2 * index + 1)?));
        (0..module.md_operands(node).len() / 2).map(pair)
    };
    let united = unite(&pairs(a).chain(pairs(b)).collect::<Option<Vec<_>>>()?)?;
    let bounds = united.into_iter().flat_map(|(start, end)| [start, end]);
    Some(module.tuple(bounds.map(|bound| MdOperand::Constant(module.const_int(bound)))))
}

/// The smallest single range that covers both.
pub(super) fn hull(module: &Module, ranges: [(Value, Value); 2]) -> Option<(Value, Value)> {
    let [a, b] = ranges.map(|(start, end)| Some((module.int(start)?, module.int(end)?)));
    let (start, end) = match *unite(&[a?, b?])? {
        [only] => only,
        [a, b] if (b.1 - a.0).unsigned() <= (a.1 - b.0).unsigned() => (a.0, b.1),
        [a, b] => (b.0, a.1),
        _ => return None,
    };
    Some((module.const_int(start), module.const_int(end)))
}

/// The same values as ranges that do not touch, in signed order, as LLVM demands. `None` if they cover everything.
fn unite(ranges: &[(Int, Int)]) -> Option<Vec<(Int, Int)>> {
    let width = ranges.first()?.0.width();
    let (least, greatest) = (Int::signed_min(width).signed(), Int::signed_max(width).signed());
    let mut closed = Vec::new();
    for &(start, end) in ranges {
        if start.width() != width || end.width() != width {
            return None;
        }
        let (first, last) = (start.signed(), (end - Int::one(width)).signed());
        if first <= last { closed.push((first, last)) } else { closed.extend([(first, greatest), (least, last)]) }
    }
    closed.sort_unstable();
    closed.dedup_by(|later, earlier| {
        let touches = later.0 <= earlier.1.saturating_add(1);
        earlier.1 = if touches { earlier.1.max(later.1) } else { earlier.1 };
        touches
    });
    if closed[0].0 == least && closed[closed.len() - 1].1 == greatest {
        let wrapped = closed.remove(0);
        closed.last_mut()?.1 = wrapped.1;
    }
    let open = |(first, last)| (Int::from_signed(width, first), Int::from_signed(width, last) + Int::one(width));
    Some(closed.into_iter().map(open).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(ranges: &[(Int, Int)]) -> Vec<u128> {
        let inside =
            |value: Int| ranges.iter().any(|&(start, end)| (value - start).unsigned() < (end - start).unsigned());
        (0..8).filter(|&value| inside(Int::new(3, value))).collect()
    }

    #[test]
    fn uniting_any_two_ranges_keeps_exactly_their_members() {
        let all = || (0..64).map(|n| (Int::new(3, n / 8), Int::new(3, n % 8))).filter(|(start, end)| start != end);
        for pair in all().flat_map(|a| all().map(move |b| [a, b])) {
            match unite(&pair) {
                None => assert_eq!(members(&pair).len(), 8),
                Some(united) => {
                    assert_eq!(members(&united), members(&pair));
                    assert!(united.is_sorted_by_key(|range| range.0.signed()));
                    assert!(united.iter().all(|a| united.iter().all(|b| a.1 != b.0)));
                }
            }
        }
    }
}
