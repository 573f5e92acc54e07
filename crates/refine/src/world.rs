//! The world around a function that is checked: it supplies an [`Input`], and records what the function shows it.

use std::borrow::Cow;

use backedge_interp::embedding::{
    Environment, Execution, Fate, Leaf, Origin, OutsideCall, Parameter, Run, Scalar, unsupported,
};
use backedge_ir::{GlobalId, GlobalKind, Linkage};

use crate::builtin::BuiltinCall;
use crate::decorate::Profile;
use crate::input::{Cell, Datum, Input, Object};
use crate::invent::Inventor;
use crate::view::Event;

pub struct World<'p> {
    pub input: Cow<'p, Input>,
    /// Only while the input is being made up.
    pub inventor: Option<Inventor>,
    /// The address of each object of the input, once it has one.
    pub objects: Vec<Option<Scalar>>,
    /// The functions and variables that the source does not define, in order.
    pub unknown: &'p [Vec<u8>],
    /// Whether others may have changed the module's public variables.
    pub shares_variables: bool,
    /// The globals that have been named so far, in order.
    pub globals: Vec<GlobalId>,
    pub events: Vec<Event>,
    pub builtin_calls: Vec<BuiltinCall>,
    /// The input has been added to in a way that the run would have seen, had it been so from the start.
    pub is_belated: bool,
    /// Where to look for the answer to the next call that has effects.
    pub next_answer: usize,
    pub profile: Option<&'p mut Profile>,
}

impl World<'_> {
    /// Gives a place to each object of the input that has none yet.
    pub fn place_objects(&mut self, execution: &mut Execution) -> Run {
        let first = self.objects.len();
        for (index, object) in self.input.objects.iter().enumerate().skip(first) {
            let address = object.global.is_none().then(|| execution.allocate(index, object.size, Object::ALIGNMENT));
            self.objects.push(address.transpose()?);
        }
        (first..self.objects.len()).for_each(|index| self.furnish(execution, index));
        Ok(())
    }

    fn furnish(&self, execution: &mut Execution, index: usize) {
        let Some(address) = self.objects[index] else { return };
        let big_endian = execution.is_big_endian();
        let contents = execution.contents_mut(address.provenance);
        contents.set_noise(self.input.noise(index));
        if self.inventor.is_some() {
            contents.open();
        }
        for cell in &self.input.objects[index].cells {
            if cell.offset + cell.leaf.bytes() <= contents.len() {
                contents.write(cell.offset, cell.leaf, &self.scalar(cell.datum), big_endian);
            }
        }
    }

    /// Makes up the arguments for a function, if the input is being made up and has none yet.
    pub fn invent_arguments(&mut self, parameters: &[(Leaf, Parameter)]) {
        let Some(inventor) = self.inventor.as_mut().filter(|_| self.input.arguments.is_empty()) else { return };
        for (leaf, said) in parameters {
            let datum = inventor.argument(self.input.to_mut(), *leaf, &said.value, said.is_private);
            self.input.to_mut().arguments.push((*leaf, datum));
        }
    }

    pub fn arguments(&self, parameters: &[(Leaf, Parameter)]) -> Run<Vec<Scalar>> {
        if !parameters.iter().map(|(leaf, _)| leaf).eq(self.input.arguments.iter().map(|(leaf, _)| leaf)) {
            return unsupported("a change of the function's type");
        }
        let argument = |&(_, datum): &(Leaf, Datum)| match datum {
            Datum::Pointer { object, .. } if self.objects[object].is_none() => unsupported("a variable that is gone"),
            _ => Ok(self.scalar(datum)),
        };
        self.input.arguments.iter().map(argument).collect()
    }

    pub fn scalar(&self, datum: Datum) -> Scalar {
        let address = |object: usize| self.objects[object].unwrap_or_default();
        match datum {
            Datum::Bits(bits) => Scalar::new(bits),
            Datum::Poison | Datum::Argument(_) => Scalar::poison(0),
            Datum::Pointer { object, offset } => address(object).plus(offset),
            Datum::Stray { object, offset, owner } => {
                Scalar { provenance: address(owner).provenance, ..address(object).plus(offset) }
            }
        }
    }

    /// The object of the input that a pointer is based on, and its offset there.
    pub fn locate(&self, pointer: &Scalar) -> Option<(usize, u64)> {
        let offset = |(index, base): (usize, &Option<Scalar>)| {
            let base = base.filter(|base| base.provenance.same_object(pointer.provenance))?;
            Some((index, pointer.address().wrapping_sub(base.address())))
        };
        self.objects.iter().enumerate().find_map(offset)
    }
}

impl Environment for World<'_> {
    fn supplies(&self, name: &[u8]) -> bool {
        self.unknown.binary_search_by(|known| known[..].cmp(name)).is_ok()
    }

    fn call(&mut self, execution: &mut Execution, call: &OutsideCall, result: &mut Vec<Scalar>) -> Run<Fate> {
        match call.is_builtin || !(call.name.is_empty() || self.supplies(call.name)) {
            true => self.call_builtin(execution, call, result),
            false => self.call_unknown(execution, call, result),
        }
    }

    fn volatile_access(&mut self, execution: &mut Execution, pointer: Scalar, size: usize, writes: bool) -> Run {
        self.note_volatile(execution, pointer, size, writes)
    }

    fn global_placed(&mut self, id: GlobalId) {
        self.globals.push(id);
    }

    /// The input overrules the contents of a variable that others can write.
    fn variable_initialized(&mut self, execution: &mut Execution, id: GlobalId) {
        let module = execution.program().module();
        let (global, name) = (module.global(id), module.global_name_bytes(id));
        let GlobalKind::Variable { constant, initializer, .. } = global.kind else { return };
        let is_shared =
            initializer.is_none() || (self.shares_variables && !constant && global.linkage == Linkage::External);
        if !is_shared || name.is_empty() {
            return;
        }
        let known = self.input.objects.iter().position(|object| object.global.as_deref() == Some(name));
        let Some(index) = known.or_else(|| self.inventor.is_some().then(|| self.input.to_mut().variable(name))) else {
            return;
        };
        self.objects.resize(self.objects.len().max(index + 1), None);
        self.objects[index] = Some(execution.address_of(id));
        self.furnish(execution, index);
    }

    /// Bytes are open only while the input is being made up.
    fn first_read(
        &mut self,
        execution: &mut Execution,
        origin: Origin,
        offset: usize,
        leaf: Leaf,
    ) -> Run<Option<Scalar>> {
        let is_here = |address: &Option<Scalar>| {
            address.and_then(|it| execution.allocation(it.provenance)).is_some_and(|it| it.origin == origin)
        };
        let (Some(index), Some(inventor)) = (self.objects.iter().position(is_here), &mut self.inventor) else {
            return Ok(None);
        };
        let datum = inventor.value(self.input.to_mut(), leaf, execution.facts_of_load().as_slice(), false);
        self.input.to_mut().objects[index].cells.push(Cell { offset, leaf, datum });
        self.is_belated |= !self.events.is_empty() || self.objects.len() < self.input.objects.len();
        self.place_objects(execution)?;
        Ok(Some(self.scalar(datum)))
    }

    fn observe(&mut self, execution: &Execution, values: &[Scalar]) {
        if let Some(profile) = &mut self.profile {
            profile.note(execution, values);
        }
    }
}
