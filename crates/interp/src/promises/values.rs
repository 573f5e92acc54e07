//! What is promised of a single value.

use backedge_ir::eval::float::Float;

use crate::code::{Limits, ValueFacts};
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::{Kind, Leaf};
use crate::stop::{Check, Run, broken};
use crate::value::Scalar;

impl Limits {
    /// Why this value is turned into poison, if it is.
    pub fn breach(&self, leaf: Leaf, bits: u128) -> Option<&'static str> {
        let value = Scalar::new(bits).int(leaf.width);
        let ranges = self.ranges.iter().filter(|range| range.0.width() == leaf.width && range.1.width() == leaf.width);
        let mut is_inside =
            ranges.map(|&(start, end)| (value - start).unsigned() < (end - start).unsigned()).peekable();
        match leaf.kind {
            Kind::Int if is_inside.peek().is_some() && !is_inside.any(|it| it) => Some("a value was outside its range"),
            Kind::Float(kind) if Float::new(kind, bits).is_some_and(|it| it.class() & self.excluded_classes != 0) => {
                Some("a value was in a class that nofpclass rules out")
            }
            Kind::Pointer if self.non_null && bits == 0 => Some("a nonnull pointer was null"),
            Kind::Pointer if self.align.is_some_and(|align| !bits.is_multiple_of(align.into())) => {
                Some("a pointer lacked its promised alignment")
            }
            _ => None,
        }
    }
}

impl Machine<'_, '_> {
    /// Turns into poison what the facts say is, and then stops at what they say is undefined.
    #[inline]
    pub fn apply_facts(&mut self, facts: &[&ValueFacts], leaves: &[Leaf], lanes: &mut [Scalar], what: &str) -> Run {
        if facts.iter().all(|it| it.limits.is_none()) && lanes.iter().all(Scalar::is_plain) {
            return Ok(());
        }
        leaves.iter().zip(lanes).try_for_each(|(&leaf, value)| self.apply_to_lane(facts, leaf, value, what))
    }

    fn apply_to_lane(&mut self, facts: &[&ValueFacts], leaf: Leaf, value: &mut Scalar, what: &str) -> Run {
        let limits = || facts.iter().filter_map(|it| it.limits.as_deref());
        for limits in limits() {
            match limits.breach(leaf, value.bits) {
                _ if value.is_poison() => {}
                Some(cause) => *value = self.poison(cause),
                None if self.tracks_nondeterminism && self.may_breach(limits, value) => {
                    *value = self.maybe_poison(*value)
                }
                None => {}
            }
        }
        if !value.is_plain() && facts.iter().any(|it| it.no_undef) {
            self.require_defined(value, Some(Check::NoUndef), &format!("{what}, which is noundef,"))?;
        }
        for limits in
            limits().filter(|it| leaf.kind == Kind::Pointer && it.dereferenceable.max(it.dereferenceable_or_null) > 0)
        {
            self.require_defined(value, Some(Check::Dereferenceable), &format!("{what}, which is dereferenceable,"))?;
            self.decisive(value, what)?;
            let size = limits.dereferenceable.max(if value.bits == 0 { 0 } else { limits.dereferenceable_or_null });
            let is_fine = match self.memory.object(value) {
                Some(object)
                    if matches!(object.origin, Origin::External(_) | Origin::Stream(_) | Origin::Function(_)) =>
                {
                    !self.tracks_nondeterminism
                }
                Some(object) => object.offset_of(value.address(), size).is_some(),
                None => {
                    size == 0 || (!self.tracks_nondeterminism && !value.provenance.is_known() && self.null_is_valid())
                }
            };
            if !is_fine {
                return broken(Check::Dereferenceable, format!("{what} is not dereferenceable for {size} bytes"));
            }
            if self.tracks_nondeterminism && self.memory.get(value.provenance).is_some() {
                let object = &mut self.memory.slots[value.provenance.slot as usize];
                object.touch(value.address().wrapping_sub(object.base), size);
            }
        }
        Ok(())
    }

    /// Whether a value that keeps within its limits might not with other choices.
    fn may_breach(&self, limits: &Limits, value: &Scalar) -> bool {
        let object = self.memory.get(value.provenance);
        let is_astray =
            value.provenance.is_known() && object.is_some_and(|it| it.offset_of(value.address(), 0).is_none());
        !value.is_plain()
            || (limits.non_null && is_astray)
            || limits.align.zip(object).is_some_and(|(align, it)| align > it.align)
    }
}
