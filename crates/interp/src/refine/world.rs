//! The world around a function that is checked: it supplies an [`Input`], and records what the function shows it.

use std::borrow::Cow;

use backedge_ir::{GlobalId, GlobalKind, Linkage};

use super::decorate::Profile;
use super::input::{Cell, Datum, Input, Object};
use super::invent::Inventor;
use super::view::Event;
use crate::code::{Step, ValueFacts};
use crate::machine::{Machine, Spot};
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Run, unsupported};
use crate::value::Scalar;

/// Objects of an input lie at the same addresses in every run, and have this alignment.
const ALIGNMENT: u64 = 128;
/// The size of a variable that is declared with none.
const UNKNOWN_SIZE: u64 = 1024;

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
    pub profile: Option<Profile>,
}

impl<'p> Machine<'p, '_> {
    pub(super) fn world(&mut self) -> &mut World<'p> {
        self.world.as_mut().expect("a function is being checked")
    }

    /// Gives a place to each object of the input that has none yet.
    pub(super) fn place_objects(&mut self) -> Run {
        let first = self.world().objects.len();
        for index in first..self.world().input.objects.len() {
            let Object { size, ref global, .. } = self.world().input.objects[index];
            let address = match global {
                Some(_) => None,
                None => Some(self.memory.allocate(Origin::Input(index), size, ALIGNMENT, false)?),
            };
            self.spend(size / Self::BYTES_PER_STEP)?;
            self.world().objects.push(address);
        }
        (first..self.world().objects.len()).for_each(|index| self.furnish(index, true));
        Ok(())
    }

    fn furnish(&mut self, index: usize, is_blank: bool) {
        let (world, big_endian) = (self.world.as_ref().expect("a function is being checked"), self.big_endian);
        let Some(address) = world.objects[index] else { return };
        let contents = &mut self.memory.slots[address.provenance.slot as usize].contents;
        if is_blank && world.input.seed % 2 == 1 {
            let mut bytes = vec![0; contents.len()];
            fastrand::Rng::with_seed(world.input.seed ^ index as u64).fill(&mut bytes);
            contents.write_bytes(0, &bytes);
        }
        for cell in &world.input.objects[index].cells {
            if cell.offset + cell.leaf.bytes() <= contents.len() {
                contents.write(cell.offset, cell.leaf, &world.scalar(cell.datum), big_endian);
            }
        }
        if world.inventor.is_some() {
            contents.open();
        }
    }

    /// A variable that the module declares, if the world can supply it.
    pub fn outside_variable(&mut self, id: GlobalId, align: u64) -> Run<Option<Scalar>> {
        let module = self.program.module;
        if !self.world.as_ref().is_some_and(|world| world.supplies(module.global_name_bytes(id))) {
            return Ok(None);
        }
        let size = module.alloc_size(module.global(id).value_type).filter(|&size| size > 0).unwrap_or(UNKNOWN_SIZE);
        self.spend(size / Self::BYTES_PER_STEP)?;
        self.memory.allocate(Origin::Global(id), size, align, false).map(Some)
    }

    /// A variable has got its first contents, which the input may now overrule.
    pub fn share_variable(&mut self, id: GlobalId) {
        let (module, address) = (self.program.module, self.globals[&id]);
        let (global, name) = (module.global(id), module.global_name_bytes(id));
        let (Some(world), GlobalKind::Variable { constant, initializer, .. }) = (&mut self.world, &global.kind) else {
            return;
        };
        let is_shared =
            initializer.is_none() || (world.shares_variables && !constant && global.linkage == Linkage::External);
        if !is_shared || name.is_empty() {
            return;
        }
        let known = world.input.objects.iter().position(|object| object.global.as_deref() == Some(name));
        let index = match (known, &world.inventor) {
            (Some(index), _) => index,
            (None, None) => return,
            (None, Some(_)) => {
                world.input.to_mut().objects.push(Object { global: Some(name.to_vec()), ..Object::default() });
                world.objects.push(None);
                world.objects.len() - 1
            }
        };
        world.objects[index] = Some(address);
        self.furnish(index, false);
    }

    /// While an input is being made up: gives a value to bytes of it that are about to be read for the first time.
    pub fn discover(&mut self, spot: Spot, leaf: Leaf) -> Run {
        if !self.memory.slots[spot.slot].contents.close(spot.range()) {
            return Ok(());
        }
        let facts: Vec<&ValueFacts> = match &self.frame().code.steps[self.step] {
            Step::Load { access, .. } | Step::Memory(access) => vec![&access.value],
            _ => vec![],
        };
        let World { input, inventor: Some(inventor), objects, .. } = self.world() else { return Ok(()) };
        let is_here = |address: &Option<Scalar>| address.is_some_and(|it| it.provenance.slot as usize == spot.slot);
        let Some(index) = objects.iter().position(is_here) else { return Ok(()) };
        let datum = inventor.value(input.to_mut(), leaf, &facts, false);
        input.to_mut().objects[index].cells.push(Cell { offset: spot.offset, leaf, datum });
        self.place_objects()?;
        let value = self.world().scalar(datum);
        self.memory.slots[spot.slot].contents.write(spot.offset, leaf, &value, self.big_endian);
        Ok(())
    }

    /// The arguments for a function, which are made up now if the input is.
    pub(super) fn arguments(&mut self, position: usize) -> Run<Vec<Scalar>> {
        let (program, code) = (self.program, self.program.code(position));
        let func = &program.functions[position];
        if let World { input, inventor: Some(inventor), .. } = self.world() {
            let callee = program.callee(func.id).expect("a definition is a function");
            for (parameter, said) in code.parameters.iter().zip(&callee.contract.parameters) {
                for &leaf in parameter.leaves() {
                    let datum = inventor.argument(input.to_mut(), leaf, &said.value, said.is_private);
                    input.to_mut().arguments.push((leaf, datum));
                }
            }
        }
        self.place_objects()?;
        let world = self.world();
        let leaves = code.parameters.iter().flat_map(|parameter| parameter.leaves());
        if !leaves.eq(world.input.arguments.iter().map(|(leaf, _)| leaf)) {
            return unsupported("a change of the function's type");
        }
        Ok(world.input.arguments.iter().map(|&(_, datum)| world.scalar(datum)).collect())
    }
}

impl World<'_> {
    pub fn supplies(&self, name: &[u8]) -> bool {
        self.unknown.binary_search_by(|known| known[..].cmp(name)).is_ok()
    }

    pub fn scalar(&self, datum: Datum) -> Scalar {
        match datum {
            Datum::Bits(bits) => Scalar::new(bits),
            Datum::Poison => Scalar::poison(0),
            Datum::Pointer { object, offset } => self.objects[object].unwrap_or_default().plus(offset),
        }
    }
}
