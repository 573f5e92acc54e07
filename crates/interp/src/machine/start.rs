//! What happens around `main`: constructors, arguments, exit handlers and destructors.

use backedge_ir::{GlobalKind, Type};

use super::Machine;
use crate::memory::Origin;
use crate::program::Body;
use crate::stop::{Run, Stop, undefined, unsupported};
use crate::value::Scalar;

/// Each takes some of the host's stack.
const MAX_CALLBACKS: u32 = 8;

impl Machine<'_, '_> {
    /// Calls a defined function from outside, and leaves its result in `self.result`.
    pub fn call_from_outside(&mut self, position: usize, arguments: &mut [Scalar]) -> Run {
        let (code, id) = (self.program.code(position), self.program.functions[position].id);
        let callee = self.program.callee(id).expect("a definition is a function");
        if code.parameters.iter().map(|it| it.count as usize).sum::<usize>() != arguments.len() {
            return unsupported(format!("the parameters of {}", self.program.name_of(id)));
        }
        for (parameter, said) in code.parameters.iter().zip(&callee.contract.parameters) {
            self.apply_facts(&[&said.value], parameter.leaves(), &mut arguments[parameter.range(0)], "an argument")?;
        }
        self.enter(position, callee, None, arguments)?;
        self.run()
    }

    fn call_handler(&mut self, function: &Scalar, arguments: &mut [Scalar]) -> Run {
        let Some(Origin::Function(id)) = self.memory.object(function).map(|object| object.origin) else {
            return undefined("a constructor, an exit handler or a callback is no function");
        };
        match self.program.callee(id).map(|callee| (callee.body, callee.system)) {
            Some((Body::Defined(position), _)) => self.call_from_outside(position, arguments),
            Some((_, Some(routine))) if routine.is_idle() => Ok(()),
            _ => unsupported(format!("a call to {}, which is not defined", self.program.name_of(id))),
        }
    }

    /// Calls a function for the C library.
    pub fn call_from_library(&mut self, function: &Scalar, arguments: &mut [Scalar]) -> Run {
        if self.library.callbacks == MAX_CALLBACKS {
            return unsupported(format!("more than {MAX_CALLBACKS} callbacks inside each other"));
        }
        self.library.callbacks += 1;
        let called = self.call_handler(function, arguments);
        self.library.callbacks -= 1;
        called
    }

    /// The same, for one whose result is an `int`.
    pub fn call_back(&mut self, function: &Scalar, arguments: &mut [Scalar]) -> Run<Scalar> {
        match self.call_from_library(function, arguments).map(|()| &self.result[..])? {
            &[result] => Ok(result),
            _ => unsupported("a callback of this type"),
        }
    }

    /// The functions of `llvm.global_ctors` or `llvm.global_dtors`, by rising priority.
    fn listed_functions(&mut self, list: &[u8]) -> Run<Vec<Scalar>> {
        let kind = self.program.global_named(list).map(|id| &self.program.module.global(id).kind);
        let Some(&GlobalKind::Variable { initializer: Some(entries), .. }) = kind else { return Ok(Vec::new()) };
        let mut scalars = Vec::new();
        self.constant(entries, 0, &mut scalars)?;
        self.initialize_globals()?;
        let mut entries: Vec<_> = scalars.chunks_exact(3).filter(|entry| entry[1].bits != 0).collect();
        entries.sort_by_key(|entry| entry[0].bits);
        Ok(entries.into_iter().map(|entry| entry[1]).collect())
    }

    pub fn run_constructors(&mut self) -> Run {
        self.listed_functions(b"llvm.global_ctors")?
            .iter()
            .try_for_each(|function| self.call_handler(function, &mut []))
    }

    /// Runs the whole program, and returns its exit status.
    pub fn run_main(&mut self, main: usize, words: &[Vec<u8>]) -> Run<i32> {
        let status = match self.start(main, words) {
            Ok(status) => status,
            Err(stop) => match *stop {
                Stop::Exit(status) if !self.library.skips_handlers => status,
                _ => return Err(stop),
            },
        };
        self.abandon_frames();
        while let Some((function, argument)) = self.library.exit_handlers.pop() {
            self.call_handler(&function, &mut Vec::from_iter(argument))?;
        }
        self.listed_functions(b"llvm.global_dtors")?.iter().rev().try_for_each(|it| self.call_handler(it, &mut []))?;
        Ok(status)
    }

    /// Forgets the calls that `exit` was called from. Their objects stay alive.
    fn abandon_frames(&mut self) {
        self.frames.clear();
        self.end_promises();
    }

    fn start(&mut self, main: usize, words: &[Vec<u8>]) -> Run<i32> {
        self.run_constructors()?;
        let mut arguments = match self.program.functions[main].signature().parameters[..] {
            [] => vec![],
            [Type::I32, Type::PTR] => vec![Scalar::new(words.len() as u128), self.string_list(words)?],
            [Type::I32, Type::PTR, Type::PTR] => {
                vec![Scalar::new(words.len() as u128), self.string_list(words)?, self.string_list(&[])?]
            }
            _ => return unsupported("a @main with these parameters"),
        };
        self.call_from_outside(main, &mut arguments)?;
        self.result.first().map_or(Ok(0), |status| Ok(self.decisive(status, "the result of @main")? as i32))
    }

    fn string_list(&mut self, words: &[Vec<u8>]) -> Run<Scalar> {
        let (leaf, big_endian) = (self.pointer, self.big_endian);
        let list = self.memory.allocate(Origin::Library, ((words.len() + 1) * leaf.bytes()) as u64, 8, false)?;
        for (index, word) in words.iter().enumerate() {
            let string = self.memory.allocate(Origin::Library, word.len() as u64 + 1, 1, false)?;
            self.memory.slots[string.provenance.slot as usize].contents.write_bytes(0, word);
            self.memory.slots[list.provenance.slot as usize].contents.write(
                index * leaf.bytes(),
                leaf,
                &string,
                big_endian,
            );
        }
        Ok(list)
    }
}
