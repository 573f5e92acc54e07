//! Constants, and the globals that they name. A global comes into being when a function that needs it is first called.

use backedge_ir::{Constant, GlobalId, GlobalKind, Linkage, TypeData, Value};
use backedge_text::{MAX_NESTING, describe_type};

use super::{Machine, Spot};
use crate::compute::{Lanes, Operation};
use crate::memory::Origin;
use crate::stop::{Run, unsupported};
use crate::value::{Scalar, State, mask};

/// With no alignment given, LLVM may count on the preferred one, which is at most this or that of the type.
const PREFERRED_ALIGNMENT: u64 = 16;

/// The size of a variable of the environment that is declared with none.
const UNKNOWN_SIZE: u64 = 1 << 24;

impl Machine<'_, '_> {
    /// Appends the scalars of a constant. Call [`initialize_globals`](Self::initialize_globals) afterwards.
    pub fn constant(&mut self, value: Value, depth: u32, out: &mut Vec<Scalar>) -> Run {
        let (program, module) = (self.program, self.program.module);
        let (ty, shape) = (module.constant_type(value), program.shape(module.constant_type(value))?);
        if depth > 2 * MAX_NESTING {
            return unsupported("a chain of aliases that is this long");
        }
        let members = 0..module.member_count(ty).unwrap_or(0);
        match module.constant(value) {
            _ if shape.leaves.is_empty() => {}
            Some(&Constant::Int(int)) => out.push(int.into()),
            Some(&Constant::Float(bits)) => out.push(Scalar::new(bits)),
            Some(Constant::WideInt(bits)) => crate::compute::split_wide(bits, shape.leaves.len(), out),
            Some(Constant::Zero) => out.extend(shape.leaves.iter().map(|_| Scalar::new(0))),
            Some(Constant::Poison) => out.extend(shape.leaves.iter().map(|_| Scalar::poison(0))),
            Some(Constant::Undef) => out.extend(shape.leaves.iter().map(|leaf| self.undef(leaf.width))),
            Some(&Constant::Splat(element)) if module.is_vector(ty) => {
                shape.leaves.iter().try_for_each(|_| self.constant(element, depth + 1, out))?;
            }
            Some(Constant::Aggregate(_) | Constant::Bytes(_) | Constant::Splat(_)) => {
                let mut members = members.filter_map(|index| module.const_member(value, index));
                members.try_for_each(|member| self.constant(member, depth + 1, out))?;
            }
            Some(&(Constant::Global(id) | Constant::DsoLocalEquivalent(id) | Constant::NoCfi(id))) => {
                let address = self.global(id, depth)?;
                if address.bits > mask(shape.leaves[0].width) {
                    return unsupported("the program has used up its addresses");
                }
                out.push(address);
            }
            Some(&Constant::BlockAddress { function, label }) => {
                if !self.labels.contains_key(&(function, label)) {
                    let address = self.memory.allocate(Origin::Label(function, label), 0, 1, false)?;
                    self.labels.insert((function, label), address);
                }
                out.push(self.labels[&(function, label)]);
            }
            Some(Constant::Expression(expression)) => {
                let mut operands = Vec::new();
                for &operand in &expression.operands {
                    let (ty, mut scalars) = (module.constant_type(operand), Vec::new());
                    self.constant(operand, depth + 1, &mut scalars)?;
                    operands.push((ty, program.shape(ty)?, scalars));
                }
                let lanes =
                    operands.iter().map(|(ty, shape, scalars)| Lanes { ty: *ty, leaves: &shape.leaves, scalars });
                let operation =
                    Operation { flags: program.kept_flags(expression.op, expression.flags), ty, leaves: &shape.leaves };
                let mut result = Vec::new();
                self.compute(expression.op, &operation, &lanes.collect::<Vec<_>>(), &mut result)?;
                if result.len() != shape.leaves.len() {
                    return unsupported("this form of constant expression");
                }
                out.append(&mut result);
            }
            _ => return unsupported("a signed pointer or inline assembly as a value"),
        }
        Ok(())
    }

