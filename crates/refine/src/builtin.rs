//! Calls of what LLVM knows by name and the interpreter does not model: library functions, intrinsics, inline assembly.
//!
//! They are events with harmless results. LLVM may fold or rewrite them by what it knows, so runs that make other calls
//! are not compared, and no difference is claimed for them.

use std::hash::BuildHasher;

use backedge_interp::embedding::{Argument, Execution, Fate, Kind, OutsideCall, Restrictions, Run, Scalar};
use backedge_ir::FloatKind;
use backedge_ir::eval::float::Float;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::world::World;

/// A call may write at least this much through a pointer, and as far as the object has been touched.
const WRITTEN_BYTES: usize = 64;

#[derive(PartialEq, Eq, Hash)]
pub struct BuiltinCall {
    pub name: Vec<u8>,
    /// `None` if some argument is not fixed.
    arguments: Option<Vec<u128>>,
    has_effects: bool,
}

impl BuiltinCall {
    fn allows(&self, other: &Self) -> bool {
        self.name == other.name && (self.arguments.is_none() || self.arguments == other.arguments)
    }
}

/// A call that keeps two runs from being compared. Those without effects may come and go, unless the runs `differ`.
pub fn unmatched<'a>(source: &'a [BuiltinCall], target: &'a [BuiltinCall], differ: bool) -> Option<&'a BuiltinCall> {
    let [mut ours, mut theirs] = [source, target].map(|calls| calls.iter().filter(|call| call.has_effects));
    loop {
        match (ours.next(), theirs.next()) {
            (None, None) => break,
            (Some(a), Some(b)) if a.allows(b) => {}
            (a, b) => return b.or(a),
        }
    }
    if !differ {
        return None;
    }
    let [ours, theirs] = [source, target].map(|calls| calls.iter().collect::<FxHashSet<_>>());
    let open: FxHashSet<&[u8]> = source.iter().filter(|it| it.arguments.is_none()).map(|it| &it.name[..]).collect();
    let new = target.iter().find(|call| !call.has_effects && !ours.contains(call) && !open.contains(&call.name[..]));
    new.or_else(|| source.iter().find(|call| call.arguments.is_some() && !theirs.contains(call)))
}

impl World<'_> {
    pub fn call_builtin(
        &mut self,
        execution: &mut Execution,
        call: &OutsideCall,
        result: &mut Vec<Scalar>,
    ) -> Run<Fate> {
        // The maths library writes only `errno`, and LLVM need not keep that.
        let is_maths = call.result_leaves.iter().any(|leaf| matches!(leaf.kind, Kind::Float(_)))
            && call.arguments.iter().all(|it| it.leaf.kind != Kind::Pointer);
        let has_effects = call.effects.overall().writes() && !is_maths;
        let fixed = |it: &Argument| match execution.is_placed_freely(&it.value) {
            true => Some(0),
            false => it.value.is_plain().then_some(it.value.bits),
        };
        let arguments: Option<Vec<u128>> = call.arguments.iter().map(fixed).collect();
        execution.charge_for_copy(256 + 16 * call.arguments.len() as u64)?;

        // Zero and one are within nearly all that LLVM knows of results.
        let hash = FxBuildHasher.hash_one((self.input.seed, call.name, arguments.as_ref().filter(|_| !has_effects)));
        for (lane, leaf) in call.result_leaves.iter().enumerate() {
            // A function of numbers goes by its first operand alone, so that its vector forms agree with it.
            let operand = call.arguments.get(lane).filter(|_| is_maths).map(|it| it.value.bits);
            let hash = operand.map_or(hash, |bits| FxBuildHasher.hash_one((self.input.seed, bits)));
            let is_one = fastrand::Rng::with_seed(hash).bool();
            let bits = match leaf.kind {
                Kind::Float(kind) => {
                    let number = Float::new(FloatKind::Double, if is_one { 1f64 } else { 0.5 }.to_bits().into());
                    number.and_then(|it| it.convert(kind)).map(Float::bits)
                }
                Kind::Int => Some(is_one.into()),
                Kind::Pointer => None,
            };
            let value = Scalar::new(bits.unwrap_or(0));
            let is_fixed = bits.is_some() && (has_effects || arguments.is_some());
            result.push(if is_fixed { value } else { execution.maybe_poison(value) });
        }
        let forbidding = Restrictions::NO_WRITE | Restrictions::NO_ACCESS;
        let is_written = |it: &&Argument| call.effects.arguments.writes() && !it.restrictions.intersects(forbidding);
        for argument in call.arguments.iter().filter(is_written).filter(|it| it.leaf.kind == Kind::Pointer) {
            obscure(execution, &argument.value)?;
        }
        self.builtin_calls.push(BuiltinCall { name: call.name.to_vec(), arguments, has_effects });
        Ok(if call.may_return { Fate::Returns } else { Fate::NeverReturns })
    }
}

/// Makes the bytes from a pointer on unknown.
fn obscure(execution: &mut Execution, pointer: &Scalar) -> Run {
    let (provenance, unknown) = (execution.resolve(pointer), execution.maybe_poison(Scalar::new(0)));
    let Some(object) = execution.allocation(provenance).filter(|it| !it.constant) else { return Ok(()) };
    let Some(offset) = object.offset_of(pointer.address(), 1) else { return Ok(()) };
    let end = object.contents.held().max(offset + WRITTEN_BYTES).min(object.contents.len());
    execution.charge_for_copy(end as u64)?;
    execution.contents_mut(provenance).fill(offset..end, &unknown);
    Ok(())
}
