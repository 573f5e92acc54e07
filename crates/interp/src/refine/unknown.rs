//! Calls of functions that the module does not define.
//!
//! One that has effects is an event: both programs must make the same ones in the same order, and each gets the same
//! answer. A pass may delete, merge or move the others, so for those the target may make any call that the source made.

use backedge_ir::{Attr, MemoryEffects, ReadWrite};

use super::input::{Answer, Cell, Datum, Fate};
use super::view::{Event, Sight};
use super::world::World;
use crate::code::{Access, Call, Parameter, Restrictions};
use crate::machine::Machine;
use crate::program::{Body, Callee};
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, Stop, unsupported};
use crate::value::Scalar;

const MAX_EVENTS: usize = 4096;
/// How much of an uninitialized object an unknown function fills.
const MAX_FILLED: usize = 256;

/// One scalar of a call's arguments.
struct Passed {
    leaf: Leaf,
    value: Scalar,
    restrictions: Restrictions,
    by_value: Option<u64>,
}

impl<'p> Machine<'p, '_> {
    /// Returns what becomes of the call. If it returns, `out` has its result.
    pub fn call_unknown(
        &mut self,
        callee: &Callee,
        call: &'p Call,
        arguments: &[Scalar],
        out: &mut Vec<Scalar>,
    ) -> Run<Fate> {
        let (module, is_named) = (self.program.module, matches!(callee.body, Body::Unknown));
        let name = if is_named { module.global_name_bytes(callee.id) } else { &[] };
        let site = self.func().call(self.detail().inst).expect("this step is a call");
        let is_special = [Attr::AllocKind, Attr::AllocSize, Attr::ReturnsTwice].into_iter().any(|attr| site.has(attr))
            || (0..site.argument_count()).any(|at| site.argument_has(at, Attr::Initializes));
        let is_outside = |world: &World| !is_named || world.supplies(name);
        if is_special
            || call.contract.is_opaque
            || callee.contract.is_opaque
            || !self.world.as_deref().is_some_and(is_outside)
        {
            return unsupported(format!("a call to {}, which is not defined", super::describe_callee(name)));
        }
        let mut effects = call.contract.effects.intersection(callee.contract.effects);
        self.note_progress();
        self.check_outside_effects(effects, false)?;
        let has_effects = (effects.inaccessible | effects.other).writes() && effects.overall().reads();
        let must_not_return = call.contract.no_return || callee.contract.no_return;
        // The source's attributes decide, as a pass may add to them.
        let earlier = self.world().input.answers.iter().find(|answer| answer.callee == name).map(|it| it.key.is_none());
        let is_ordered = earlier.unwrap_or(has_effects || must_not_return);
        if is_ordered != (has_effects || must_not_return) || (must_not_return && !has_effects) {
            self.doubt("an unknown function has effects at some calls only, or has none and does not return")?;
        }
        if !is_ordered || call.access.tag != 0 || call.access.rare.is_some() {
            effects = MemoryEffects::NONE;
        }

        let passed = self.passed(callee, call, arguments)?;
        let sight = |it: &Passed| match it.by_value {
            Some(size) => Sight::Copy(size),
            None if it.restrictions.intersects(Restrictions::NO_ACCESS | Restrictions::NO_READ) => Sight::Address,
            None if effects.arguments.reads() => Sight::Contents,
            None => Sight::Address,
        };
        let view = self.view(passed.iter().map(|it| (it.leaf, it.value, sight(it))), effects.other.reads(), false)?;
        if !site.has(Attr::Speculatable) {
            self.world().events.push(Event { callee: name.to_vec(), is_ordered, view });
        }
        if self.world().events.len() > MAX_EVENTS {
            return Err(Box::new(Stop::OutOfSteps));
        }

        // Only an object of the input has the same address in both programs.
        let key_of = |it: &Passed| if self.is_placed_freely(&it.value) { 0 } else { it.value.bits };
        let key = (!is_ordered).then(|| passed.iter().map(key_of).collect());
        let answer =
            self.answer(Answer { callee: name.to_vec(), key, ..Answer::default() }, callee, call, &passed, effects)?;
        for (position, bytes) in &answer.writes {
            let Some(pointer) = passed.get(*position) else { return unsupported("a change of a call's type") };
            let spot = self.admit(&pointer.value, bytes.len() as u64, &Access::PLAIN, ReadWrite::WRITE)?;
            self.modify(spot, |contents| contents.write_bytes(spot.offset, bytes))?;
        }
        for &(object, Cell { offset, leaf, datum }) in &answer.changes {
            let world = self.world();
            let (place, value) = (world.scalar(Datum::Pointer { object, offset: offset as u64 }), world.scalar(datum));
            self.store(&place, leaf, &value, &Access::PLAIN)?;
        }
        let is_sure = is_ordered || passed.iter().all(|it| it.value.is_plain());
        for &(_, datum) in &answer.result {
            let value = self.world().scalar(datum);
            out.push(if is_sure { value } else { self.vague(value) });
        }
        if let Some(position) = call.contract.returned.or(callee.contract.returned) {
            out.clear();
            out.extend(
                passed
                    .iter()
                    .skip(self.detail().operands[..position].iter().map(|it| it.count as usize).sum())
                    .map(|it| it.value)
                    .take(answer.result.len()),
            );
        }
        Ok(answer.fate)
    }

    fn passed(&self, callee: &Callee, call: &Call, arguments: &[Scalar]) -> Run<Vec<Passed>> {
        let (operands, mut values, mut passed) = (&self.detail().operands, arguments.iter(), Vec::new());
        for (position, said) in call.contract.parameters.iter().enumerate() {
            let both = || [said].into_iter().chain(callee.contract.parameters.get(position));
            let restrictions = both().fold(Restrictions::empty(), |all, it: &Parameter| all | it.restrictions);
            let by_value = both().find_map(|it| Some(it.by_value?.0));
            for (&leaf, &value) in operands[position].leaves().iter().zip(&mut values) {
                if self.wary && !restrictions.contains(Restrictions::NO_CAPTURE) {
                    self.check_capture(&value, None)?;
                }
                if by_value.is_some_and(|size| {
                    !value.is_plain()
                        || self.memory.object(&value).and_then(|it| it.offset_of(value.address(), size)).is_none()
                }) {
                    self.doubt("a `byval` argument cannot be read")?;
                }
                passed.push(Passed { leaf, value, restrictions, by_value });
            }
        }
        if let (Body::Pointed, Some(target)) = (callee.body, operands.last()) {
            passed.push(Passed {
                leaf: self.pointer,
                value: self.scalar(target),
                restrictions: Restrictions::NO_ACCESS,
                by_value: None,
            });
        }
        Ok(passed)
    }

    /// The input's answer to a call, of which `asked` has the callee and the key.
    fn answer(
        &mut self,
        asked: Answer,
        callee: &Callee,
        call: &Call,
        passed: &[Passed],
        effects: MemoryEffects,
    ) -> Run<Answer> {
        let leaves = self.detail().result.leaves();
        let World { input, next_answer, inventor, .. } = self.world();
        let first = if asked.key.is_none() { *next_answer } else { 0 };
        let fits = |it: &Answer| it.key == asked.key && (asked.key.is_none() || it.callee == asked.callee);
        let index = match (input.answers[first..].iter().position(fits), inventor) {
            (Some(found), _) => first + found,
            (None, Some(_)) => {
                let answer = self.invent_answer(asked, callee, call, passed, effects)?;
                self.world().input.to_mut().answers.push(answer);
                self.place_objects()?;
                self.world().input.answers.len() - 1
            }
            (None, None) if leaves.is_empty() && asked.key.is_some() => return Ok(asked),
            (None, None) => return Err(Box::new(Stop::Doubt("it makes a call that the input has no answer for"))),
        };
        let world = self.world();
        let answer = world.input.answers[index].clone();
        world.next_answer = if answer.key.is_none() { index + 1 } else { world.next_answer };
        let is_fitting = answer.result.iter().map(|(leaf, _)| leaf).eq(leaves);
        if is_fitting { Ok(answer) } else { unsupported("a change of a call's type") }
    }

    fn invent_answer(
        &mut self,
        mut answer: Answer,
        callee: &Callee,
        call: &Call,
        passed: &[Passed],
        effects: MemoryEffects,
    ) -> Run<Answer> {
        let (detail, contracts) = (self.detail(), [&call.contract, &callee.contract]);
        let around = || {
            self.frames
                .iter()
                .flat_map(|it| it.call.map(|call| &call.contract).into_iter().chain([&it.callee.contract]))
        };
        let will_return = around().chain(contracts).any(|it| it.will_return);
        let can_unwind =
            !contracts.iter().any(|it| it.no_unwind) && (call.edges.is_some() || !around().any(|it| it.no_unwind));
        let is_fresh = self.func().call(detail.inst).is_some_and(|site| site.result_has(Attr::NoAlias));
        if is_fresh && answer.key.is_some() {
            return unsupported("an unknown function that allocates and has no effects");
        }
        let forbidding = Restrictions::NO_WRITE | Restrictions::NO_ACCESS;
        let writable = |(position, it): (usize, &Passed)| {
            let object = self.memory.object(&it.value).filter(|object| !object.constant && !object.dormant)?;
            let (offset, contents) = (object.offset_of(it.value.address(), 1)?, &object.contents);
            let is_blank = contents.byte(offset).is_undef();
            let room = (offset..contents.len())
                .take(if is_blank { MAX_FILLED } else { 4 })
                .take_while(|&at| !contents.is_part_of_pointer(at));
            let may_write = it.leaf.kind == Kind::Pointer
                && it.value.is_plain()
                && it.by_value.is_none()
                && !it.restrictions.intersects(forbidding);
            Some((position, room.count(), is_blank)).filter(|it| may_write && it.1 > 0 && effects.arguments.writes())
        };
        let targets: Vec<_> = passed.iter().enumerate().filter_map(writable).collect();

        let World { input, inventor: Some(inventor), .. } = self.world() else { return Ok(answer) };
        let input = input.to_mut();
        let facts = [&call.contract.result, &callee.contract.result, &call.access.value];
        answer.result =
            detail.result.leaves().iter().map(|&leaf| (leaf, inventor.value(input, leaf, &facts, is_fresh))).collect();
        answer.fate = match () {
            () if answer.key.is_some() => Fate::Returns,
            () if can_unwind && inventor.dares(if call.edges.is_some() { 50 } else { 5 }) => Fate::Unwinds,
            () if contracts.iter().any(|it| it.no_return) || (!will_return && inventor.dares(15)) => Fate::NeverReturns,
            () => Fate::Returns,
        };
        if answer.fate != Fate::Returns {
            return Ok(answer);
        }
        for (position, size, is_blank) in targets {
            if is_blank || inventor.random.bool() {
                let mut bytes = vec![0; size];
                bytes[0] = inventor.random.u8(..4);
                answer.writes.push((position, bytes));
            }
        }
        let shared =
            input.objects.iter().enumerate().filter(|(_, object)| !object.is_private && object.global.is_none());
        let cells = shared.flat_map(|(index, object)| object.cells.iter().map(move |&cell| (index, cell)));
        let numbers: Vec<_> = cells.filter(|(_, cell)| cell.leaf.kind != Kind::Pointer).collect();
        if let Some((object, cell)) =
            inventor.random.choice(numbers).filter(|_| effects.other.writes() && inventor.dares(40))
        {
            answer.changes.push((object, Cell { datum: inventor.value(input, cell.leaf, &[], false), ..cell }));
        }
        Ok(answer)
    }
}