    pub fn global(&mut self, id: GlobalId, depth: u32) -> Run<Scalar> {
        if let Some(&address) = self.globals.get(&id) {
            return Ok(address);
        }
        let (module, global) = (self.program.module, self.program.module.global(id));
        let preferred = || module.abi_align(global.value_type).bytes().max(PREFERRED_ALIGNMENT);
        let align = global.align().map_or_else(preferred, |align| align.bytes());
        let is_provided = || self.program.callee(id).is_some_and(|callee| callee.system.is_some());
        let address = match global.kind {
            GlobalKind::Alias(target) => {
                let mut address = Vec::new();
                self.constant(target, depth + 1, &mut address)?;
                address.pop().unwrap_or_default()
            }
            _ if global.linkage == Linkage::ExternWeak && self.environment.is_none() && !is_provided() => {
                Scalar::new(0)
            }
            GlobalKind::Function(_) => self.memory.allocate(Origin::Function(id), 0, align, false)?,
            GlobalKind::Variable { initializer: Some(_), .. } => {
                let Some(size) = module.alloc_size(global.value_type) else {
                    return unsupported(format!("a global of type {}", describe_type(module, global.value_type)));
                };
                self.uninitialized.push(id);
                self.memory.allocate(Origin::Global(id), size, align, false)?
            }
            GlobalKind::Variable { .. } => match self.library_variable(id)? {
                Some(address) => address,
                None if self.is_supplied(module.global_name_bytes(id)) => {
                    let size = module.alloc_size(global.value_type).filter(|&size| size > 0).unwrap_or(UNKNOWN_SIZE);
                    self.uninitialized.push(id);
                    self.memory.allocate(Origin::Global(id), size, align, false)?
                }
                None => self.memory.allocate(Origin::External(id), 0, align, false)?,
            },
            GlobalKind::IFunc(_) => return unsupported("an ifunc"),
        };
        self.globals.insert(id, address);
        self.ask(|environment, _| environment.global_placed(id));
        Ok(address)
    }

    pub fn initialize_globals(&mut self) -> Run {
        while let Some(id) = self.uninitialized.pop() {
            let GlobalKind::Variable { initializer, constant, .. } = self.program.module.global(id).kind else {
                continue;
            };
            let slot = self.globals[&id].provenance.slot as usize;
            if let Some(value) = initializer {
                self.unwatched(|machine| machine.initialize(Spot { slot, offset: 0, size: 0 }, value))?;
            }
            self.ask(|environment, execution| environment.variable_initialized(execution, id));
            self.memory.slots[slot].constant = constant;
        }
        Ok(())
    }

    /// Recursion is bounded: the reader refuses constants that nest too deeply.
    fn initialize(&mut self, spot: Spot, value: Value) -> Run {
        let (module, ty) = (self.program.module, self.program.module.constant_type(value));
        let spot = spot.part(0, module.store_size(ty).unwrap_or(0) as usize);
        let is_zero = matches!(module.constant(value), Some(Constant::Zero));
        if is_zero && spot.offset >= self.memory.slots[spot.slot].contents.held() {
            return Ok(());
        }
        self.hold(spot)?;
        let (contents, undef) = (&mut self.memory.slots[spot.slot].contents, Scalar::mixed(0, 0xff, State::UNDEF));
        match module.constant(value) {
            Some(Constant::Zero) => contents.fill(spot.range(), &Scalar::new(0)),
            Some(Constant::Undef) => contents.fill(spot.range(), &undef),
            Some(Constant::Poison) => contents.fill(spot.range(), &Scalar::poison(0)),
            Some(&Constant::Bytes(bytes)) => contents.write_bytes(spot.offset, module.bytes(bytes)),
            Some(Constant::Aggregate(members)) if !module.is_vector(ty) => {
                // Padding is zero in every object file, but the language does not say so.
                if self.tracks_nondeterminism && matches!(module.structure(ty), TypeData::Struct { .. }) {
                    contents.fill(spot.range(), &undef);
                }
                for (index, &member) in (0..).zip(members) {
                    self.initialize(spot.part(module.member_offset(ty, index).unwrap_or(0), 0), member)?;
                }
            }
            _ => self.with_buffer(|machine, scalars| {
                machine.constant(value, 0, scalars)?;
                machine.write_all(spot, &*machine.program.shape(ty)?, scalars)
            })?,
        }
        Ok(())
    }
}
