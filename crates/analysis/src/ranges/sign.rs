//! The two readings of an integer.

use backedge_ir::{CastOp, Flags, Int, IntPredicate};

use super::Interval;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub const BOTH: [Self; 2] = [Self::Signed, Self::Unsigned];

    pub fn of(predicate: IntPredicate) -> Self {
        if predicate.is_signed() { Self::Signed } else { Self::Unsigned }
    }

    pub fn read(self, int: Int) -> i128 {
        if self == Self::Signed { int.signed() } else { int.unsigned() as i128 }
    }

    pub fn limits(self, width: u32) -> Interval {
        let unused = 64 - width;
        match self {
            Self::Signed => Interval { min: (i64::MIN >> unused).into(), max: (i64::MAX >> unused).into() },
            Self::Unsigned => Interval { min: 0, max: (u64::MAX >> unused).into() },
        }
    }

    pub fn less(self) -> IntPredicate {
        if self == Self::Signed { IntPredicate::Slt } else { IntPredicate::Ult }
    }

    pub fn at_most(self) -> IntPredicate {
        if self == Self::Signed { IntPredicate::Sle } else { IntPredicate::Ule }
    }

    pub fn extension(self) -> CastOp {
        if self == Self::Signed { CastOp::SExt } else { CastOp::ZExt }
    }

    /// The flag by which an instruction promises not to wrap in this reading.
    pub fn flag(self) -> Flags {
        if self == Self::Signed { Flags::NSW } else { Flags::NUW }
    }
}
