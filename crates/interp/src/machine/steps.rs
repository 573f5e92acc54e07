//! The loop that takes steps.

use backedge_ir::eval::float::{self, Float};
use backedge_ir::eval::int;
use backedge_ir::{AtomicOrdering, BinaryOp, Flags, Op};
use backedge_text::describe_type;

use super::Machine;
use crate::code::{Call, Code, Register, Shortcut, Step, Term};
use crate::compute::{Lanes, Operation};
use crate::memory::Origin;
use crate::stop::{Run, undefined, unsupported};
use crate::value::{Provenance, Scalar, mask};

impl<'p> Machine<'p, '_> {
    /// Runs until the function that has just been entered returns.
    pub fn run(&mut self) -> Run {
        let depth = self.frames.len();
        while let Some(frame) = self.frames.last().filter(|_| self.frames.len() >= depth) {
            self.run_frame(frame.code)?;
        }
        Ok(())
    }

    /// Runs until another frame is the innermost.
    fn run_frame(&mut self, code: &'p Code) -> Run {
        let (base, mut step) = (self.base, self.step);
        let at = |register: Register| base + register as usize;
        loop {
            self.step = step;
            if let Some(entry) = code.quick.entries[step] {
                self.run_quickly(code, entry as usize);
                step = self.step;
            }
            let (to, value) = match code.steps[step] {
                Step::Binary { op, flags, width, to, a, b } => {
                    let operands = self.plain_pair(at(a), at(b));
                    (to, operands.and_then(|(a, b)| binary(op, flags, width, a, b)))
                }
                Step::Float { op, flags, kind, to, a, b } => {
                    let compute = |(a, b): (&Scalar, &Scalar)| {
                        let result = float::binary(op, Float::new(kind, a.bits)?, Float::new(kind, b.bits)?);
                        let is_fixed = match self.tracks_nondeterminism {
                            true => flags.is_empty() && !result.is_nan(),
                            false => !flags.intersects(Flags::NNAN | Flags::NINF),
                        };
                        is_fixed.then_some(result.bits())
                    };
                    (to, self.plain_pair(at(a), at(b)).and_then(compute))
                }
                Step::Compare { predicate, flags, width, to, a, b } => {
                    let compute =
                        |(a, b): (&Scalar, &Scalar)| int::compare(predicate, flags, a.int(width), b.int(width)).ok();
                    (to, self.plain_pair(at(a), at(b)).and_then(compute).map(u128::from))
                }
                Step::ComparePointers { predicate, to, a, b } => {
                    let is_certain = |&(a, b): &(&Scalar, &Scalar)| {
                        !self.tracks_nondeterminism || self.order_is_certain(predicate, a, b)
                    };
                    let operands = self.plain_pair(at(a), at(b)).filter(is_certain);
                    (to, operands.map(|(a, b)| predicate.accepts(a.address().cmp(&b.address())).into()))
                }
                Step::Resize { op, flags, from, width, to, a } => {
                    let operand = Some(&self.registers[at(a)]).filter(|a| a.is_plain());
                    (to, operand.and_then(|a| int::resize(op, flags, a.int(from), width).ok()).map(|it| it.unsigned()))
                }
                Step::Offset { flags, to, base: pointer, ref terms } => match self.offset(flags, at(pointer), terms) {
                    Some((address, provenance)) => {
                        self.registers[at(to)] = Scalar::pointer(address, provenance);
                        step += 1;
                        continue;
                    }
                    None => (to, None),
                },
                Step::Load { leaf, to, address, ref access } => {
                    self.load_register(at(to), at(address), leaf, access)?;
                    step += 1;
                    continue;
                }
                Step::Store { leaf, value, address, ref access } => {
                    self.store_register(at(value), at(address), leaf, access)?;
                    step += 1;
                    continue;
                }
                Step::Jump(edge) => {
                    step = self.take_edge(code, edge)?;
                    continue;
                }
                Step::Branch { condition, edges } => {
                    let truth = self.decisive(&self.registers[at(condition)], "the condition of a branch")?;
                    step = self.take_edge(code, edges + u32::from(truth == 0))?;
                    continue;
                }
                Step::Switch { value, default, ref cases } => {
                    let value = self.decisive(&self.registers[at(value)], "the value of a switch")?;
                    let found = cases.binary_search_by_key(&value, |case| case.0);
                    step = self.take_edge(code, found.map_or(default, |index| cases[index].1))?;
                    continue;
                }
                Step::Call(ref call) if !self.tracks_nondeterminism && self.take_shortcut(call)? => {
                    step += 1;
                    continue;
                }
                ref other => return self.uncommon_step(other),
            };
            match value {
                Some(bits) => self.registers[at(to)] = Scalar::new(bits),
                None => self.general()?,
            }
            step += 1;
        }
    }

    #[inline(always)]
    fn plain_pair(&self, a: usize, b: usize) -> Option<(&Scalar, &Scalar)> {
        let (a, b) = (&self.registers[a], &self.registers[b]);
        (a.state | b.state).is_empty().then_some((a, b))
    }

    /// False if the call must be made after all.
    #[inline(always)]
    fn take_shortcut(&mut self, call: &Call) -> Run<bool> {
        let plain =
            |register: Register| Some(&self.registers[self.base + register as usize]).filter(|it| it.is_plain());
        let (to, bits) = match call.shortcut {
            Some(Shortcut::Lifetime { starts, pointer }) => {
                return plain(pointer)
                    .copied()
                    .map_or(Ok(false), |pointer| self.set_lifetime(&pointer, starts).map(|()| true));
            }
            Some(Shortcut::MultiplyAdd { kind, to, operands: [a, b, c] }) => {
                let number = |register| Float::new(kind, plain(register)?.bits);
                let sum = || {
                    Some(float::binary(
                        BinaryOp::FAdd,
                        float::binary(BinaryOp::FMul, number(a)?, number(b)?),
                        number(c)?,
                    ))
                };
                (to, sum().map(Float::bits))
            }
            Some(Shortcut::Extreme { keeps_first, width, to, a, b }) => {
                let pick = |(a, b): (&Scalar, &Scalar)| {
                    if a.int(width).compare(keeps_first, b.int(width)) { a.bits } else { b.bits }
                };
                (to, plain(a).zip(plain(b)).map(pick))
            }
            None => return Ok(false),
        };
        Ok(bits.map(|bits| self.registers[self.base + to as usize] = Scalar::new(bits)).is_some())
    }

    /// A `getelementptr` that surely breaks no flag.
    #[inline(always)]
    fn offset(&self, flags: Flags, pointer: usize, terms: &[Term]) -> Option<(u64, Provenance)> {
        let pointer = Some(&self.registers[pointer]).filter(|pointer| pointer.is_plain())?;
        let mut address = pointer.address();
        let bounds = if flags.is_empty() { None } else { Some(self.memory.get(pointer.provenance)?) };
        for term in terms {
            let offset = match term.index {
                Some(index) => {
                    let index = Some(&self.registers[self.base + index as usize]).filter(|index| index.is_plain())?;
                    let spare = 64 - term.width;
                    ((index.address() as i64) << spare >> spare).checked_mul(term.stride)?
                }
                None => term.stride,
            };
            let next = address.wrapping_add_signed(offset);
            if let Some(bounds) = bounds {
                let is_inside = address.wrapping_sub(bounds.base).max(next.wrapping_sub(bounds.base)) <= bounds.size();
                (is_inside && (offset >= 0 || !flags.contains(Flags::NUW))).then_some(())?;
            }
            address = next;
        }
        Some((address, pointer.provenance))
    }

    /// Returns the step that the edge leads to.
    #[inline(always)]
    pub fn take_edge(&mut self, code: &'p Code, edge: u32) -> Run<usize> {
        let edge = &code.edges[edge as usize];
        edge.taken_in.set(self.number);
        let window = &mut self.registers[self.base..];
        for &(to, from) in &edge.moves {
            window[to as usize] = window[from as usize];
        }
        if edge.is_watched {
            self.cross(code, edge);
        }
        self.steps_taken += u64::from(edge.cost);
        if edge.retreats && self.steps_taken >= self.promises.alarm {
            self.watch_progress(edge)?;
        }
        Ok(edge.step as usize)
    }

    /// Takes a step, and leaves `self.step` at the next.
    #[inline(never)]
    fn uncommon_step(&mut self, step: &'p Step) -> Run {
        match *step {
            Step::Call(ref call) => return self.call(call),
            Step::Return => return self.return_from_call(),
            Step::IndirectBranch(edges) => return self.indirect_branch(edges),
            Step::Move { to, from, ref facts } => {
                let mut value = [self.registers[self.base + from as usize]];
                if let Some(facts) = facts {
                    self.apply_facts(&[&facts.value], self.detail().result.leaves(), &mut value, "the loaded value")?;
                }
                self.registers[self.base + to as usize] = value[0];
            }
            Step::Memory(ref access) => self.memory_operation(access)?,
            Step::Alloca { stride, align: (least, most), dormant } => {
                // A run that stands for all others must not count on luck.
                let align = if self.tracks_nondeterminism { least } else { most };
                let detail = self.detail();
                let count = self.decisive(&self.scalar(&detail.operands[0]), "the size of an alloca")?;
                let size = u64::try_from(count).unwrap_or(u64::MAX).saturating_mul(stride);
                let pointer = self.memory.allocate(Origin::Stack, size, align, true)?;
                if pointer.bits > mask(detail.result.leaves()[0].width) {
                    return unsupported("the program has used up its addresses");
                }
                self.memory.slots[pointer.provenance.slot as usize].dormant = dormant;
                self.registers[self.base + detail.result.at as usize] = pointer;
                self.spend(size / Self::BYTES_PER_STEP)?;
            }
            Step::Unsupported(ty) => {
                return unsupported(format!("values of type {}", describe_type(self.program.module, ty)));
            }
            _ => match self.func().op(self.detail().inst) {
                Op::Resume => return self.resume(),
                Op::LandingPad { cleanup } => return self.land(cleanup),
                _ => self.general()?,
            },
        }
        self.step += 1;
        Ok(())
    }

    fn indirect_branch(&mut self, edges: u32) -> Run {
        let (func, detail) = (self.func(), self.detail());
        let address = self.scalar(&detail.operands[0]);
        self.decisive(&address, "the address of a branch")?;
        let origin = self.memory.object(&address).filter(|it| it.base == address.address()).map(|it| it.origin);
        let is_target =
            |block| func.address_label(block).is_some_and(|label| origin == Some(Origin::Label(func.id, label)));
        let Some(index) = func.successors(func.block_of(detail.inst)).position(is_target) else {
            return undefined("the address is none of the branch's targets");
        };
        self.step = self.take_edge(self.frame().code, edges + index as u32)?;
        Ok(())
    }

    #[inline(never)]
    fn general(&mut self) -> Run {
        let detail = self.detail();
        match self.func().op(detail.inst) {
            Op::Unreachable => undefined("the program reached `unreachable`"),
            Op::Fence(ordering, _) if ordering > AtomicOrdering::Unordered => {
                self.note_progress();
                Ok(())
            }
            Op::VaArg => self.va_arg(),
            op => self.produce(|machine, operands, out| {
                let operation = Operation { flags: detail.flags, ty: detail.result.ty, leaves: detail.result.leaves() };
                machine.compute(op, &operation, operands, out)
            }),
        }
    }

    /// Sets the step's result to what `work` makes of its operands. The registers are out of its reach.
    pub fn produce(&mut self, work: impl FnOnce(&mut Self, &[Lanes], &mut Vec<Scalar>) -> Run) -> Run {
        let (detail, base) = (self.detail(), self.base);
        self.with_buffer(|machine, out| {
            let registers = std::mem::take(&mut machine.registers);
            let operands: smallvec::SmallVec<[Lanes; 4]> = (detail.operands.iter())
                .map(|operand| Lanes {
                    ty: operand.ty,
                    leaves: operand.leaves(),
                    scalars: &registers[operand.range(base)],
                })
                .collect();
            let outcome = work(machine, &operands, out);
            drop(operands);
            machine.registers = registers;
            outcome?;
            if out.len() != detail.result.count as usize {
                return unsupported("this form of the operation");
            }
            machine.registers[detail.result.range(base)].copy_from_slice(out);
            machine.steps_taken += out.len() as u64 / 16;
            Ok(())
        })
    }
}

/// Names the commonest cases, so that the shared arithmetic is compiled for each alone.
#[inline(always)]
fn binary(op: BinaryOp, flags: Flags, width: u32, a: &Scalar, b: &Scalar) -> Option<u128> {
    macro_rules! specialize {
        ($($op:ident)*) => {
            match (op, width) {
                $((BinaryOp::$op, 32) => int::binary(BinaryOp::$op, flags, a.int(32), b.int(32)),
                (BinaryOp::$op, 64) => int::binary(BinaryOp::$op, flags, a.int(64), b.int(64)),)*
                _ => int::binary(op, flags, a.int(width), b.int(width)),
            }
        };
    }
    specialize!(Add Sub Mul And Or Xor Shl LShr).ok().map(|result| result.unsigned())
}
