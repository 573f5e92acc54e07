//! The intrinsics that touch memory or the machine. Those that only compute are in [`crate::compute`].

use backedge_ir::{Constant, GlobalId, Int, Intrinsic, MdOperand, ReadWrite};
use smallvec::SmallVec;

use super::Machine;
use crate::code::{Access, Call, Limits, ValueFacts, nodes};
use crate::compute::{Lanes, Operation, has_stem};
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Check, Run, Stop, broken, undefined, unsupported};
use crate::value::{Provenance, Scalar, mask};

impl Machine<'_, '_> {
    /// False if the intrinsic is not modelled.
    pub(super) fn intrinsic(
        &mut self,
        known: Option<Intrinsic>,
        id: GlobalId,
        call: &Call,
        scalars: &[Scalar],
        out: &mut Vec<Scalar>,
    ) -> Run<bool> {
        let (module, detail, mut rest) = (self.program.module, self.detail(), scalars);
        let operands: SmallVec<[Lanes; 4]> = (detail.operands[..call.contract.parameters.len()].iter())
            .map(|it| Lanes {
                ty: it.ty,
                leaves: it.leaves(),
                scalars: rest.split_off(..it.count as usize).unwrap_or_default(),
            })
            .collect();
        let operation = Operation { flags: detail.flags, ty: detail.result.ty, leaves: detail.result.leaves() };
        let Some(intrinsic) = known else {
            let name = String::from_utf8_lossy(module.global_name_bytes(id));
            return self.other_intrinsic(&name["llvm.".len()..], call, &operation, &operands, out);
        };
        // A declaration has been held to its intrinsic's type, but a call without one has not.
        let site = self.func().call(detail.inst).filter(|_| module.global(id).header().is_some_and(|it| it.implicit));
        if site.is_some_and(|it| !intrinsic.accepts(module, module.signature(it.site.function_type))) {
            return unsupported(format!("a call to {} with this type", self.program.name_of(id)));
        }
        match (intrinsic, scalars) {
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, [.., pointer]) => {
                self.set_lifetime(pointer, intrinsic == Intrinsic::LifetimeStart)?;
            }
            (_, [to, from, size, _]) if intrinsic.is_copy() => {
                let size = self.length(size)?;
                self.copy(to, from, size, intrinsic == Intrinsic::MemMove, &call.access)?;
            }
            (_, [to, byte, size, _]) if intrinsic.is_fill() => {
                self.fill(to, byte, self.length(size)?, &call.access)?;
            }
            (Intrinsic::Assume, [condition]) if self.program.checks(Check::Assume) => self.assume(condition)?,
            (Intrinsic::Assume | Intrinsic::DoNothing | Intrinsic::PseudoProbe, _) => {}
            (Intrinsic::SideEffect, _) => self.note_progress(),
            (Intrinsic::NoAliasScopeDecl, _) => {
                if let Some(&Constant::Metadata(MdOperand::Node(list))) =
                    module.constant(self.func().operand(detail.inst, 0))
                {
                    nodes(module, list).for_each(|scope| self.declare_scope(scope));
                }
            }
            (Intrinsic::InvariantStart, [size, pointer]) | (Intrinsic::InvariantEnd, [_, size, pointer]) => {
                self.set_invariant(pointer, size.address(), intrinsic == Intrinsic::InvariantStart);
                out.extend(operation.leaves.iter().map(|_| self.maybe_poison(Scalar::new(0))));
            }
            (Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup, [pointer]) => {
                self.leave_groups(pointer);
                out.push(*pointer);
            }
            (Intrinsic::ThreadLocalAddress, [pointer]) => out.push(*pointer),
            (Intrinsic::IsConstant, _) => out.push(self.chosen(0, 1)),
            (Intrinsic::ObjectSize, [_, least, ..]) => {
                let all = mask(operation.leaves[0].width);
                out.push(self.chosen(if least.bits == 0 { all } else { 0 }, all));
            }
            (Intrinsic::MaskedLoad, _) => self.masked("load", call, &operands, None, out)?,
            (Intrinsic::MaskedStore, _) => self.masked("store", call, &operands, None, out)?,
            (Intrinsic::VScale, _) => {
                out.push(Int::new(operation.leaves[0].width, self.program.vscale().into()).into())
            }
            (Intrinsic::ReadRegister, _) => return Ok(false),
            _ => self.pure_intrinsic(intrinsic, &operation, &operands, out)?,
        }
        Ok(true)
    }

    /// An intrinsic that the optimizer does not know, by its name after `llvm.`.
    fn other_intrinsic(
        &mut self,
        name: &str,
        call: &Call,
        operation: &Operation,
        operands: &[Lanes],
        out: &mut Vec<Scalar>,
    ) -> Run<bool> {
        let is = |stem| has_stem(name, stem);
        let scalars: SmallVec<[Scalar; 4]> = operands.iter().filter_map(|it| it.scalars.first().copied()).collect();
        let masked = ["gather", "scatter", "expandload", "compressstore"];
        let masked =
            masked.into_iter().find(|kind| name.strip_prefix("masked.").is_some_and(|it| it.starts_with(kind)));
        let is_atomic = name.contains(".element.unordered.atomic");
        match scalars[..] {
            _ if ["dbg", "prefetch", "va_end", "var.annotation", "fake.use"].into_iter().any(is) => {}
            _ if is("experimental.convergence") => {}
            _ if ["trap", "ubsantrap", "debugtrap"].into_iter().any(is) => return Err(Box::new(Stop::Abort)),
            [condition, ..] if is("experimental.guard") && self.decisive(&condition, "a guard's condition")? != 0 => {}
            _ if is("experimental.guard") || is("experimental.deoptimize") => return Err(Box::new(Stop::Deoptimized)),
            [] if is("experimental.widenable.condition") => out.push(self.chosen(1, 1)),
            [class] if is("eh.typeid.for") => out.push(self.chosen(Self::selector(&class).bits, mask(31))),
            [list] if is("va_start") => self.va_start(&list)?,
            [to, from] if is("va_copy") => self.va_copy(&to, &from)?,
            [to, byte, size, _] if is_atomic && is("memset") => {
                self.fill(&to, &byte, self.length(&size)?, &call.access)?;
            }
            [to, from, size, _] if is_atomic => {
                let size = self.length(&size)?;
                self.copy(&to, &from, size, is("memmove"), &call.access)?;
            }
            [to, _, count, _] if is("experimental.memset.pattern") => self.fill_with(to, &operands[1], &count, call)?,
            [table, offset] if is("load.relative") => {
                let offset = Int::new(operands[1].leaf().width, self.decisive(&offset, "an offset")?);
                let entry = self.load(&table.plus(offset.signed() as u64), Leaf::int(32), &Access::PLAIN)?;
                let target = table.plus(self.decisive(&entry, "an entry of a relative table")? as i32 as u64);
                out.push(Scalar::pointer(target.address(), Provenance::WILD));
            }
            [] if is("stacksave") => out.push(self.memory.stack_mark(self.frame().stack_height)?),
            [mark] if is("stackrestore") => {
                self.decisive(&mark, "the state of the stack")?;
                match self.memory.height_above(mark.provenance).filter(|&height| height > self.frame().stack_height) {
                    Some(height) => self.memory.pop_stack_to(height),
                    None => return unsupported("restoring the stack to a state that this call has not saved"),
                }
            }
            _ if let Some(kind) = masked => self.masked(kind, call, operands, None, out)?,
            _ if let Some(kind) =
                ["load", "store", "gather", "scatter"].into_iter().find(|it| has_stem(name, &format!("vp.{it}"))) =>
            {
                self.predicated_access(kind, call, operation, operands, out)?;
            }
            _ => {
                return Ok(self.vector_intrinsic(name, operation, operands, out)?
                    || self.named_intrinsic(name, operation, operands, out)?);
            }
        }
        Ok(true)
    }

    /// One that does not fit is longer than any object.
    fn length(&self, length: &Scalar) -> Run<u64> {
        Ok(self.decisive(length, "the length of a copy or a fill")?.try_into().unwrap_or(u64::MAX))
    }

    /// Stores a value `count` times in a row.
    fn fill_with(&mut self, to: Scalar, value: &Lanes, count: &Scalar, call: &Call) -> Run {
        let (shape, size) = (self.program.shape(value.ty)?, self.program.store_size(value.ty).unwrap_or(0));
        let stride = self.program.alloc_size(value.ty).unwrap_or(0);
        for index in 0..self.length(count)? {
            let spot = self.admit(&to.plus(index.wrapping_mul(stride)), size, &call.access, ReadWrite::WRITE)?;
            self.write_all(spot, &shape, value.scalars)?;
            self.spend(1)?;
        }
        Ok(())
    }

    /// A masked access that ends at an explicit vector length. Lanes that are not loaded are poison.
    fn predicated_access(
        &mut self,
        kind: &str,
        call: &Call,
        operation: &Operation,
        operands: &[Lanes],
        out: &mut Vec<Scalar>,
    ) -> Run {
        let Some((length, rest)) = operands.split_last() else { return unsupported("this form of masked access") };
        let length = self.decisive(&length.scalars[0], "a vector length")? as usize;
        let left_out = vec![self.poison("a lane was not loaded"); operation.leaves.len()];
        let others =
            (!left_out.is_empty()).then(|| Lanes { ty: operation.ty, leaves: operation.leaves, scalars: &left_out });
        let operands: Vec<Lanes> = rest.iter().copied().chain(others).collect();
        self.masked(kind, call, &operands, Some(length), out)
    }

    pub(super) fn set_lifetime(&mut self, pointer: &Scalar, starts: bool) -> Run {
        if pointer.is_poison() || pointer.is_undef() {
            return Ok(());
        }
        let is_alloca = self
            .memory
            .get(pointer.provenance)
            .is_some_and(|it| it.origin == Origin::Stack && it.base == pointer.address());
        if !is_alloca {
            return unsupported("a lifetime marker on something that is not an alloca");
        }
        let allocation = &mut self.memory.slots[pointer.provenance.slot as usize];
        let (base, size) = (allocation.base, allocation.size());
        let spot = super::Spot { slot: pointer.provenance.slot as usize, offset: 0, size: size as usize };
        allocation.dormant = !starts;
        self.note_renewal(spot);
        self.memory.slots[spot.slot].renew(spot.size, true);
        if starts {
            self.forget_accesses(base, size);
        }
        self.spend(size / Self::BYTES_PER_STEP)
    }

    fn assume(&mut self, condition: &Scalar) -> Run {
        if self.decisive(condition, "an assumption")? == 0 {
            return broken(Check::Assume, "an assumption is false");
        }
        let (module, detail) = (self.program.module, self.detail());
        let mut operands = &detail.operands[1..];
        for &(tag, count) in self.func().call(detail.inst).map_or(&[][..], |call| &call.site.bundles) {
            let given = operands.split_off(..count as usize).unwrap_or_default();
            let mut values: Vec<Scalar> = given.iter().flat_map(|operand| self.lanes(operand)).copied().collect();
            let limits = match (module.bytes(tag), &mut values[..]) {
                (b"ignore" | b"cold", _) => continue,
                (b"noundef", [_]) => Limits::default(),
                (b"nonnull", [_]) => Limits { non_null: true, ..Limits::default() },
                (b"dereferenceable", [_, size]) => match self.decisive(size, "a size")? as u64 {
                    0 => continue,
                    dereferenceable => Limits { dereferenceable, ..Limits::default() },
                },
                (b"align", [pointer, align, offset @ ..]) if align.address().is_power_of_two() => {
                    *pointer = pointer.plus(offset.first().map_or(0, |offset| offset.address().wrapping_neg()));
                    Limits { align: Some(self.decisive(align, "an alignment")? as u64), ..Limits::default() }
                }
                (b"separate_storage", [a, b]) if a.provenance.same_object(b.provenance) => {
                    return broken(Check::Assume, "two pointers that are assumed to have separate storage share it");
                }
                (b"separate_storage", _) => continue,
                _ => return unsupported(format!("the assumption \"{}\"", module.text(tag))),
            };
            let facts = ValueFacts { no_undef: true, limits: Some(Box::new(limits)) };
            self.apply_facts(&[&facts], given[0].leaves(), &mut values[..1], "the subject of an assumption")?;
        }
        Ok(())
    }

    /// The masked loads and stores. Before LLVM 22 most of them had their alignment as an operand.
    fn masked(
        &mut self,
        kind: &str,
        call: &Call,
        operands: &[Lanes],
        length: Option<usize>,
        out: &mut Vec<Scalar>,
    ) -> Run {
        let mode = if matches!(kind, "load" | "gather" | "expandload") { ReadWrite::READ } else { ReadWrite::WRITE };
        let (pointers, align, enabled, values) = match (mode.reads(), operands) {
            (true, [pointers, enabled, values]) | (false, [values, pointers, enabled]) => {
                (pointers, None, enabled, values)
            }
            (true, [pointers, align, enabled, values]) | (false, [values, pointers, align, enabled]) => {
                (pointers, align.scalars.first(), enabled, values)
            }
            _ => return unsupported("this form of masked access"),
        };
        let (is_scattered, is_dense) =
            (matches!(kind, "gather" | "scatter"), matches!(kind, "expandload" | "compressstore"));
        if pointers.scalars.len() != if is_scattered { values.scalars.len() } else { 1 }
            || enabled.scalars.len() != values.scalars.len()
        {
            return unsupported("this form of masked access");
        }
        let (access, mut done): (&Access, u64) = (&call.access, 0);
        for (lane, (&leaf, &value)) in values.leaves.iter().zip(values.scalars).enumerate() {
            let is_enabled =
                &if length.is_none_or(|length| lane < length) { enabled.scalars[lane] } else { false.into() };
            if !leaf.width.is_multiple_of(8) || is_enabled.is_poison() || is_enabled.is_undef() {
                return unsupported("a masked access with odd lanes or an undefined mask");
            }
            if self.decisive(is_enabled, "a mask")? == 0 {
                out.extend(mode.reads().then_some(value));
                continue;
            }
            let start = pointers.scalars[if is_scattered { lane } else { 0 }];
            if self.program.checks(Check::Align) && align.is_some_and(|it| it.bits > 0 && start.bits % it.bits != 0) {
                return undefined("a masked access is not aligned");
            }
            let index = if is_scattered {
                0
            } else if is_dense {
                done
            } else {
                lane as u64
            };
            let pointer = start.plus(index * leaf.bytes() as u64);
            if mode.reads() {
                out.push(self.load(&pointer, leaf, access)?);
            } else {
                self.store(&pointer, leaf, &value, access)?;
            }
            done += 1;
        }
        Ok(())
    }
}
