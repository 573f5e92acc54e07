//! Finding how the bytes of each `alloca` are used.

use backedge_ir::{CastOp, Function, Inst, Intrinsic, Op, PrimaryMap, SecondaryMap, Type, Value};

backedge_ir::id! {
    pub struct ObjectId;
}

/// Sizes and offsets stay far enough below 2^64 to be counted in bits.
const MAX_OBJECT_BYTES: u64 = 1 << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Load(Type),
    Store(Type),
    Fill,
    CopyInto,
    CopyOutOf,
}

/// An access to some bytes of an object.
#[derive(Clone, Copy)]
pub struct Slice {
    pub inst: Inst,
    pub start: u64,
    pub end: u64,
    pub role: Role,
}

pub struct Object {
    pub alloca: Inst,
    pub size: u64,
    /// Some may be of instructions that have since been removed.
    pub slices: Vec<Slice>,
    /// Instructions that compute addresses in it, each after those that it uses.
    pub addresses: Vec<Inst>,
    /// Lifetime markers, assumptions, and accesses to no bytes of it.
    pub dispensable: Vec<Inst>,
    /// The phis and selects that its address flows into.
    merges: Vec<Inst>,
    /// The first use that lets anything else see it.
    escape: Option<Inst>,
    is_pending: bool,
    is_waiting: bool,
    /// How many copies into it and out of it are left.
    copies_in: usize,
    copies_out: usize,
    has_typed_access: bool,
}

impl Object {
    /// Whether bytes are copied both into it and out of it.
    fn is_relay(&self) -> bool {
        self.copies_in > 0 && self.copies_out > 0
    }

    fn can_be_split(&self) -> bool {
        self.escape.is_none() && self.merges.is_empty()
    }

    /// Notes that the object at the other end has replaced a copy, which was out of that one or else into it.
    pub fn forget_copy(&mut self, was_into_this: bool) {
        let count = if was_into_this { &mut self.copies_in } else { &mut self.copies_out };
        *count = count.saturating_sub(1);
    }
}

pub struct Objects {
    pub all: PrimaryMap<ObjectId, Object>,
    /// The object and offset that each address points to.
    pointers: SecondaryMap<Inst, Option<(ObjectId, i64)>>,
    pending: Vec<ObjectId>,
    /// How many objects escape. Once all do, their other uses do not matter.
    escaped: usize,
    /// Relays that wait for their neighbours: those that are only copied, and those that are also accessed.
    waiting: [Vec<ObjectId>; 2],
}

impl Objects {
    /// `None` if there is no `alloca` to look at.
    pub fn scan(func: &Function) -> Option<Self> {
        let mut objects = Self {
            all: PrimaryMap::new(),
            pointers: func.inst_table(),
            pending: Vec::new(),
            escaped: 0,
            waiting: Default::default(),
        };
        func.insts(func.entry()).for_each(|inst| objects.track(func, inst));
        if objects.all.is_empty() {
            return None;
        }
        objects.pending.reverse();
        let dominators = func.dominators();
        let mut phis = Vec::new();
        for &block in dominators.reverse_postorder() {
            for inst in func.insts(block) {
                if matches!(func.op(inst), Op::Phi) { phis.push(inst) } else { objects.visit(func, inst) }
            }
            if objects.escaped == objects.all.len() {
                return Some(objects);
            }
        }
        // A phi can name an address that is computed further down.
        phis.into_iter().for_each(|phi| objects.visit(func, phi));
        Some(objects)
    }

    /// Starts to follow `inst`, if it is an `alloca` of a fixed size.
    pub fn track(&mut self, func: &Function, alloca: Inst) {
        let Op::Alloca { role: backedge_ir::AllocaRole::Plain, .. } = func.op(alloca) else { return };
        let Some(size) = func.alloca_bytes(alloca).filter(|&size| size <= MAX_OBJECT_BYTES) else { return };
        let (slices, addresses, dispensable, merges) = Default::default();
        let id = self.all.push(Object {
            alloca,
            size,
            slices,
            addresses,
            dispensable,
            merges,
            escape: None,
            is_pending: false,
            is_waiting: false,
            copies_in: 0,
            copies_out: 0,
            has_typed_access: false,
        });
        self.pointers[alloca] = Some((id, 0));
        self.revisit(id);
    }

    #[inline]
    pub fn pointee(&self, pointer: Value) -> Option<(ObjectId, i64)> {
        self.pointers[pointer.as_inst()?]
    }

    /// Has the object looked at again, because its uses have changed.
    pub fn revisit(&mut self, id: ObjectId) {
        if !std::mem::replace(&mut self.all[id].is_pending, true) {
            self.pending.push(id);
        }
    }

