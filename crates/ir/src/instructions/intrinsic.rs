//! The intrinsics whose meaning the optimizer knows.
//!
//! LLVM gives an intrinsic its attributes whatever the declaration says, so hand-written IR often leaves them out.
//! This table supplies them. An intrinsic that is not here is an ordinary call with the attributes it was given.

use crate::{BinaryOp, FunctionType, IntPredicate, MemoryEffects, Module, ReadWrite, Type, TypeData};

/// How an intrinsic behaves, apart from its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    /// No effect, and defined for all operands.
    Speculatable,
    /// No effect, but tied to its place.
    Pure,
    ReadsArguments,
    WritesArguments,
    UpdatesArguments,
    /// Touches nothing that the program can see, but must not be deleted or moved as if it were pure.
    Marker,
}

macro_rules! intrinsics {
    ($($behaviour:ident { $($variant:ident $name:literal $signature:literal,)* })*) => {
        keywords! {
            pub enum Intrinsic { $($($variant = $name,)*)* }
        }

        impl Intrinsic {
            pub fn behaviour(self) -> Behaviour {
                match self { $($(Self::$variant)|* => Behaviour::$behaviour,)* }
            }

            fn signature(self) -> &'static str {
                match self { $($(Self::$variant => $signature,)*)* }
            }
        }
    };
}

// A signature has a letter for the result and one for each parameter: `v` void, `b` i1, `i` an integer, `p` a pointer,
// `m` metadata, `*` anything; `I` and `F` one and the same integer or float type, scalar or vector; `O` the pair of `I`
// and its overflow bit. Alternatives are parted by `|`.
intrinsics! {
    Speculatable {
        Abs b"abs" "IIb", SMax b"smax" "III", SMin b"smin" "III", UMax b"umax" "III", UMin b"umin" "III",
        SCmp b"scmp" "*II", UCmp b"ucmp" "*II",
        BitReverse b"bitreverse" "II", ByteSwap b"bswap" "II", Ctpop b"ctpop" "II", Ctlz b"ctlz" "IIb", Cttz b"cttz" "IIb",
        Fshl b"fshl" "IIII", Fshr b"fshr" "IIII",
        SAddWithOverflow b"sadd.with.overflow" "OII", UAddWithOverflow b"uadd.with.overflow" "OII",
        SSubWithOverflow b"ssub.with.overflow" "OII", USubWithOverflow b"usub.with.overflow" "OII",
        SMulWithOverflow b"smul.with.overflow" "OII", UMulWithOverflow b"umul.with.overflow" "OII",
        SAddSat b"sadd.sat" "III", UAddSat b"uadd.sat" "III", SSubSat b"ssub.sat" "III", USubSat b"usub.sat" "III",
        SShlSat b"sshl.sat" "III", UShlSat b"ushl.sat" "III",
        FAbs b"fabs" "FF", CopySign b"copysign" "FFF", Sqrt b"sqrt" "FF", Fma b"fma" "FFFF", FMulAdd b"fmuladd" "FFFF",
        MinNum b"minnum" "FFF", MaxNum b"maxnum" "FFF", Minimum b"minimum" "FFF", Maximum b"maximum" "FFF",
        Floor b"floor" "FF", Ceil b"ceil" "FF", Trunc b"trunc" "FF", Rint b"rint" "FF", NearbyInt b"nearbyint" "FF",
        Round b"round" "FF", RoundEven b"roundeven" "FF", Canonicalize b"canonicalize" "FF",
        Sin b"sin" "FF", Cos b"cos" "FF", Exp b"exp" "FF", Exp2 b"exp2" "FF", Pow b"pow" "FFF", Powi b"powi" "FFi",
        Log b"log" "FF", Log2 b"log2" "FF", Log10 b"log10" "FF",
        FpToSiSat b"fptosi.sat" "IF", FpToUiSat b"fptoui.sat" "IF", IsFpClass b"is.fpclass" "IFi",
        ReduceAdd b"vector.reduce.add" "iI", ReduceMul b"vector.reduce.mul" "iI", ReduceAnd b"vector.reduce.and" "iI",
        ReduceOr b"vector.reduce.or" "iI", ReduceXor b"vector.reduce.xor" "iI",
        ReduceSMax b"vector.reduce.smax" "iI", ReduceSMin b"vector.reduce.smin" "iI",
        ReduceUMax b"vector.reduce.umax" "iI", ReduceUMin b"vector.reduce.umin" "iI",
        PtrMask b"ptrmask" "**I", VScale b"vscale" "i", ObjectSize b"objectsize" "ipbbb",
        StripInvariantGroup b"strip.invariant.group" "pp",
    }
    Pure {
        Expect b"expect" "III", ExpectWithProbability b"expect.with.probability" "III*", IsConstant b"is.constant" "b*",
        DoNothing b"donothing" "v", ThreadLocalAddress b"threadlocal.address" "pp",
    }
    ReadsArguments {
        MaskedLoad b"masked.load" "*pi**|*p**",
    }
    WritesArguments {
        MemSet b"memset" "vpiib", MemSetInline b"memset.inline" "vpiib", MaskedStore b"masked.store" "v*pi*|v*p*",
    }
    UpdatesArguments {
        MemCpy b"memcpy" "vppib", MemCpyInline b"memcpy.inline" "vppib", MemMove b"memmove" "vppib",
        LifetimeStart b"lifetime.start" "vip|vp", LifetimeEnd b"lifetime.end" "vip|vp",
        InvariantStart b"invariant.start" "pip", InvariantEnd b"invariant.end" "vpip",
    }
    Marker {
        Assume b"assume" "vb", SideEffect b"sideeffect" "v", PseudoProbe b"pseudoprobe" "viiii",
        NoAliasScopeDecl b"experimental.noalias.scope.decl" "vm",
        ReadRegister b"read_register" "im", LaunderInvariantGroup b"launder.invariant.group" "pp",
    }
}

