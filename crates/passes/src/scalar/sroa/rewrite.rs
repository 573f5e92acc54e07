//! Giving each part of an object an `alloca` of its own, and pointing every access at the parts that it touches.

use backedge_analysis::memory::Address;
use backedge_ir::{
    Access, Align, AllocaRole, Flags, Function, Inst, Intrinsic, Motion, Op, Operand, Type, Value, ValueMap,
};

use super::aggregates::split_access;
use super::objects::{ObjectId, Objects, Role, Slice};
use super::partition::{Fate, Part, declared_type, partition};
use crate::utils::convert::{Converter, byte_vector, lane_bytes, read_constant_memory};
use crate::utils::mem2reg::variables::Variables;

/// Splits one object, if that gains anything. The new allocas that can be promoted are added to `scalars`.
pub fn split(
    func: &mut Function,
    objects: &mut Objects,
    variables: &mut Variables,
    id: ObjectId,
    scalars: &mut Vec<Inst>,
) -> bool {
    let (module, alloca) = (func.module, objects.all[id].alloca);
    let Op::Alloca { allocated, align, .. } = func.op(alloca) else { unreachable!("an object is an alloca") };
    if !func.has_inst(alloca) {
        return false;
    }
    for index in 0..objects.all[id].slices.len() {
        let Slice { inst, role, .. } = objects.all[id].slices[index];
        if matches!(role, Role::Load(ty) | Role::Store(ty) if module.is_aggregate(ty)) && func.has_inst(inst) {
            split_access(func, objects, inst);
        }
    }
    let object = &mut objects.all[id];
    object.slices.retain(|slice| func.has_inst(slice.inst));
    let Some(parts) = partition(func, allocated, &object.slices) else { return false };
    let is_all = |end| end == object.size || Some(end) == module.store_size(allocated);
    if matches!(parts[..], [Part { start: 0, end, fate: Fate::Memory, .. }] if is_all(end)) {
        return false;
    }
    let (slices, whole_size) = (std::mem::take(&mut object.slices), object.size);

    let declarations = variables.take(func, alloca);
    let mut new_alloca = |part: &Part| {
        let size = part.end - part.start;
        let allocated = match part.fate {
            Fate::Dead => return None,
            Fate::Register(ty) => ty,
            Fate::Memory => declared_type(module, allocated, part.start, size)
                .filter(|&ty| module.alloc_size(ty) == Some(size))
                .unwrap_or_else(|| module.array_type(size, Type::I8)),
        };
        let op = Op::Alloca { allocated, align: align.at_offset(part.start), role: AllocaRole::Plain };
        let home = func.insert(alloca, op, Flags::empty(), func.ty(alloca), &[module.const_signed(Type::I32, 1)]);
        func.name_after(home, alloca, if size == whole_size { "" } else { ".sroa" });
        func.inherit_meaning(home, alloca);
        variables.declare_part(func, &declarations, home, part.start, size);
        if part.fate == Fate::Memory {
            objects.track(func, home)
        } else {
            scalars.push(home)
        }
        Some(home)
    };
    let homes: Vec<Option<Inst>> = parts.iter().map(&mut new_alloca).collect();
    let mut rewriter = Rewriter { func, objects, id, align, parts: &parts, homes: &homes };
    for slice in slices {
        if rewriter.func.has_inst(slice.inst) {
            rewriter.rewrite(slice);
        }
    }
    rewriter.remove_remains();
    true
}

struct Rewriter<'a, 'm> {
    func: &'a mut Function<'m>,
    objects: &'a mut Objects,
    id: ObjectId,
    align: Align,
    parts: &'a [Part],
    /// The `alloca` of each part that is not dead.
    homes: &'a [Option<Inst>],
}

/// The bytes that one access and one part have in common, as offsets in the object.
#[derive(Clone, Copy)]
struct Piece {
    part: usize,
    start: u64,
    size: u64,
}

