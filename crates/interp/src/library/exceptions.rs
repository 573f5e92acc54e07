//! The exceptions of C++ and the panics of Rust, by the Itanium ABI, and `setjmp`.

use backedge_ir::Value;

use super::{Family, Request};
use crate::code::Access;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Run, Stop, undefined, unsupported};
use crate::value::Scalar;

const ZERO: Scalar = Scalar::new(0);
/// How many classes a search for a base class looks at.
const MAX_BASES: usize = 256;

/// The standard exceptions that are derived from others than `std::exception`, each after its base.
const DERIVED: [(&str, &str); 2] = [
    ("St11logic_error", "St12domain_error St16invalid_argument St12length_error St12out_of_range"),
    ("St13runtime_error", "St11range_error St14overflow_error St15underflow_error"),
];

pub struct Exception {
    object: Scalar,
    class: Scalar,
    destructor: Scalar,
    /// The part of the object that the handler asks for.
    caught_as: Scalar,
    handlers: u32,
    is_thrown: bool,
}

#[derive(Default)]
pub struct Exceptions {
    live: Vec<Exception>,
    /// The addresses of those that are being handled, and of the one that is on its way.
    caught: Vec<u64>,
    pub in_flight: u64,
}

pub const ROUTINES: &[Family] = &[
    ("__cxa_allocate_exception", "pz", |machine, request| machine.heap(request.size(0), 16, true)),
    ("__cxa_free_exception", "vp", |machine, request| machine.free(&request.arguments[0])),
    ("__cxa_throw", "vppp", |machine, request| {
        let [object, class, destructor] = [0, 1, 2].map(|position| request.arguments[position]);
        let exception = Exception { object, class, destructor, caught_as: object, handlers: 0, is_thrown: true };
        machine.library.exceptions.live.push(exception);
        machine.throw(object.address())
    }),
    // It has no class, so only a handler of all exceptions takes it.
    ("_Unwind_RaiseException", "ip", |machine, request| {
        let object = request.arguments[0];
        let exception =
            Exception { object, class: ZERO, destructor: ZERO, caught_as: object, handlers: 0, is_thrown: true };
        // Nothing says when such an exception is done with, but that it has been freed.
        let Machine { library, memory, .. } = machine;
        library.exceptions.live.retain(|it| memory.object(&it.object).is_some());
        library.exceptions.live.push(exception);
        machine.throw(object.address())
    }),
    ("__cxa_rethrow", "v", |machine, _| match machine.library.exceptions.caught.last() {
        Some(&address) => machine.throw(address),
        None => Err(Box::new(Stop::Abort)),
    }),
    ("__cxa_get_exception_ptr", "pp", |machine, request| Ok(machine.exception(request.size(0))?.caught_as)),
    ("__cxa_begin_catch", "pp", |machine, request| {
        machine.library.exceptions.caught.push(request.size(0));
        let exception = machine.exception(request.size(0))?;
        (exception.handlers, exception.is_thrown) = (exception.handlers + 1, false);
        Ok(exception.caught_as)
    }),
    ("__cxa_end_catch", "v", end_catch),
    ("_ZSt9terminatev __cxa_pure_virtual", "v", |_, _| Err(Box::new(Stop::Abort))),
    ("_setjmp setjmp", "ip", |machine, request| machine.set_jump(&request.arguments[0]).map(|()| ZERO)),
    ("_longjmp longjmp", "vpi", |_, request| {
        let value = Scalar::new(request.arguments[1].bits.max(1));
        Err(Box::new(Stop::Jumps(Box::new([request.arguments[0], value]))))
    }),
];

/// The members of the standard exceptions, by the ends of their names. An object holds only its message.
pub const STANDARD: &[Family] = &[
    ("C1EPKc C2EPKc", "vpp", |machine, request| {
        let text = machine.string(&request.arguments[1], u64::MAX)?;
        let message = machine.memory.allocate(Origin::Library, text.len() as u64 + 1, 1, false)?;
        machine.write_string(&message, &text)?;
        // The table of virtual functions is the library's, and its contents are not known.
        let table = machine.memory.allocate(Origin::External(request.callee), 0, 8, false)?;
        machine.store(&request.arguments[0], machine.pointer, &table, &Access::PLAIN)?;
        machine.store(&machine.word(&request.arguments[0], 1), machine.pointer, &message, &Access::PLAIN).map(|()| ZERO)
    }),
    ("D1Ev D2Ev", "vp", |_, _| Ok(ZERO)),
    ("4whatEv", "pp", |machine, request| machine.pointer_at(&request.arguments[0], 1)),
];

/// For a member of a standard exception, its name after that of the class.
pub fn standard_member(name: &str) -> Option<&str> {
    let name = name.strip_prefix("_ZN")?.trim_start_matches('K');
    DERIVED.iter().flat_map(|&(base, derived)| derived.split(' ').chain([base])).find_map(|it| name.strip_prefix(it))
}

/// Whether the class of the library with this name is derived from that.
fn is_standard_base(base: &[u8], class: &[u8]) -> bool {
    let is = |symbol: &[u8], name: &str| symbol.strip_prefix(b"_ZTI") == Some(name.as_bytes());
    let derives = |&(parent, derived): &(&str, &str)| {
        let is_derived = derived.split(' ').any(|name| is(class, name));
        (is_derived && is(base, parent)) || ((is_derived || is(class, parent)) && is(base, "St9exception"))
    };
    DERIVED.iter().any(derives)
}

