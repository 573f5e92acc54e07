//! What each operation computes on concrete scalars. Nothing here knows of instructions, so the constant folder and an
//! interpreter can share it. Operands are never undef or poison: what those give is for the caller to say.

pub mod float;
pub mod int;
pub mod wide;

/// Why an operation has no ordinary result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Poison,
    /// Running it is undefined behaviour.
    Undefined,
}

fn poison_if<T>(broken: bool, result: T) -> Result<T, Fault> {
    if broken { Err(Fault::Poison) } else { Ok(result) }
}
