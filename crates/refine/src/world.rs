//! The world around a function that is checked: it supplies an [`Input`], and records what the function shows it.

use std::borrow::Cow;

use backedge_interp::embedding::{Environment, Execution, Fate, Leaf, Origin, OutsideCall, Run, Scalar, unsupported};
use backedge_ir::{GlobalId, GlobalKind, Linkage};

use crate::decorate::Profile;
use crate::input::{Cell, Datum, Input, Object};
use crate::invent::Inventor;
use crate::view::Event;

/// Objects of an input lie at the same addresses in every run, and have this alignment.
const ALIGNMENT: u64 = 128;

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
    /// Where to look for the answer to the next call that has effects.
    pub next_answer: usize,
    pub profile: Option<&'p mut Profile>,
}

impl World<'_> {
    /// Gives a place to each object of the input that has none yet.
    pub fn place_objects(&mut self, execution: &mut Execution) -> Run {
        let first = self.objects.len();
        for (index, object) in self.input.objects.iter().enumerate().skip(first) {
            let address = object.global.is_none().then(|| execution.allocate(index, object.size, ALIGNMENT));
            self.objects.push(address.transpose()?);
        }
        (first..self.objects.len()).for_each(|index| self.furnish(execution, index, true));
        Ok(())
    }

    fn furnish(&self, execution: &mut Execution, index: usize, is_blank: bool) {
        let Some(address) = self.objects[index] else { return };
        let big_endian = execution.is_big_endian();
        let contents = execution.contents_mut(address.provenance);
        if is_blank && self.input.seed % 2 == 1 {
            let mut bytes = vec![0; contents.len()];
            fastrand::Rng::with_seed(self.input.seed ^ index as u64).fill(&mut bytes);
            contents.write_bytes(0, &bytes);
        }
        for cell in &self.input.objects[index].cells {
            if cell.offset + cell.leaf.bytes() <= contents.len() {
                contents.write(cell.offset, cell.leaf, &self.scalar(cell.datum), big_endian);
            }
        }
        if self.inventor.is_some() {
            contents.open();
        }
    }

    /// The arguments for a function, which are made up now if the input is.
    pub fn arguments(&mut self, execution: &mut Execution, position: usize) -> Run<Vec<Scalar>> {
        let parameters = execution.program().parameters(position);
        if let Some(inventor) = &mut self.inventor {
            for (leaf, said) in &parameters {
                let datum = inventor.argument(self.input.to_mut(), *leaf, &said.value, said.is_private);
                self.input.to_mut().arguments.push((*leaf, datum));
            }
        }
        self.place_objects(execution)?;
        if !parameters.iter().map(|(leaf, _)| leaf).eq(self.input.arguments.iter().map(|(leaf, _)| leaf)) {
            return unsupported("a change of the function's type");
        }
        Ok(self.input.arguments.iter().map(|&(_, datum)| self.scalar(datum)).collect())
    }

    pub fn scalar(&self, datum: Datum) -> Scalar {
        match datum {
            Datum::Bits(bits) => Scalar::new(bits),
            Datum::Poison => Scalar::poison(0),
            Datum::Pointer { object, offset } => self.objects[object].unwrap_or_default().plus(offset),
        }
    }
}

impl Environment for World<'_> {
    fn supplies(&self, name: &[u8]) -> bool {
        self.unknown.binary_search_by(|known| known[..].cmp(name)).is_ok()
    }

    fn call(&mut self, execution: &mut Execution, call: &OutsideCall, result: &mut Vec<Scalar>) -> Run<Fate> {
        self.call_unknown(execution, call, result)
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
        let index = match (known, &self.inventor) {
            (Some(index), _) => index,
            (None, None) => return,
            (None, Some(_)) => {
                self.input.to_mut().objects.push(Object { global: Some(name.to_vec()), ..Object::default() });
                self.objects.push(None);
                self.objects.len() - 1
            }
        };
        self.objects[index] = Some(execution.address_of(id));
        self.furnish(execution, index, false);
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
        self.place_objects(execution)?;
        Ok(Some(self.scalar(datum)))
    }

    fn observe(&mut self, execution: &Execution, values: &[Scalar]) {
        if let Some(profile) = &mut self.profile {
            profile.note(execution, values);
        }
    }
}