    /// An object whose uses are all known. Relays come last: splitting a neighbour turns the copy between them into
    /// loads or stores, which say what types the bytes have.
    pub fn next_pending(&mut self) -> Option<ObjectId> {
        loop {
            let Some(id) = self.pending.pop() else {
                let id = self.waiting.iter_mut().rev().find_map(Vec::pop)?;
                if std::mem::take(&mut self.all[id].is_waiting) && self.all[id].can_be_split() {
                    return Some(id);
                }
                continue;
            };
            let object = &mut self.all[id];
            (object.is_pending, object.is_waiting) = (false, object.is_relay());
            if object.is_waiting {
                self.waiting[usize::from(object.has_typed_access)].push(id);
            } else if object.can_be_split() {
                return Some(id);
            }
        }
    }

    /// The phis and selects that alone keep some object in memory.
    pub fn merges(&self) -> Vec<Inst> {
        self.all.values().filter(|object| object.escape.is_none()).flat_map(|object| &object.merges).copied().collect()
    }

    /// Each `alloca` that escapes, with the use that lets it.
    pub fn escapes(&self) -> impl Iterator<Item = (Inst, Inst)> {
        self.all.values().filter_map(|object| Some((object.alloca, object.escape.or(object.merges.first().copied())?)))
    }

    pub fn any_escape_has_gone(&self, func: &Function) -> bool {
        self.escapes().any(|(_, user)| !func.has_inst(user))
    }

    /// Notes how an instruction uses the addresses of objects.
    #[inline]
    pub fn visit(&mut self, func: &Function, inst: Inst) {
        for (position, operand) in func.operands(inst).enumerate() {
            if let Some((id, offset)) = self.pointee(operand) {
                self.revisit(id);
                if self.note_use(func, inst, position, id, offset).is_none() && self.all[id].escape.is_none() {
                    (self.all[id].escape, self.escaped) = (Some(inst), self.escaped + 1);
                }
            }
        }
    }

    /// `None` if the use lets the object escape.
    fn note_use(&mut self, func: &Function, inst: Inst, position: usize, id: ObjectId, offset: i64) -> Option<()> {
        let (module, object) = (func.module, &mut self.all[id]);
        let (role, size) = match func.op(inst) {
            op @ (Op::Gep(_) | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast)) => {
                let step = match op {
                    Op::Gep(_) => func.gep_offset(inst).filter(|step| step.scaled.is_empty())?.constant,
                    _ => module.is_pointer(func.ty(inst)).then_some(0)?,
                };
                // Past what an index can hold, the address wraps round.
                let (offset, bits) = (offset.checked_add(step)?, module.int_width(module.index_type(func.ty(inst)))?);
                (offset.unsigned_abs() >> (bits.min(64) - 1) == 0).then_some(())?;
                self.pointers[inst] = Some((id, offset));
                object.addresses.push(inst);
                return Some(());
            }
            Op::Phi | Op::Select => {
                object.merges.push(inst);
                return Some(());
            }
            // A volatile access must keep its address space.
            Op::Load(_) | Op::Store(_)
                if func.is_volatile(inst) && func.ty(func.operand(inst, position)) != func.ty(object.alloca) =>
            {
                return None;
            }
            Op::Load(_) => (Role::Load(func.ty(inst)), module.store_size(func.ty(inst))?),
            Op::Store(_) if position == 1 => {
                let ty = func.ty(func.operand(inst, 0));
                (Role::Store(ty), module.store_size(ty)?)
            }
            Op::Call(_) => {
                let intrinsic = func.intrinsic(inst)?;
                if intrinsic.is_lifetime_marker()
                    || (intrinsic == Intrinsic::Assume && func.operand(inst, 0) == Value::TRUE)
                {
                    object.dispensable.push(inst);
                    return Some(());
                }
                let role = match position {
                    0 if intrinsic.is_fill() => Role::Fill,
                    0 if intrinsic.is_copy() => Role::CopyInto,
                    1 if intrinsic.is_copy() => Role::CopyOutOf,
                    _ => return None,
                };
                let length = module.int(func.operand(inst, 2)).filter(|_| !func.is_volatile(inst))?.to_u64()?;
                (role, length)
            }
            _ => return None,
        };
        let start = u64::try_from(offset).ok().filter(|&start| start < object.size && size > 0);
        match start.map(|start| (start, start.saturating_add(size))) {
            Some((start, end)) if end <= object.size => {
                object.copies_in += usize::from(role == Role::CopyInto);
                object.copies_out += usize::from(role == Role::CopyOutOf);
                object.has_typed_access |= matches!(role, Role::Load(_) | Role::Store(_));
                object.slices.push(Slice { inst, start, end, role });
            }
            // It touches nothing, or lies wholly outside the object and so cannot run.
            None if !func.is_volatile(inst) => object.dispensable.push(inst),
            _ => return None,
        }
        Some(())
    }
}
