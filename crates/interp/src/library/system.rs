//! What a whole program gets from its system: clocks, mutexes for its one thread, and the start-up of C++ and Rust.
//!
//! A run in an [environment](crate::embedding::Environment) leaves all this to that.

use super::format::Arguments;
use super::{Family, Request};
use crate::Stream;
use crate::code::Access;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Run, Stop, undefined, unsupported};
use crate::value::Scalar;

const ZERO: Scalar = Scalar::new(0);
/// Every run starts at this second, and a step takes a nanosecond.
const EPOCH: u64 = 1_700_000_000;
const SECOND: u64 = 1_000_000_000;
const RECURSIVE: u128 = 1;
const BUSY: u128 = 16;

/// These have nothing to do, so they can also be called back.
pub const IDLE: &str = "_ZNSt8ios_base4InitC1Ev _ZNSt8ios_base4InitD1Ev _ZNSt9exceptionD2Ev __cxa_guard_abort";

#[derive(Default)]
pub struct Mutex {
    is_recursive: bool,
    locks: u64,
}

pub const ROUTINES: &[Family] = &[
    (IDLE, "vp", |_, _| Ok(ZERO)),
    ("_ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t", "pzp", |machine, request| machine.heap(request.size(0), 16, true)),
    ("getenv", "pp", |_, _| Ok(ZERO)),
    ("strcoll", "ipp", |machine, request| super::strings::compare(machine, request, u64::MAX)),
    ("localeconv", "p", |machine, _| machine.conventions()),
    ("clock", "l", |machine, _| Ok(Scalar::new((machine.nanoseconds() / 1000).into()))),
    ("time", "zp", |machine, request| {
        let now = Scalar::new((EPOCH + machine.nanoseconds() / SECOND).into());
        if request.arguments[0].bits != 0 {
            machine.store(&request.arguments[0], Leaf::int(machine.pointer.width), &now, &Access::PLAIN)?;
        }
        Ok(now)
    }),
    ("gettimeofday", "ipp", |machine, request| machine.store_time(&request.arguments[0], 1000)),
    ("clock_gettime", "iip", |machine, request| machine.store_time(&request.arguments[1], 1)),
    ("_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv", "l", |machine, _| {
        Ok(Scalar::new((EPOCH * SECOND + machine.nanoseconds()).into()))
    }),
    ("pthread_mutexattr_init pthread_mutexattr_settype", "ip.", |machine, request| {
        let kind = request.arguments.get(1).unwrap_or(&ZERO);
        machine.store(&request.arguments[0], Leaf::int(32), kind, &Access::PLAIN).map(|()| ZERO)
    }),
    ("pthread_mutexattr_destroy", "ip", |_, _| Ok(ZERO)),
    ("pthread_mutex_init", "ipp", |machine, request| {
        let attributes = Some(&request.arguments[1]).filter(|it| it.bits != 0);
        let kind = attributes.map(|it| machine.load(it, Leaf::int(32), &Access::PLAIN)).transpose()?;
        let mutex = Mutex { is_recursive: kind.is_some_and(|it| it.bits == RECURSIVE), locks: 0 };
        machine.library.mutexes.insert(request.size(0), mutex);
        machine.fill(&request.arguments[0], &ZERO, MUTEX_BYTES, &Access::PLAIN).map(|()| ZERO)
    }),
    ("pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy", "ip", use_mutex),
    ("pthread_once", "ipp", |machine, request| {
        if machine.byte(&request.arguments[0])? == 0 {
            machine.store(&request.arguments[0], Leaf::int(8), &Scalar::new(2), &Access::PLAIN)?;
            machine.call_from_library(&request.arguments[1], &mut [])?;
        }
        Ok(ZERO)
    }),
    // The members of `std::ostream` that libstdc++ does not inline, on `cout` and `cerr` with their first settings.
    ("_ZNSolsEi _ZNSolsEl _ZNSo9_M_insertIlEERSoT_", "ppl", |machine, request| {
        insert(machine, request, request.arguments[1].int(request.leaves[1].width).signed().to_string().as_bytes())
    }),
    ("_ZNSolsEj _ZNSolsEm _ZNSo9_M_insertImEERSoT_", "ppl", |machine, request| {
        insert(machine, request, request.arguments[1].bits.to_string().as_bytes())
    }),
    ("_ZNSolsEd _ZNSo9_M_insertIdEERSoT_", "pp.", |machine, request| {
        let text = machine.format(b"%g", Arguments::Given(&request.leaves[1..], &request.arguments[1..]))?;
        insert(machine, request, &text)
    }),
    ("_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l", "pppz", |machine, request| {
        let text = machine.bytes_before(&request.arguments[1], request.size(2), None)?;
        insert(machine, request, &text)
    }),
    ("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "ppp", |machine, request| {
        let text = machine.string(&request.arguments[1], u64::MAX)?;
        insert(machine, request, &text)
    }),
    ("_ZNSo3putEc _ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c", "pp.", |machine, request| {
        insert(machine, request, &[request.arguments.get(1).map_or(0, |it| it.bits as u8)])
    }),
    ("_ZNSo5flushEv", "pp", |machine, request| insert(machine, request, &[])),
];

