//! A table with an entry for each argument and each instruction of a function.

use super::{ARGUMENT, Value};
use crate::Function;

pub struct LocalMap<T> {
    /// For the arguments, the instructions, and last for all other values.
    entries: Vec<T>,
    argument_count: usize,
}

impl<T: Copy> LocalMap<T> {
    pub fn new(func: &Function, default: T) -> Self {
        let argument_count = func.signature().parameters.len();
        Self { entries: vec![default; argument_count + func.inst_capacity() + 1], argument_count }
    }

    /// It takes no branch on the kind of value, which the processor could not predict. Each reading is out of range for
    /// the other kinds.
    #[inline(always)]
    fn slot(&self, value: Value) -> usize {
        let (as_inst, as_argument) = (value.bits() as usize + self.argument_count, value.bits().wrapping_sub(ARGUMENT));
        as_inst.min(as_argument as usize)
    }

    /// A constant has the default, as has an instruction that is newer than the table.
    #[inline(always)]
    pub fn get(&self, value: Value) -> T {
        self.entries[self.slot(value).min(self.entries.len() - 1)]
    }

    /// `None` for a constant.
    #[inline]
    pub fn get_mut(&mut self, value: Value) -> Option<&mut T> {
        let slot = (!value.is_constant()).then(|| self.slot(value))?;
        if slot + 1 >= self.entries.len() {
            self.entries.resize(slot + 2, self.entries[self.entries.len() - 1]);
        }
        Some(&mut self.entries[slot])
    }
}