fn end_catch(machine: &mut Machine, _: &Request) -> Run<Scalar> {
    let Some(address) = machine.library.exceptions.caught.pop() else {
        return undefined("no exception is being handled");
    };
    let exception = machine.exception(address)?;
    exception.handlers -= 1;
    if exception.handlers > 0 || exception.is_thrown {
        return Ok(ZERO);
    }
    let (object, destructor) = (exception.object, exception.destructor);
    machine.library.exceptions.live.retain(|it| it.object.address() != address);
    if destructor.bits != 0 {
        machine.call_from_library(&destructor, &mut [object])?;
    }
    machine.free(&object)
}

impl Machine<'_, '_> {
    fn exception(&mut self, address: u64) -> Run<&mut Exception> {
        match self.library.exceptions.live.iter_mut().rfind(|it| it.object.address() == address) {
            Some(exception) => Ok(exception),
            None => undefined("this is no exception that has been thrown"),
        }
    }

    fn throw(&mut self, address: u64) -> Run<Scalar> {
        self.exception(address)?.is_thrown = true;
        self.library.exceptions.in_flight = address;
        Err(Box::new(Stop::Unwound))
    }

    pub(super) fn word(&self, pointer: &Scalar, index: u64) -> Scalar {
        pointer.plus(index * self.pointer.bytes() as u64)
    }

    pub(super) fn pointer_at(&mut self, pointer: &Scalar, index: u64) -> Run<Scalar> {
        self.load(&self.word(pointer, index), self.pointer, &Access::PLAIN)
    }

    /// The number that `llvm.eh.typeid.for` gives a class.
    pub fn selector(class: &Scalar) -> Scalar {
        Scalar::new(u128::from(class.provenance.slot) + 1)
    }

    /// What a landing pad with these clauses gets of the exception on its way. `None` if it lets it pass.
    pub fn catch(&mut self, clauses: &[(Value, Scalar)], cleans_up: bool) -> Run<Option<[Scalar; 2]>> {
        let address = self.library.exceptions.in_flight;
        let &mut Exception { object, class, .. } = self.exception(address)?;
        for (clause, wanted) in clauses {
            if !self.program.module.is_pointer(self.func().ty(*clause)) {
                return unsupported("an exception specification");
            }
            let Some(offset) = (if wanted.bits == 0 { Some(0) } else { self.offset_of_base(class, wanted)? }) else {
                continue;
            };
            let is_pointer = self.external_name(&class).is_some_and(|name| name.starts_with(b"_ZTIP"));
            self.exception(address)?.caught_as =
                if is_pointer { self.pointer_at(&object, 0)? } else { object.plus(offset) };
            return Ok(Some([object, Self::selector(wanted)]));
        }
        Ok(cleans_up.then_some([object, ZERO]))
    }

    /// Where `base` lies in an object of `class`, if that is it or is publicly derived from it.
    fn offset_of_base(&mut self, class: Scalar, base: &Scalar) -> Run<Option<u64>> {
        let mut pending = Vec::from_iter((class.bits != 0).then_some((class, 0)));
        for _ in 0..MAX_BASES {
            let Some((class, offset)) = pending.pop() else { return Ok(None) };
            let names = self.external_name(base).zip(self.external_name(&class));
            if class.bits == base.bits || names.is_some_and(|(base, class)| is_standard_base(base, class)) {
                return Ok(Some(offset));
            }
            if self.external_name(&class).is_some() {
                continue;
            }
            let table = self.pointer_at(&class, 0)?;
            match self.external_name(&table).and_then(|name| name.strip_prefix(b"_ZTVN10__cxxabiv1")) {
                Some(b"17__class_type_infoE" | b"16__enum_type_infoE") => {}
                Some(b"20__si_class_type_infoE") => pending.push((self.pointer_at(&class, 2)?, offset)),
                Some(b"21__vmi_class_type_infoE") => {
                    let (counts, long) = (self.word(&class, 2), Leaf::int(self.pointer.width));
                    for index in 0..self.load(&counts.plus(4), Leaf::int(32), &Access::PLAIN)?.address() {
                        let entry = self.word(&counts.plus(8), 2 * index);
                        let place = self.load(&self.word(&entry, 1), long, &Access::PLAIN)?.address();
                        match (place & 1 != 0, place & 2 != 0) {
                            (true, _) => return unsupported("an exception with a virtual base"),
                            (_, true) => pending.push((self.pointer_at(&entry, 0)?, offset + (place >> 8))),
                            _ => {}
                        }
                    }
                }
                _ => return unsupported("an exception of this type"),
            }
        }
        unsupported("an exception with this many bases")
    }

    /// The buffer holds the serial number of the call, the step and the height of the stack.
    fn set_jump(&mut self, buffer: &Scalar) -> Run {
        let state = [self.frame().serial, self.step as u64, self.memory.stack_height() as u64];
        (0..).zip(state).try_for_each(|(index, it)| {
            self.store(&buffer.plus(8 * index), Leaf::int(64), &Scalar::new(it.into()), &Access::PLAIN)
        })
    }
}