/// Of glibc's `pthread_mutex_t`, the part that every target has.
const MUTEX_BYTES: u64 = 24;
/// Where a static initializer puts the kind.
const KIND_OFFSET: u64 = 16;

/// By the ends of their paths, as the rest of a name changes with the compiler.
pub const RUST: &[Family] = &[
    ("19lang_start_internal", "lppzp.", |machine, request| {
        // After the destructor, the size, the alignment, `call_once` and `call_mut`.
        let entry = request.arguments[1].plus(5 * machine.pointer.bytes() as u64);
        let main = machine.load(&entry, machine.pointer, &Access::PLAIN)?;
        machine.call_back(&main, &mut [request.arguments[0]])
    }),
    ("__rust_no_alloc_shim_is_unstable_v2", "v", |_, _| Ok(ZERO)),
    ("__rust_alloc_zeroed", "pzz", |machine, request| machine.heap(request.size(0), request.size(1), false)),
    ("__rust_alloc", "pzz", |machine, request| machine.heap(request.size(0), request.size(1), true)),
    ("__rust_dealloc", "vpzz", |machine, request| machine.free(&request.arguments[0])),
    ("__rust_realloc", "ppzzz", |machine, request| {
        let new = machine.heap(request.size(3), request.size(2), true)?;
        machine.copy(&new, &request.arguments[0], request.size(1).min(request.size(3)), false, &Access::PLAIN)?;
        machine.free(&request.arguments[0]).map(|_| new)
    }),
];

fn use_mutex(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    machine.note_progress();
    let kind = machine.byte(&request.arguments[0].plus(KIND_OFFSET))?;
    let first = || Mutex { is_recursive: u128::from(kind) == RECURSIVE, locks: 0 };
    let mutex = machine.library.mutexes.entry(request.size(0)).or_insert_with(first);
    match (request.name.trim_start_matches("pthread_mutex_"), mutex.locks) {
        ("unlock", 0) => return undefined("a mutex is unlocked that is not locked"),
        ("unlock", _) => mutex.locks -= 1,
        ("destroy", 0) => _ = machine.library.mutexes.remove(&request.size(0)),
        ("destroy", _) => return undefined("a mutex is destroyed while it is locked"),
        (_, locks) if locks == 0 || mutex.is_recursive => mutex.locks += 1,
        ("trylock", _) => return Ok(Scalar::new(BUSY)),
        _ => return Err(Box::new(Stop::Spins)),
    }
    Ok(ZERO)
}

fn insert(machine: &mut Machine, request: &Request, text: &[u8]) -> Run<Scalar> {
    let stream = match machine.external_name(&request.arguments[0]) {
        Some(b"_ZSt4cout") => Stream::Output,
        Some(b"_ZSt4cerr") => Stream::Error,
        _ => return unsupported("a C++ stream other than `cout` and `cerr`"),
    };
    machine.emit(stream, text).map(|()| request.arguments[0])
}

impl<'m> Machine<'_, 'm> {
    fn nanoseconds(&mut self) -> u64 {
        self.note_progress();
        self.steps_taken
    }

    /// The start of the C locale's `struct lconv`: the decimal point, the separator of thousands and the grouping.
    fn conventions(&mut self) -> Run<Scalar> {
        if let Some(&known) = self.library.tables.get("localeconv") {
            return Ok(known);
        }
        let point = self.memory.allocate(Origin::Library, 2, 1, false)?;
        self.write_string(&point, b".")?;
        let table = self.memory.allocate(Origin::Library, 3 * self.pointer.bytes() as u64, 8, false)?;
        for (index, text) in (0..).zip([point, point.plus(1), point.plus(1)]) {
            self.store(&self.word(&table, index), self.pointer, &text, &Access::PLAIN)?;
        }
        self.library.tables.insert("localeconv", table);
        Ok(table)
    }

    /// The seconds, and then the rest in units of so many nanoseconds.
    fn store_time(&mut self, place: &Scalar, unit: u64) -> Run<Scalar> {
        let (now, leaf) = (self.nanoseconds(), Leaf::int(self.pointer.width));
        for (part, offset) in [(EPOCH + now / SECOND, 0), (now % SECOND / unit, leaf.bytes() as u64)] {
            self.store(&place.plus(offset), leaf, &Scalar::new(part.into()), &Access::PLAIN)?;
        }
        Ok(ZERO)
    }

    /// The name of the variable that this points into, if the module only declares it.
    pub(super) fn external_name(&self, pointer: &Scalar) -> Option<&'m [u8]> {
        match self.memory.get(pointer.provenance)?.origin {
            Origin::External(id) => Some(self.program.module.global_name_bytes(id)),
            _ => None,
        }
    }
}