impl Intrinsic {
    /// Recognises a name such as `llvm.memcpy.p0.p0.i64`.
    pub fn from_function_name(name: &[u8]) -> Option<Self> {
        let name = name.strip_prefix(b"llvm.")?;
        let names_type = |rest: &[u8]| {
            let letters = rest.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
            let is_type_letter = matches!(&rest[..letters], b"i" | b"f" | b"p" | b"v" | b"nxv" | b"bf" | b"ppcf");
            is_type_letter && rest.get(letters).is_some_and(u8::is_ascii_digit)
        };
        let end = (0..name.len()).find(|&at| name[at] == b'.' && names_type(&name[at + 1..]));
        Self::from_name(&name[..end.unwrap_or(name.len())])
    }

    /// Whether this is a type that the intrinsic can have. Older LLVMs had other forms, which we treat as unknown calls.
    pub fn accepts(self, module: &Module, ty: &FunctionType) -> bool {
        let fits = |signature: &str| {
            let (mut int, mut float) = (None, None);
            let types = ty.parameters.iter().rev().chain([&ty.result]);
            let mut fits_letter = |letter, &ty: &Type| match (letter, module.type_data(module.scalar_type(ty))) {
                (b'v', _) => ty == Type::VOID,
                (b'b', _) => ty == Type::I1,
                (b'm', _) => ty == Type::METADATA,
                (b'i', TypeData::Int(_)) | (b'p', TypeData::Pointer(_)) => !module.is_vector(ty),
                (b'I', TypeData::Int(_)) => *int.get_or_insert(ty) == ty,
                (b'F', TypeData::Float(_)) => *float.get_or_insert(ty) == ty,
                (b'O', _) => int.is_some_and(|int| ty == module.struct_type(&[int, module.shaped_like(int, Type::I1)])),
                _ => letter == b'*',
            };
            signature.len() == ty.parameters.len() + 1
                && signature.bytes().rev().zip(types).all(|(letter, ty)| fits_letter(letter, ty))
        };
        !ty.variadic && self.signature().split('|').any(fits)
    }

    pub fn memory_effects(self) -> MemoryEffects {
        let none = MemoryEffects::NONE;
        match self.behaviour() {
            Behaviour::Speculatable | Behaviour::Pure => none,
            Behaviour::ReadsArguments => MemoryEffects { arguments: ReadWrite::READ, ..none },
            Behaviour::WritesArguments => MemoryEffects { arguments: ReadWrite::WRITE, ..none },
            Behaviour::UpdatesArguments => MemoryEffects { arguments: ReadWrite::all(), ..none },
            Behaviour::Marker => MemoryEffects { inaccessible: ReadWrite::all(), ..none },
        }
    }

    /// For an integer minimum or maximum, the comparison under which it gives its first operand.
    pub fn preference(self) -> Option<IntPredicate> {
        match self {
            Self::SMax => Some(IntPredicate::Sge),
            Self::SMin => Some(IntPredicate::Sle),
            Self::UMax => Some(IntPredicate::Uge),
            Self::UMin => Some(IntPredicate::Ule),
            _ => None,
        }
    }

    /// For a `*.with.overflow`, its operation and whether that is signed.
    pub fn checked_operation(self) -> Option<(BinaryOp, bool)> {
        match self {
            Self::SAddWithOverflow | Self::UAddWithOverflow => Some((BinaryOp::Add, self == Self::SAddWithOverflow)),
            Self::SSubWithOverflow | Self::USubWithOverflow => Some((BinaryOp::Sub, self == Self::SSubWithOverflow)),
            Self::SMulWithOverflow | Self::UMulWithOverflow => Some((BinaryOp::Mul, self == Self::SMulWithOverflow)),
            _ => None,
        }
    }

    /// Whether the first two arguments may be exchanged.
    pub fn is_commutative(self) -> bool {
        use Intrinsic::*;
        self.preference().is_some()
            || self.checked_operation().is_some_and(|(op, _)| op.is_commutative())
            || matches!(self, SAddSat | UAddSat | MinNum | MaxNum | Minimum | Maximum | Fma | FMulAdd)
    }

    pub fn is_lifetime_marker(self) -> bool {
        matches!(self, Self::LifetimeStart | Self::LifetimeEnd)
    }

    /// Takes destination, source, length and a volatile flag.
    pub fn is_copy(self) -> bool {
        matches!(self, Self::MemCpy | Self::MemCpyInline | Self::MemMove)
    }

    /// Takes destination, byte, length and a volatile flag.
    pub fn is_fill(self) -> bool {
        matches!(self, Self::MemSet | Self::MemSetInline)
    }
}
