//! Calls, returns and unwinding. The program's own calls never recurse on the host's stack.

use std::rc::Rc;

use backedge_ir::{Attributes, Constant, Tail};
use smallvec::SmallVec;

use super::{Frame, Machine};
use crate::code::{Access, Call, Code, Contract, Operand, Restrictions, Step, ValueFacts};
use crate::embedding::Fate;
use crate::memory::Origin;
use crate::program::{Body, Callee};
use crate::shape::{Kind, Leaf};
use crate::stop::{Check, Run, Stop, broken, undefined, unsupported};
use crate::value::Scalar;

/// What a frame counts for beyond its registers.
const FRAME_BYTES: usize = 2 * size_of::<Frame>();

impl<'p> Machine<'p, '_> {
    pub(super) fn call(&mut self, call: &'p Call) -> Run {
        let detail = self.detail();
        let callee = match &call.callee {
            Some(callee) => callee.clone(),
            None => self.resolve_callee()?,
        };
        let given = &detail.operands[..call.contract.parameters.len()];
        let contracts = [&call.contract, &callee.contract];
        if !matches!(callee.body, Body::Intrinsic(_)) {
            self.check_convention(call, &callee)?;
        }
        self.with_buffer(|machine, arguments| {
            for (position, operand) in given.iter().enumerate() {
                let start = arguments.len();
                arguments.extend_from_slice(machine.lanes(operand));
                let facts: SmallVec<[_; 2]> =
                    contracts.iter().filter_map(|it| Some(&it.parameters.get(position)?.value)).collect();
                machine.apply_facts(&facts, operand.leaves(), &mut arguments[start..], "an argument")?;
            }
            if let Body::Defined(position) = callee.body {
                return machine.enter(position, callee.clone(), Some((call, given)), arguments);
            }
            machine.with_buffer(|machine, result| {
                let is_done = match callee.body {
                    Body::Intrinsic(known) => machine.intrinsic(known, callee.id, call, arguments, result)?,
                    Body::Library(routine) => machine.call_library(routine, callee.id, call, arguments, result)?,
                    Body::Assembly => machine.environment.is_none() && machine.run_assembly(arguments, result)?,
                    _ => match callee.system.filter(|_| machine.environment.is_none()) {
                        Some(routine) => match machine.call_library(routine, callee.id, call, arguments, result) {
                            Err(stop) => return machine.transfer(stop, call),
                            Ok(is_done) => is_done,
                        },
                        None => false,
                    },
                };
                if !is_done {
                    match machine.call_outside(&callee, call, arguments, result)? {
                        Fate::Returns => {}
                        Fate::Unwinds if callee.contract.no_unwind => {
                            return broken(Check::Effects, "a `nounwind` call unwinds");
                        }
                        Fate::Unwinds => return machine.unwind(Some(call)),
                        Fate::NeverReturns => return Err(Box::new(Stop::Left)),
                    }
                }
                if result.len() != detail.result.count as usize {
                    return unsupported(format!("a call to {} with this type", machine.program.name_of(callee.id)));
                }
                machine.finish_call(call, &callee.contract, result)
            })
        })
    }

    fn resolve_callee(&mut self) -> Run<Rc<Callee>> {
        let (module, detail) = (self.program.module, self.detail());
        let Some(call) = self.func().call(detail.inst).filter(|call| !call.is_inline_assembly()) else {
            let contract = Contract::read(self.program, &Attributes::default());
            return Ok(Rc::new(Callee { id: self.func().id, body: Body::Assembly, contract, system: None }));
        };
        let pointer = self.scalar(&detail.operands[detail.operands.len() - 1]);
        self.decisive(&pointer, "the function that is called")?;
        if self.memory.object(&pointer).is_some_and(|it| matches!(it.origin, Origin::Supplied(_))) {
            let contract = Contract::read(self.program, &Attributes::default());
            return Ok(Rc::new(Callee { id: self.func().id, body: Body::Pointed, contract, system: None }));
        }
        let callee = match self.memory.object(&pointer).filter(|it| it.base == pointer.address()).map(|it| it.origin) {
            Some(Origin::Function(id)) => self.program.callee(id),

            None if pointer.bits == 0 && !self.null_is_valid() => return undefined("a call through a null pointer"),
            _ => None,
        };
        let Some(callee) = callee else { return undefined("a call through a pointer that is no function") };
        let declared = module.global(callee.id).value_type;
        if declared != call.site.function_type {
            // C calls a function that has no prototype as if it were variadic.
            let declared = module.signature(declared);
            let given = detail.operands[..call.argument_count()].iter().map(|operand| operand.ty);
            if declared.variadic
                || declared.result != detail.result.ty
                || !given.eq(declared.parameters.iter().copied())
            {
                return unsupported(format!(
                    "a call to {} with another type than its own",
                    self.program.name_of(callee.id)
                ));
            }
        }
        Ok(callee)
    }

    fn check_convention(&self, call: &Call, callee: &Callee) -> Run {
        let (module, func) = (self.program.module, self.func());
        let Some(site) = func.op(self.detail().inst).call_site().map(|site| module.call_site(site)) else {
            return Ok(());
        };
        if module
            .global(callee.id)
            .header()
            .filter(|_| !matches!(callee.body, Body::Pointed | Body::Assembly))
            .is_some_and(|header| header.calling_convention != site.calling_convention)
        {
            return undefined("the call and the function have different calling conventions");
        }
        if self.tracks_nondeterminism {
            let is_local = |operand: &Operand| {
                let on_stack = |lane: &Scalar| self.memory.object(lane).is_some_and(|it| it.origin == Origin::Stack);
                self.lanes(operand).iter().any(on_stack)
            };
            if matches!(site.tail, Some(Tail::May | Tail::Must)) && self.detail().operands.iter().any(is_local) {
                self.doubt("it passes an object on the stack to a tail call")?;
            }
            let mut parameters = call.contract.parameters.iter().zip(&callee.contract.parameters);
            if parameters.any(|(given, declared)| given.by_value.is_none() && declared.by_value.is_some()) {
                self.doubt("a call lacks its function's `byval`")?;
            }
            if site.bundles.iter().any(|&(tag, _)| !matches!(module.bytes(tag), b"deopt" | b"convergencectrl")) {
                self.doubt("a call has an operand bundle")?;
            }
        }
        Ok(())
    }

    /// Pushes a frame. The arguments have been checked against their facts.
    pub fn enter(
        &mut self,
        position: usize,
        callee: Rc<Callee>,
        site: Option<(&'p Call, &[Operand])>,
        arguments: &mut [Scalar],
    ) -> Run {
        let (code, call) = (self.program.code(position), site.map(|(call, _)| call));
        let contracts: SmallVec<[&Contract; 2]> =
            call.map(|call| &call.contract).into_iter().chain([&callee.contract]).collect();
        if contracts.iter().any(|contract| contract.is_opaque) {
            self.doubt("a function has an attribute that is not checked")?;
        }
        let (base, stack_height, watermark) = (self.window(code)?, self.memory.stack_height(), self.memory.watermark());
        self.spend(code.entry_cost.into())?;
        let (fixed, rest) = arguments.split_at_mut(code.parameters.iter().map(|it| it.count as usize).sum());
        let variable_arguments = match site {
            Some((call, given)) if self.program.functions[position].signature().variadic => {
                let first = code.parameters.len();
                Some(self.lay_out_arguments(&given[first..], &call.contract.parameters[first..], rest)?)
            }
            _ => None,
        };
        let mut next = 0;
        let mut guarded: SmallVec<[(usize, Restrictions); 4]> = SmallVec::new();
        for (position, parameter) in code.parameters.iter().enumerate() {
            if matches!(parameter.leaves(), [leaf] if leaf.kind == Kind::Pointer) {
                let said = contracts.iter().filter_map(|contract| contract.parameters.get(position));
                if let Some((size, align)) = said.clone().filter_map(|it| it.by_value).max() {
                    let copy = self.memory.allocate(Origin::Stack, size, align, true)?;
                    self.copy(&copy, &fixed[next], size, false, &Access::PLAIN)?;
                    fixed[next] = copy;
                } else {
                    guarded.push((next, said.fold(Restrictions::empty(), |all, it| all | it.restrictions)));
                }
            }
            next += parameter.count as usize;
        }
        self.begin_promises(call, &contracts, &guarded, fixed)?;
        drop(contracts);
        // The parameters come first in a window.
        self.registers[base..base + fixed.len()].copy_from_slice(fixed);
        self.calls_made += 1;
        let (return_step, serial) = (self.step, self.calls_made);
        self.frames.push(Frame {
            code,
            callee,
            base,
            return_step,
            call,
            serial,
            stack_height,
            watermark,
            variable_arguments,
            scopes: None,
        });
        (self.base, self.step) = (base, 0);
        Ok(())
    }

    fn window(&mut self, code: &Code) -> Run<usize> {
        if let Some(base) = self.vacant_windows[code.position].pop() {
            return Ok(base);
        }
        self.memory.charge((code.register_count * size_of::<Scalar>() + FRAME_BYTES) as u64)?;
        self.spend(code.register_count as u64 / 8)?;
        if self.entered.iter().all(|&(position, _)| position != code.position) {
            self.entered.push((code.position, self.registers.len()));
        }
        let base = self.registers.len();
        self.registers.resize(base + code.register_count, Scalar::new(0));
        self.with_buffer(|machine, lanes| {
            for (constant, operand) in &code.constants {
                lanes.clear();
                machine.constant(*constant, 0, lanes)?;
                machine.registers[operand.range(base)].copy_from_slice(lanes);
            }
            machine.initialize_globals()
        })?;
        Ok(base)
    }

    fn leave(&mut self) -> Frame<'p> {
        let frame = self.frames.pop().expect("a function is running");
        self.end_promises();
        self.memory.pop_stack_to(frame.stack_height);
        self.vacant_windows[frame.code.position].push(frame.base);
        (self.base, self.step) = (self.frames.last().map_or(0, |caller| caller.base), frame.return_step);
        frame
    }

    pub(super) fn return_from_call(&mut self) -> Run {
        let (value, callee) = (self.detail().operands.first(), self.frame().callee.clone());
        self.with_buffer(|machine, result| {
            if let Some(value) = value {
                result.extend_from_slice(machine.lanes(value));
                machine.apply_facts(&[&callee.contract.result], value.leaves(), result, "the result")?;
                if machine.tracks_nondeterminism {
                    machine.doubt_result(result)?;
                }
            }
            if callee.contract.no_return {
                return broken(Check::Effects, "a `noreturn` function returns");
            }
            match machine.leave().call {
                Some(call) => machine.finish_call(call, &callee.contract, result),
                None => {
                    machine.result.clone_from(result);
                    Ok(())
                }
            }
        })
    }

    fn doubt_result(&self, result: &[Scalar]) -> Run {
        let frame = self.frame();
        let contracts = frame.call.map(|call| &call.contract).into_iter().chain([&frame.callee.contract]);
        for parameter in contracts.filter_map(|contract| frame.code.parameters.get(contract.returned?)) {
            if self.lanes(parameter) != result {
                self.doubt("a function does not return its `returned` argument")?;
            }
        }
        result.iter().try_for_each(|lane| self.check_capture(lane, None))
    }

    fn finish_call(&mut self, call: &'p Call, callee: &Contract, result: &mut [Scalar]) -> Run {
        if call.contract.no_return || callee.no_return {
            return broken(Check::Effects, "a `noreturn` call returns");
        }
        let detail = self.detail();
        let facts: [&ValueFacts; 3] = [&callee.result, &call.contract.result, &call.access.value];
        self.apply_facts(&facts, detail.result.leaves(), result, "the result")?;
        self.show_to_environment(result);
        self.registers[detail.result.range(self.base)].copy_from_slice(result);
        self.step = match call.edges {
            Some(edges) => self.take_edge(self.frame().code, edges)?,
            None => self.step + 1,
        };
        Ok(())
    }

    /// Goes on elsewhere, if a routine of the system has stopped in order to throw or to jump.
    fn transfer(&mut self, stop: Box<Stop>, call: &'p Call) -> Run {
        let Stop::Jumps(ref operands) = *stop else {
            return if matches!(*stop, Stop::Unwound) { self.unwind(Some(call)) } else { Err(stop) };
        };
        let [buffer, value] = **operands;
        let mut state = [0; 3];
        for (index, part) in (0..).zip(&mut state) {
            let saved = self.load(&buffer.plus(8 * index), Leaf::int(64), &Access::PLAIN)?;
            *part = self.decisive(&saved, "the buffer of a jump")? as usize;
        }
        let [serial, step, stack_height] = state;
        let Some(depth) = self.frames.iter().rposition(|frame| frame.serial == serial as u64) else {
            return undefined("a jump to a call that has returned");
        };
        if self.frames[depth + 1..].iter().any(|frame| frame.call.is_none()) {
            return unsupported("a jump out of a callback");
        }
        let Some(Step::Call(call)) = self.frames[depth].code.steps.get(step) else {
            return undefined("the buffer of a jump has been overwritten");
        };
        while self.frames.len() > depth + 1 {
            self.leave();
        }
        self.memory.pop_stack_to(stack_height.max(self.frame().stack_height));
        self.step = step;
        let mut result = vec![value; self.detail().result.count as usize];
        self.finish_call(call, &call.contract, &mut result)
    }

    /// Sends an exception from the call at this step to the nearest `invoke`.
    fn unwind(&mut self, mut call: Option<&'p Call>) -> Run {
        loop {
            if call.is_some_and(|call| call.contract.no_unwind) {
                return broken(Check::Effects, "a `nounwind` call unwinds");
            }
            if let Some(edges) = call.and_then(|call| call.edges) {
                self.step = self.take_edge(self.frame().code, edges + 1)?;
                return Ok(());
            }
            match self.frames.last() {
                Some(frame) if frame.callee.contract.no_unwind => {
                    return broken(Check::Effects, "a `nounwind` function unwinds");
                }
                Some(frame) if frame.call.is_none() && self.frames.len() > 1 => {
                    return unsupported("an exception that leaves a callback");
                }
                Some(_) => call = self.leave().call,
                None => return Err(Box::new(Stop::Unwound)),
            }
        }
    }

    pub(super) fn resume(&mut self) -> Run {
        self.library.exceptions.in_flight = self.lanes(&self.detail().operands[0]).first().map_or(0, Scalar::address);
        self.unwind(None)
    }

    /// Leaves `self.step` at the next step, which is in another function if the exception is not caught here.
    pub(super) fn land(&mut self, cleanup: bool) -> Run {
        let (func, detail) = (self.func(), self.detail());
        if self.environment.is_none() {
            let first = |operand| self.lanes(operand).first().copied().unwrap_or_default();
            let clauses: Vec<_> = func.operands(detail.inst).zip(detail.operands.iter().map(first)).collect();
            let Some(caught) = self.catch(&clauses, cleanup)? else { return self.unwind(None) };
            self.registers[detail.result.range(self.base)].iter_mut().zip(caught).for_each(|(to, it)| *to = it);
            self.step += 1;
            return Ok(());
        }
        // What the environment throws is not known.
        let catches_all = func.operands(detail.inst).any(|clause| {
            func.module.is_pointer(func.ty(clause)) && matches!(func.module.constant(clause), Some(Constant::Zero))
        });
        if !cleanup && !catches_all {
            return unsupported("a landing pad that takes only some exceptions");
        }
        let unknown = self.maybe_poison(Scalar::new(0));
        self.registers[detail.result.range(self.base)].fill(unknown);
        self.step += 1;
        Ok(())
    }
}
