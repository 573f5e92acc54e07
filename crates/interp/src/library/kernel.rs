//! What a program asks of Linux as it starts: it finds no file but the standard streams, and gets no signal.

use super::{Family, Request};
use crate::code::Access;
use crate::machine::Machine;
use crate::stop::{Run, unsupported};
use crate::value::Scalar;

const ZERO: Scalar = Scalar::new(0);
const FAILURE: Scalar = Scalar::new(u128::MAX);
const NO_SUCH_FILE: u32 = 2;
const NOT_IMPLEMENTED: u128 = 38;
/// The flags of `open` that ask to write or to create.
const WRITING_FLAGS: u64 = 0o103;
const PAGE_SIZE_NAME: u64 = 30;
/// The numbers of `futex` on x86-64 and on the newer targets, and its operation that wakes other threads.
const FUTEX_CALLS: [u64; 2] = [202, 98];
const FUTEX_WAKE: u64 = 1;
const FUTEX_OPERATION_MASK: u64 = 0x7f;
/// In words: `stack_t`, and the handler at the start of `struct sigaction`.
const STACK_WORDS: u64 = 3;
const HANDLER_WORDS: u64 = 1;

pub const ROUTINES: &[Family] = &[
    ("open open64", "ipi.", |machine, request| find_no_file(machine, request.size(1) & WRITING_FLAGS != 0, FAILURE)),
    ("fopen fopen64", "ppp", |machine, request| {
        let writes = machine.byte(&request.arguments[1])? != b'r';
        find_no_file(machine, writes, ZERO)
    }),
    ("access stat stat64 lstat lstat64", "ip.", |machine, _| find_no_file(machine, false, FAILURE)),
    ("poll", "ip.", |_, request| match request.arguments.last() {
        Some(timeout) if timeout.bits == 0 => Ok(ZERO),
        _ => unsupported("waiting for a file"),
    }),
    ("signal", "wi.", |_, _| Ok(ZERO)),
    ("sigaction", "iipp", |machine, request| report_default(machine, &request.arguments[2], HANDLER_WORDS)),
    ("sigaltstack", "ipp", |machine, request| report_default(machine, &request.arguments[1], STACK_WORDS)),
    ("sysconf", "li", |_, request| match request.size(0) {
        PAGE_SIZE_NAME => Ok(Scalar::new(4096)),
        _ => unsupported("this name in sysconf"),
    }),
    ("getpid gettid", "i", |_, _| Ok(Scalar::new(2))),
    ("pthread_self", "l", |_, _| Ok(Scalar::new(1))),
    ("pthread_getattr_np", "ilp", |_, _| Ok(Scalar::new(NOT_IMPLEMENTED))),
    ("getrandom", "zpzi", |machine, request| {
        machine.note_progress();
        let mut random = fastrand::Rng::with_seed(machine.steps_taken);
        let mut bytes = (0..request.size(1)).map(|offset| (request.arguments[0].plus(offset), random.u8(..)));
        bytes.try_for_each(|(place, byte)| machine.write_bytes(&place, &[byte])).map(|()| request.arguments[1])
    }),
    ("syscall", "ll.", system_call),
];

fn find_no_file(machine: &mut Machine, writes: bool, failure: Scalar) -> Run<Scalar> {
    if writes { unsupported("writing to a file") } else { machine.set_errno(NO_SUCH_FILE).map(|()| failure) }
}

/// Says that nothing had been set, if there is a place for the old setting.
fn report_default(machine: &mut Machine, place: &Scalar, words: u64) -> Run<Scalar> {
    let size = if place.bits == 0 { 0 } else { words * machine.pointer.bytes() as u64 };
    machine.fill(place, &ZERO, size, &Access::PLAIN).map(|()| ZERO)
}

fn system_call(_: &mut Machine, request: &Request) -> Run<Scalar> {
    let wakes = request.arguments.get(2).is_some_and(|it| it.address() & FUTEX_OPERATION_MASK == FUTEX_WAKE);
    match request.size(0) {
        number if FUTEX_CALLS.contains(&number) && wakes => Ok(ZERO),
        number => unsupported(format!("the system call {number}")),
    }
}
