//! Calls of functions that the module does not define, and volatile accesses.
//!
//! One that has effects is an event: both programs must make the same ones in the same order, and each gets the same
//! answer. A pass may delete, merge or move the others, so for those the target may make any call that the source made.

use backedge_interp::embedding::{
    Argument, Execution, Fate, Kind, Leaf, OutsideCall, Restrictions, Run, Scalar, Stop, unsupported,
};
use backedge_ir::{Attr, MemoryEffects};

use crate::input::{Answer, Cell, Datum};
use crate::view::{Deed, Event, Reach, Sight};
use crate::world::World;

const MAX_EVENTS: usize = 4096;
/// After this many, a call that need not return does not, so that a loop without an exit can be compared.
const PATIENCE: usize = 300;
/// How much of an uninitialized object an unknown function fills.
const MAX_FILLED: usize = 256;

impl World<'_> {
    fn note(&mut self, event: Event) -> Run {
        self.events.push(event);
        if self.events.len() > MAX_EVENTS { Err(Box::new(Stop::OutOfSteps)) } else { Ok(()) }
    }

    /// The event has the address and the size, and for a store the bytes if they make one number.
    pub fn note_volatile(&mut self, execution: &mut Execution, pointer: Scalar, size: usize, writes: bool) -> Run {
        let mut values = vec![(execution.pointer_leaf(), pointer)];
        if let Some(object) = execution.allocation(pointer.provenance).filter(|_| writes && size <= 16) {
            let (leaf, offset) = (Leaf::int(8 * size as u32), (pointer.address() - object.base) as usize);
            let (value, holds_address) = object.contents.read(offset, leaf, execution.is_big_endian());
            values.push((leaf, if holds_address { execution.maybe_poison(Scalar::new(value.bits)) } else { value }));
        }
        let view =
            self.view(execution, values.into_iter().map(|(leaf, it)| (leaf, it, Sight::Address)), Reach::None)?;
        self.note(Event { deed: Deed::Volatile { size, writes }, is_ordered: true, view })
    }

    pub fn call_unknown(
        &mut self,
        execution: &mut Execution,
        call: &OutsideCall,
        result: &mut Vec<Scalar>,
    ) -> Run<Fate> {
        let OutsideCall { name, ref arguments, mut effects, .. } = *call;
        let has_effects = (effects.inaccessible | effects.other).writes() && effects.overall().reads();
        // The source's attributes decide, as a pass may add to them.
        let earlier = self.input.answers.iter().find(|answer| answer.callee == name).map(|it| it.key.is_none());
        let is_ordered = earlier.unwrap_or(has_effects || !call.may_return);
        if is_ordered != (has_effects || !call.may_return) || (!call.may_return && !has_effects) {
            execution.doubt("an unknown function has effects at some calls only, or has none and does not return")?;
        }
        if !is_ordered || call.has_access_facts {
            effects = MemoryEffects::NONE;
        }

        let sight = |it: &Argument| match it.by_value {
            Some(size) => Sight::Copy(size),
            None if it.restrictions.intersects(Restrictions::NO_ACCESS | Restrictions::NO_READ) => Sight::Address,
            None if effects.arguments.reads() => Sight::Contents,
            None => Sight::Address,
        };
        let shown = arguments.iter().map(|it| (it.leaf, it.value, sight(it)));
        let view = self.view(execution, shown, if effects.other.reads() { Reach::Public } else { Reach::Values })?;
        if !call.site.has(Attr::Speculatable) {
            self.note(Event { deed: Deed::Call(name.to_vec()), is_ordered, view })?;
        }

        // Only an object of the input has the same address in both programs.
        let key_of = |it: &Argument| if execution.is_placed_freely(&it.value) { 0 } else { it.value.bits };
        let key = (!is_ordered).then(|| arguments.iter().map(key_of).collect());
        let asked = Answer { callee: name.to_vec(), key, ..Answer::default() };
        let answer = self.answer(execution, asked, call, effects)?;
        for (position, bytes) in &answer.writes {
            let Some(pointer) = arguments.get(*position) else { return unsupported("a change of a call's type") };
            execution.store_bytes(&pointer.value, bytes)?;
        }
        for &(object, Cell { offset, leaf, datum }) in &answer.changes {
            let place = self.scalar(Datum::Pointer { object, offset: offset as u64 });
            execution.store(&place, leaf, &self.scalar(datum))?;
        }
        let is_sure = is_ordered || arguments.iter().all(|it| it.value.is_plain());
        for &(_, datum) in &answer.result {
            let value = match datum {
                Datum::Argument(position) => arguments.get(position).map_or(Scalar::new(0), |it| it.value),
                _ => self.scalar(datum),
            };
            result.push(if is_sure { value } else { execution.maybe_poison(value) });
        }
        Ok(answer.fate)
    }

    /// The input's answer to a call, of which `asked` has the callee and the key.
    fn answer(
        &mut self,
        execution: &mut Execution,
        asked: Answer,
        call: &OutsideCall,
        effects: MemoryEffects,
    ) -> Run<Answer> {
        let first = if asked.key.is_none() { self.next_answer } else { 0 };
        let fits = |it: &Answer| it.key == asked.key && (asked.key.is_none() || it.callee == asked.callee);
        let index = match (self.input.answers[first..].iter().position(fits), &self.inventor) {
            (Some(found), _) => first + found,
            (None, Some(_)) => {
                let answer = self.invent_answer(execution, asked, call, effects)?;
                self.input.to_mut().answers.push(answer);
                self.is_belated |= self.objects.len() < self.input.objects.len();
                self.place_objects(execution)?;
                self.input.answers.len() - 1
            }
            (None, None) if call.result_leaves.is_empty() && asked.key.is_some() => return Ok(asked),
            (None, None) => return Err(Box::new(Stop::Doubt("it makes a call that the input has no answer for"))),
        };
        let answer = self.input.answers[index].clone();
        self.next_answer = if answer.key.is_none() { index + 1 } else { self.next_answer };
        let is_fitting = answer.result.iter().map(|(leaf, _)| leaf).eq(call.result_leaves);
        if is_fitting { Ok(answer) } else { unsupported("a change of a call's type") }
    }

    fn invent_answer(
        &mut self,
        execution: &Execution,
        mut answer: Answer,
        call: &OutsideCall,
        effects: MemoryEffects,
    ) -> Run<Answer> {
        let is_fresh = call.site.result_has(Attr::NoAlias);
        if is_fresh && answer.key.is_some() {
            return unsupported("an unknown function that allocates and has no effects");
        }
        let forbidding = Restrictions::NO_WRITE | Restrictions::NO_ACCESS;
        let writable = |(position, it): (usize, &Argument)| {
            let object = execution
                .allocation(execution.resolve(&it.value))
                .filter(|object| !object.constant && !object.dormant)?;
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
        let targets: Vec<_> = call.arguments.iter().enumerate().filter_map(writable).collect();

        let Some(inventor) = &mut self.inventor else { return Ok(answer) };
        let input = self.input.to_mut();
        let invent = |&leaf| (leaf, inventor.value(input, leaf, &call.result_facts, is_fresh));
        answer.result = call.result_leaves.iter().map(invent).collect();
        if let Some(earlier) = inventor.recalled.get(input.answers.len()).filter(|it| it.callee == answer.callee) {
            let pairs = answer.result.iter_mut().zip(&earlier.result);
            pairs.filter(|(new, old)| new.0 == old.0 && old.0.kind != Kind::Pointer).for_each(|(new, old)| *new = *old);
        }
        let can_be_returned = |it: &Argument| {
            it.leaf.kind == Kind::Pointer
                && it.by_value.is_none()
                && !it.restrictions.contains(Restrictions::NO_CAPTURE)
        };
        let given = (0..call.arguments.len()).filter(|&at| can_be_returned(&call.arguments[at]));
        if let ([(leaf, datum)], Some(position)) =
            (&mut answer.result[..], inventor.random.choice(given.collect::<Vec<_>>()))
            && *leaf == call.arguments[position].leaf
            && !is_fresh
            && inventor.random.u32(..3) == 0
        {
            *datum = Datum::Argument(position);
        }
        answer.can_stay = answer.key.is_none() && !call.must_end;
        answer.fate = match () {
            () if answer.key.is_some() => Fate::Returns,
            () if !call.must_end && self.events.len() > PATIENCE => Fate::NeverReturns,
            () if call.may_unwind && inventor.dares(if call.is_invoke { 50 } else { 5 }) => Fate::Unwinds,
            () if !call.may_return || (!call.must_end && inventor.dares(15)) => Fate::NeverReturns,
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
        if !effects.other.writes() || !inventor.dares(40) {
            return Ok(answer);
        }
        let shared =
            input.objects.iter().enumerate().filter(|(_, object)| !object.is_private && object.global.is_none());
        let cells = shared.flat_map(|(index, object)| object.cells.iter().map(move |&cell| (index, cell)));
        let numbers: Vec<_> = cells.filter(|(_, cell)| cell.leaf.kind != Kind::Pointer).collect();
        if let Some((object, cell)) = inventor.random.choice(numbers) {
            answer.changes.push((object, Cell { datum: inventor.value(input, cell.leaf, &[], false), ..cell }));
        }
        Ok(answer)
    }
}
