//! The ten classes that floating-point values fall into.

bitflags::bitflags! {
    /// The bits are those of the mask of `llvm.is.fpclass`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FloatClasses: u32 {
        const SIGNALING_NAN = 1;
        const QUIET_NAN = 1 << 1;
        const NEGATIVE_INFINITY = 1 << 2;
        const NEGATIVE_NORMAL = 1 << 3;
        const NEGATIVE_SUBNORMAL = 1 << 4;
        const NEGATIVE_ZERO = 1 << 5;
        const POSITIVE_ZERO = 1 << 6;
        const POSITIVE_SUBNORMAL = 1 << 7;
        const POSITIVE_NORMAL = 1 << 8;
        const POSITIVE_INFINITY = 1 << 9;
    }
}