impl<'m> Rewriter<'_, 'm> {
    fn converter(&mut self, at: Inst) -> Converter<'_, 'm> {
        Converter { func: self.func, at }
    }

    fn pieces(&self, start: u64, end: u64) -> smallvec::SmallVec<[Piece; 4]> {
        let first = self.parts.partition_point(|part| part.end <= start);
        let touched = self.parts.iter().enumerate().skip(first).take_while(|(_, part)| part.start < end);
        let piece = |(index, part): (usize, &Part)| Piece {
            part: index,
            start: part.start.max(start),
            size: part.end.min(end) - part.start.max(start),
        };
        touched.map(piece).collect()
    }

    fn fate(&self, piece: Piece) -> Fate {
        self.parts[piece.part].fate
    }

    fn rewrite(&mut self, slice: Slice) {
        let (inst, pieces) = (slice.inst, self.pieces(slice.start, slice.end));
        match (slice.role, &pieces[..]) {
            (Role::Load(_) | Role::Store(_), &[piece]) if self.fate(piece) == Fate::Memory => {
                return self.move_access(inst, piece);
            }
            (Role::Load(ty), &[piece]) => {
                let value = self.read(inst, piece, ty);
                return self.func.replace(inst, value);
            }
            (Role::Load(ty), _) => {
                let mut bits = self.func.module.const_zero(ty);
                for piece in pieces {
                    let bytes = self.converter(inst).integer_type(piece.size);
                    let value = self.read(inst, piece, bytes);
                    bits = self.converter(inst).merge(bits, piece.start - slice.start, value);
                }
                return self.func.replace(inst, bits);
            }
            (Role::Store(_), &[piece]) => self.write(inst, piece, self.func.operand(inst, 0)),
            (Role::Store(_), _) => {
                for piece in self.live(&pieces) {
                    let (whole, ty) = (self.func.operand(inst, 0), self.piece_type(inst, piece));
                    let value = self.converter(inst).extract(whole, piece.start - slice.start, ty);
                    self.write(inst, piece, value);
                }
            }
            (Role::Fill, _) => self.live(&pieces).into_iter().for_each(|piece| self.fill(inst, piece)),
            (Role::CopyInto | Role::CopyOutOf, _) => self.copy(slice, &pieces),
        }
        self.func.remove(inst);
    }

    fn live(&self, pieces: &[Piece]) -> smallvec::SmallVec<[Piece; 4]> {
        pieces.iter().copied().filter(|&piece| self.fate(piece) != Fate::Dead).collect()
    }

    /// The type in which to move a piece that has none of its own.
    fn piece_type(&mut self, at: Inst, piece: Piece) -> Type {
        let offset = piece.start - self.parts[piece.part].start;
        match self.fate(piece) {
            Fate::Register(held) => self.converter(at).piece_type(held, offset, piece.size),
            _ => self.converter(at).integer_type(piece.size),
        }
    }

    /// Whether some access could tell if a lane of this type were poison as a whole in place of one of its bytes.
    fn splits_lanes_of(&self, piece: Piece, ty: Type) -> bool {
        !self.parts[piece.part].granule.is_multiple_of(lane_bytes(self.func.module, ty))
    }

    /// The address of a piece of a part that stays in memory, and its alignment.
    fn address(&mut self, at: Inst, piece: Piece) -> (Value, Align) {
        let (home, start) = (self.homes[piece.part].expect("a live part"), self.parts[piece.part].start);
        (self.offset(at, home.into(), piece.start - start), self.align.at_offset(start).at_offset(piece.start - start))
    }

    fn offset(&mut self, at: Inst, base: Value, offset: u64) -> Value {
        let address = self.func.before(at).offset_pointer(base, offset as i64, Flags::INBOUNDS);
        if let Some(step) = address.as_inst().filter(|_| address != base) {
            self.objects.visit(self.func, step);
        }
        address
    }

    fn move_access(&mut self, inst: Inst, piece: Piece) {
        let (address, align) = self.address(inst, piece);
        self.func.set_operand(inst, self.func.operand_count(inst) - 1, address, Operand::Equal);
        if self.func.op(inst).access().is_some_and(|access| access.align > align) {
            // An atomic access needs its alignment, so the part gets it.
            let home = self.homes[piece.part].expect("a live part");
            match self.func.op(inst).access().filter(|access| !access.is_simple() && address == home) {
                Some(access) => self.func.set_align(home, access.align.max(self.align)),
                None => self.func.set_align(inst, align),
            }
        }
        self.objects.visit(self.func, inst);
    }

    fn load(&mut self, at: Inst, ty: Type, (address, align): (Value, Align)) -> Value {
        let load = self.func.before(at).load(ty, address, Access::simple(align));
        self.func.inherit_access_facts(load, at);
        self.objects.visit(self.func, load);
        load.into()
    }

    fn store(&mut self, at: Inst, value: Value, (address, align): (Value, Align)) {
        let store = self.func.before(at).store(value, address, Access::simple(align));
        self.func.inherit_access_facts(store, at);
        self.objects.visit(self.func, store);
    }

    fn register(&self, piece: Piece) -> (Value, Align) {
        (self.homes[piece.part].expect("a live part").into(), Align::ONE)
    }

    fn read(&mut self, at: Inst, piece: Piece, ty: Type) -> Value {
        match self.fate(piece) {
            Fate::Dead => self.func.module.undef(ty),
            Fate::Memory => {
                let place = self.address(at, piece);
                self.load(at, ty, place)
            }
            Fate::Register(held) => {
                let (whole, offset) =
                    (self.load(at, held, self.register(piece)), piece.start - self.parts[piece.part].start);
                if held == ty { whole } else { self.converter(at).extract(whole, offset, ty) }
            }
        }
    }

    fn write(&mut self, at: Inst, piece: Piece, mut value: Value) {
        let (module, part, ty) = (self.func.module, &self.parts[piece.part], self.func.ty(value));
        if let Fate::Register(held) = part.fate
            && ty != held
            && module.is_vector(ty)
            && !lane_bytes(module, ty).is_multiple_of(lane_bytes(module, held))
            && self.splits_lanes_of(piece, held)
        {
            value = self.converter(at).freeze(value);
        }
        let place = match part.fate {
            Fate::Dead => return,
            Fate::Memory => self.address(at, piece),
            Fate::Register(held) if piece.size == part.end - part.start => {
                value = self.converter(at).reinterpret(value, held);
                self.register(piece)
            }
            Fate::Register(held) => {
                let old = self.load(at, held, self.register(piece));
                value = self.converter(at).insert(old, piece.start - part.start, value);
                self.register(piece)
            }
        };
        self.store(at, value, place);
    }

    fn fill(&mut self, fill: Inst, piece: Piece) {
        let byte = self.func.operand(fill, 1);
        if self.fate(piece) == Fate::Memory {
            let place = self.address(fill, piece);
            return self.call_like(fill, [(place.0, Some(place.1)), (byte, None)], piece.size);
        }
        let ty = self.piece_type(fill, piece);
        let value = self.converter(fill).repeat(byte, ty);
        self.write(fill, piece, value);
    }

    fn copy(&mut self, slice: Slice, pieces: &[Piece]) {
        let (copy, is_into) = (slice.inst, slice.role == Role::CopyInto);
        let other = self.func.operand(copy, usize::from(is_into));
        let other_object = self.objects.pointee(other);
        if let Some((id, offset)) = other_object.filter(|&(id, _)| id == self.id) {
            let twin = Piece { start: offset as u64, ..pieces[0] };
            let is_in_bounds = offset >= 0 && twin.start + twin.size <= self.objects.all[id].size;
            let (to, from) = if is_into { (pieces[0], twin) } else { (twin, pieces[0]) };
            if is_in_bounds {
                self.copy_within(copy, to, from);
            }
            return;
        }
        if let Some((id, _)) = other_object {
            self.objects.all[id].forget_copy(!is_into);
            self.objects.revisit(id);
        }
        let call = self.func.call(copy).expect("a call");
        let other_align =
            self.func.module.attr_align(call.site.attributes.parameter(usize::from(is_into))).unwrap_or(Align::ONE);
        for piece in self.live(pieces) {
            let offset = piece.start - slice.start;
            let theirs = (self.offset(copy, other, offset), other_align.at_offset(offset));
            if self.fate(piece) == Fate::Memory {
                let ours = self.address(copy, piece);
                let ends = if is_into { [ours, theirs] } else { [theirs, ours] };
                self.call_like(copy, ends.map(|(address, align)| (address, Some(align))), piece.size);
            } else if is_into {
                let value = self.load_copied(copy, piece, theirs);
                self.write(copy, piece, value);
            } else {
                let ty = self.piece_type(copy, piece);
                let value = self.read(copy, piece, ty);
                self.store(copy, value, theirs);
            }
        }
    }

    /// Loads what a copy brings to a piece of a register, so that no poison byte spoils one that is read without it.
    fn load_copied(&mut self, copy: Inst, piece: Piece, source: (Value, Align)) -> Value {
        let (module, ty) = (self.func.module, self.piece_type(copy, piece));
        if !self.splits_lanes_of(piece, ty) {
            return self.load(copy, ty, source);
        }
        let constant = read_constant_memory(module, &Address::of(self.func, source.0), 0, ty);
        constant.unwrap_or_else(|| self.load(copy, byte_vector(module, piece.size), source))
    }

    fn copy_within(&mut self, copy: Inst, to: Piece, from: Piece) {
        match self.fate(to) {
            Fate::Dead => {}
            Fate::Memory => {
                let ends = [to, from].map(|piece| self.address(copy, piece));
                self.call_like(copy, ends.map(|(address, align)| (address, Some(align))), to.size);
            }
            Fate::Register(_) => {
                let ty = self.piece_type(copy, from);
                let value = self.read(copy, from, ty);
                self.write(copy, to, value);
            }
        }
    }

    /// Adds a copy or a fill of the same kind as `model`, with these first two arguments and this length.
    fn call_like(&mut self, model: Inst, arguments: [(Value, Option<Align>); 2], length: u64) {
        let intrinsic: Intrinsic = self.func.intrinsic(model).expect("a copy or a fill");
        let length_type = self.func.ty(self.func.operand(model, 2));
        let pointers =
            arguments.iter().filter(|argument| argument.1.is_some()).map(|argument| self.func.ty(argument.0));
        let overloads: Vec<Type> = pointers.chain([length_type]).collect();
        let values =
            [arguments[0].0, arguments[1].0, self.func.module.const_signed(length_type, length.into()), Value::FALSE];
        let call = self.func.before(model).intrinsic(intrinsic, &overloads, Type::VOID, &values);
        self.func.set_argument_aligns(call, &arguments.map(|argument| argument.1));
        self.func.inherit_access_facts(call, model);
        self.objects.visit(self.func, call);
    }

    /// Removes the old `alloca` and its addresses. The parts that stay in memory take over its lifetime markers.
    fn remove_remains(&mut self) {
        let object = &mut self.objects.all[self.id];
        let (alloca, size) = (object.alloca, object.size);
        let (dispensable, addresses) = (std::mem::take(&mut object.dispensable), std::mem::take(&mut object.addresses));
        let module = self.func.module;
        let is_marker = |func: &Function, inst| func.intrinsic(inst).is_some_and(Intrinsic::is_lifetime_marker);
        let covers_all = |func: &Function, marker| match *func.operand_list(marker) {
            [length, pointer, _] => {
                pointer == alloca && module.int(length).is_some_and(|it| it.unsigned() >= size.into())
            }
            _ => func.operand(marker, 0) == alloca,
        };
        let keeps_markers = dispensable.iter().all(|&inst| !is_marker(self.func, inst) || covers_all(self.func, inst));
        for inst in dispensable {
            if !self.func.has_inst(inst) {
                continue;
            }
            if keeps_markers && is_marker(self.func, inst) {
                self.mark_memory_parts(inst, alloca);
            }
            if self.func.use_count(inst) > 0 {
                self.func.replace_uses(inst, module.undef(self.func.ty(inst)));
            }
            self.func.remove(inst);
        }
        addresses.into_iter().rev().chain([alloca]).for_each(|inst| self.func.remove(inst));
    }

    fn mark_memory_parts(&mut self, marker: Inst, old: Inst) {
        for (part, home) in self.parts.iter().zip(self.homes).filter(|(part, _)| part.fate == Fate::Memory) {
            let mut map = ValueMap::default();
            map.insert(old, home.expect("a live part"));
            let copy = self.func.duplicate(marker, marker, &mut map, Motion::Equivalent);
            if self.func.operand_count(copy) == 3 {
                let length = self
                    .func
                    .module
                    .const_signed(self.func.ty(self.func.operand(copy, 0)), (part.end - part.start).into());
                self.func.set_operand(copy, 0, length, Operand::Different);
            }
            self.objects.visit(self.func, copy);
        }
    }
}
