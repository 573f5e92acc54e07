//! The part of the C library that is modelled. It is glibc's, on a target whose `int` has 32 bits.

mod characters;
mod cxx;
mod exceptions;
mod format;
mod heap;
mod input;
mod kernel;
mod numbers;
mod random;
mod searching;
mod streams;
mod strings;
mod system;

use backedge_ir::{FloatKind, GlobalId, MemoryEffects, ReadWrite};
use rustc_hash::FxHashMap;

use crate::code::{Access, Call};
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, Stop, unsupported};
use crate::value::{Scalar, mask};

/// The effects of allocating and of writing to a stream.
const OWN_STATE: MemoryEffects = MemoryEffects { inaccessible: ReadWrite::all(), ..MemoryEffects::NONE };

#[derive(Default)]
pub struct Library {
    /// Each function for `exit` to call, with its argument if it takes one.
    pub exit_handlers: Vec<(Scalar, Option<Scalar>)>,
    /// After `_exit`.
    pub skips_handlers: bool,
    /// How many of the program's functions the library is calling.
    pub callbacks: u32,
    errno: Option<Scalar>,
    generator: Option<random::Generator>,
    /// The variables that lead to the tables of the locale, by the routines that return them.
    tables: FxHashMap<&'static str, Scalar>,
    /// Where `strtok` goes on.
    next_token: Option<Scalar>,
    pending: input::Pending,
    /// By their addresses.
    mutexes: FxHashMap<u64, system::Mutex>,
    pub exceptions: exceptions::Exceptions,
}

/// A call of a routine. Its arguments are neither poison nor undef.
pub struct Request<'a> {
    /// Without the suffix that tells a float from a double.
    name: &'static str,
    callee: GlobalId,
    arguments: &'a [Scalar],
    leaves: &'a [Leaf],
    result: Option<Leaf>,
}

impl Request<'_> {
    fn size(&self, position: usize) -> u64 {
        self.arguments[position].address()
    }
}

type Work = fn(&mut Machine, &Request) -> Run<Scalar>;

/// A group of routines: their names, their signature and their work.
///
/// A signature has a letter for the result and one for each parameter: `v` void, `i` int, `z` an integer as wide as a
/// pointer, `l` an int or a long, `b` a bool, `p` a pointer, `w` a `z` or a `p`, `f` float or double. A final `.` stands
/// for any more. A result `2` is a pair of integers, which the work returns in the two halves of its bits.
type Family = (&'static str, &'static str, Work);

#[derive(Clone, Copy)]
pub struct Routine {
    name: &'static str,
    signature: &'static str,
    work: Work,
}

const PROCESS: &[Family] = &[
    ("exit _exit _Exit", "vi", |machine, request| {
        machine.library.skips_handlers = request.name != "exit";
        Err(Box::new(Stop::Exit(request.arguments[0].bits as i32)))
    }),
    ("abort", "v", |_, _| Err(Box::new(Stop::Abort))),
    ("__assert_fail", "vppip", |machine, request| {
        let [condition, file] = [0, 1].map(|position| machine.string(&request.arguments[position], u64::MAX));
        let line = format!(":{}: Assertion `", request.arguments[2].bits);
        machine.emit(crate::Stream::Error, &[&file?[..], line.as_bytes(), &condition?, b"' failed.\n"].concat())?;
        Err(Box::new(Stop::Abort))
    }),
    ("atexit", "ip", |machine, request| machine.add_exit_handler(request.arguments[0], None)),
    ("__cxa_atexit", "ippp", |machine, request| {
        machine.add_exit_handler(request.arguments[0], Some(request.arguments[1]))
    }),
    ("__cxa_guard_acquire", "ip", |machine, request| {
        Ok(Scalar::new((machine.byte(&request.arguments[0])? == 0).into()))
    }),
    ("__cxa_guard_release", "vp", |machine, request| {
        machine.store(&request.arguments[0], Leaf::int(8), &Scalar::new(1), &Access::PLAIN).map(|()| Scalar::new(0))
    }),
    ("__errno_location", "p", |machine, _| {
        machine.doubt("it reads errno, which optimized calls need not set")?;
        machine.errno()
    }),
];

impl Routine {
    pub fn named(name: &[u8]) -> Option<Self> {
        let families = [
            PROCESS,
            characters::ROUTINES,
            heap::ROUTINES,
            numbers::ROUTINES,
            random::ROUTINES,
            searching::ROUTINES,
            streams::ROUTINES,
            strings::ROUTINES,
        ];
        Self::among(&families, |known, signature| {
            name == known.as_bytes() || (signature.contains('f') && name.strip_suffix(b"f") == Some(known.as_bytes()))
        })
    }

    /// One that only a run without an environment has.
    pub fn of_system(name: &[u8]) -> Option<Self> {
        let name = str::from_utf8(name).ok()?;
        let member = exceptions::standard_member(name);
        let is_rust = |end: &str| name.ends_with(end) || name.contains(&format!("{end}17h"));
        Self::among(&[exceptions::ROUTINES, input::ROUTINES, kernel::ROUTINES, system::ROUTINES], |known, _| {
            known == name
        })
        .or_else(|| Self::among(&[exceptions::STANDARD], |known, _| Some(known) == member))
        .or_else(|| cxx::routine(name))
        .or_else(|| Self::among(&[system::RUST], |known, _| is_rust(known)))
    }

    /// Whether it is a destructor or the like, with nothing to do.
    pub fn is_idle(self) -> bool {
        system::IDLE.split(' ').chain(["D1Ev", "D2Ev"]).any(|name| name == self.name)
    }

    /// `is_it` is given a name and a signature.
    fn among(families: &[&[Family]], is_it: impl Fn(&str, &str) -> bool) -> Option<Self> {
        families.iter().copied().flatten().find_map(|&(names, signature, work)| {
            Some(Self { name: names.split(' ').find(|name| is_it(name, signature))?, signature, work })
        })
    }
}

impl Machine<'_, '_> {
    /// False if the routine has another type here, so that it is some other function.
    pub fn call_library(
        &mut self,
        routine: Routine,
        id: GlobalId,
        call: &Call,
        arguments: &[Scalar],
        out: &mut Vec<Scalar>,
    ) -> Run<bool> {
        let detail = self.detail();
        let given = &detail.operands[..call.contract.parameters.len()];
        let leaves: Vec<Leaf> = given.iter().flat_map(|operand| operand.leaves()).copied().collect();
        let (result, name) = (detail.result.leaves().first().copied(), self.program.module.global_name_bytes(id));
        let float = Kind::Float(if name.len() > routine.name.len() { FloatKind::Float } else { FloatKind::Double });
        let fits = |letter, leaf: Option<Leaf>| match (letter, leaf) {
            (b'i', Some(leaf)) => leaf == Leaf::int(32),
            (b'z', Some(leaf)) => leaf == Leaf::int(self.pointer.width),
            (b'l', Some(leaf)) => leaf == Leaf::int(32) || leaf == Leaf::int(64),
            (b'p', Some(leaf)) => leaf == self.pointer,
            (b'w', Some(leaf)) => leaf.width == self.pointer.width,
            (b'b', Some(leaf)) => leaf == Leaf::int(1),
            (b'2', Some(_)) => detail.result.count == 2,
            (b'f', Some(leaf)) => leaf.kind == float,
            _ => letter == b'v' && leaf.is_none(),
        };
        let fixed = routine.signature.trim_end_matches('.').as_bytes();
        let has_rest = fixed.len() < routine.signature.len();
        if leaves.len() != given.len()
            || (leaves.len() >= fixed.len() && !has_rest)
            || !(fits(fixed[0], result) || result.is_none())
            || !(1..fixed.len()).all(|position| fits(fixed[position], leaves.get(position - 1).copied()))
        {
            return match self.environment {
                Some(_) => Ok(false),
                None => unsupported(format!("a call to {} with this type", self.program.name_of(id))),
            };
        }
        // A function of numbers passes a choice on, and what follows a format is looked at only when it is printed.
        for (argument, _) in arguments.iter().zip(&fixed[1..]).filter(|(argument, _)| !argument.is_plain()) {
            self.require_defined(argument, None, &format!("an argument of {}", self.program.name_of(id)))?;
            if !routine.signature.contains('f') {
                self.decisive(argument, "an argument")?;
            }
        }
        if call.access.rare.is_some() || call.access.tag != 0 && !routine.signature.contains('f') {
            self.doubt("a call of the C library has alias metadata")?;
        }
        let value =
            (routine.work)(self, &Request { name: routine.name, callee: id, arguments, leaves: &leaves, result })?;
        let halves = detail.result.leaves().iter().zip([value.bits, value.bits >> 64]);
        let count = if fixed[0] == b'2' { 2 } else { 1 };
        out.extend(halves.take(count).map(|(leaf, bits)| Scalar { bits: bits & mask(leaf.width), ..value }));
        Ok(true)
    }

    fn add_exit_handler(&mut self, function: Scalar, argument: Option<Scalar>) -> Run<Scalar> {
        self.note_progress();
        self.check_outside_effects(OWN_STATE, false)?;
        self.memory.charge(2 * size_of::<Scalar>() as u64)?;
        self.library.exit_handlers.push((function, argument));
        Ok(Scalar::new(0))
    }

    fn errno(&mut self) -> Run<Scalar> {
        match self.library.errno {
            Some(errno) => Ok(errno),
            None => Ok(*self.library.errno.insert(self.memory.allocate(Origin::Library, 4, 4, false)?)),
        }
    }

    fn set_errno(&mut self, code: u32) -> Run {
        let errno = self.errno()?;
        self.store(&errno, Leaf::int(32), &Scalar::new(code.into()), &Access::PLAIN)
    }
}
