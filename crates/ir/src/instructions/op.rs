//! What an instruction does, apart from its operands and its place.

use std::cmp::Ordering;

use crate::{Align, CallSite, EntityRef, Module, Symbol, Type};

/// An operation. The comment on each variant lists its operands, and after `→` the successors of a terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Binary(BinaryOp),
    FNeg,
    Cast(CastOp),
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    /// condition, if true, if false
    Select,
    /// One value for each edge into the block, in the order of [`Function::in_edges`](crate::Function::in_edges).
    Phi,
    Freeze,
    /// count
    Alloca {
        allocated: Type,
        align: Align,
        role: AllocaRole,
    },
    /// address
    Load(Access),
    /// value, address
    Store(Access),
    /// base, indices. The type is the one that the first index steps over.
    Gep(Type),
    Fence(AtomicOrdering, SyncScope),
    /// address, expected, new
    CmpXchg {
        access: Access,
        failure: AtomicOrdering,
        weak: bool,
    },
    /// address, value
    AtomicRmw(RmwOp, Access),
    /// vector, index
    ExtractElement,
    /// vector, element, index
    InsertElement,
    /// left, right, constant mask
    ShuffleVector,
    /// aggregate
    ExtractValue(Indices),
    /// aggregate, member
    InsertValue(Indices),
    /// arguments, the operands of each bundle, callee
    Call(CallSite),
    VaArg,
    /// clauses; one of array type is a filter
    LandingPad {
        cleanup: bool,
    },
    /// parent pad, arguments
    CatchPad,
    /// parent pad, arguments
    CleanupPad,
    /// the result, unless it is void
    Return,
    /// → target
    Jump,
    /// condition → if true, if false
    Branch,
    /// value, case constants → default, cases. So operand `i` is the constant of successor `i`, from 1 on.
    Switch,
    /// address → possible targets
    IndirectBr,
    /// as for a call → normal, unwind
    Invoke(CallSite),
    /// as for a call → fall-through, indirect targets
    CallBr(CallSite),
    Resume,
    /// parent pad → handlers, then the unwind target if there is one
    CatchSwitch {
        has_unwind_target: bool,
    },
    /// pad → target
    CatchRet,
    /// pad → the unwind target if there is one
    CleanupRet,
    Unreachable,
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Return | Jump | Branch | Switch | IndirectBr | Invoke(_) | CallBr(_) | Unreachable)
            || matches!(self, Resume | CatchSwitch { .. } | CatchRet | CleanupRet)
    }

    /// Whether this opens a block that only unwinding may enter.
    #[inline]
    pub fn is_exception_pad(self) -> bool {
        matches!(self, Self::LandingPad { .. } | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch { .. })
    }

    /// Whether this only chooses a successor, and the editor can rebuild it at will.
    #[inline]
    pub fn is_plain_branch(self) -> bool {
        matches!(self, Self::Jump | Self::Branch | Self::Switch)
    }

    #[inline]
    pub fn call_site(self) -> Option<CallSite> {
        match self {
            Self::Call(site) | Self::Invoke(site) | Self::CallBr(site) => Some(site),
            _ => None,
        }
    }

    #[inline]
    pub fn access(mut self) -> Option<Access> {
        self.access_mut().copied()
    }

    #[inline]
    pub(crate) fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::CmpXchg { access, .. } | Self::AtomicRmw(_, access) => {
                Some(access)
            }
            _ => None,
        }
    }

    pub(crate) fn call_site_mut(&mut self) -> Option<&mut CallSite> {
        match self {
            Self::Call(site) | Self::Invoke(site) | Self::CallBr(site) => Some(site),
            _ => None,
        }
    }

    /// The opcode as LLVM spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Binary(op) => op.name(),
            Self::FNeg => "fneg",
            Self::Cast(op) => op.name(),
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Select => "select",
            Self::Phi => "phi",
            Self::Freeze => "freeze",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Gep(_) => "getelementptr",
            Self::Fence(..) => "fence",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::Call(_) => "call",
            Self::VaArg => "va_arg",
            Self::LandingPad { .. } => "landingpad",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
            Self::Return => "ret",
            Self::Jump | Self::Branch => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Invoke(_) => "invoke",
            Self::CallBr(_) => "callbr",
            Self::Resume => "resume",
            Self::CatchSwitch { .. } => "catchswitch",
            Self::CatchRet => "catchret",
            Self::CleanupRet => "cleanupret",
            Self::Unreachable => "unreachable",
        }
    }
}

bitflags::bitflags! {
    /// Facts and licences written as keywords. Passes may add only `NUW`, `NSW` and `EXACT` on binary operations and
    /// `INBOUNDS`; LLVM 16 knows none of the other uses, so those are only ever copied.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `inbounds` implies `nusw`, and holds both bits so that intersecting flags is right.
        const INBOUNDS = 0b11;
        const NUSW = 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const FAST = 0x7f << 8;
    }
}

keywords! {
    pub enum BinaryOp {
        Add = b"add", Sub = b"sub", Mul = b"mul",
        UDiv = b"udiv", SDiv = b"sdiv", URem = b"urem", SRem = b"srem",
        Shl = b"shl", LShr = b"lshr", AShr = b"ashr",
        And = b"and", Or = b"or", Xor = b"xor",
        FAdd = b"fadd", FSub = b"fsub", FMul = b"fmul", FDiv = b"fdiv", FRem = b"frem",
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }

    /// Whether this is an integer division or remainder, which is undefined for some operands.
    pub fn can_trap(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }
}

keywords! {
    pub enum CastOp {
        Trunc = b"trunc", ZExt = b"zext", SExt = b"sext",
        FpTrunc = b"fptrunc", FpExt = b"fpext",
        FpToUi = b"fptoui", FpToSi = b"fptosi", UiToFp = b"uitofp", SiToFp = b"sitofp",
        PtrToInt = b"ptrtoint", PtrToAddr = b"ptrtoaddr", IntToPtr = b"inttoptr",
        BitCast = b"bitcast", AddrSpaceCast = b"addrspacecast",
    }
}

keywords! {
    pub enum IntPredicate {
        Eq = b"eq", Ne = b"ne",
        Ugt = b"ugt", Uge = b"uge", Ult = b"ult", Ule = b"ule",
        Sgt = b"sgt", Sge = b"sge", Slt = b"slt", Sle = b"sle",
    }
}

impl IntPredicate {
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }

    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    /// Whether the predicate holds for operands in this order, compared with its own signedness.
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ugt | Self::Sgt => order.is_gt(),
            Self::Uge | Self::Sge => order.is_ge(),
            Self::Ult | Self::Slt => order.is_lt(),
            Self::Ule | Self::Sle => order.is_le(),
        }
    }

    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }
}

keywords! {
    /// Each variant's number has one bit for every outcome that it accepts: equal 1, greater 2, less 4, unordered 8.
    pub enum FloatPredicate {
        False = b"false", Oeq = b"oeq", Ogt = b"ogt", Oge = b"oge",
        Olt = b"olt", Ole = b"ole", One = b"one", Ord = b"ord",
        Uno = b"uno", Ueq = b"ueq", Ugt = b"ugt", Uge = b"uge",
        Ult = b"ult", Ule = b"ule", Une = b"une", True = b"true",
    }
}

impl FloatPredicate {
    /// Whether the predicate holds for operands in this order; `None` means that one is NaN.
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        let outcome = match order {
            Some(Ordering::Equal) => 1,
            Some(Ordering::Greater) => 2,
            Some(Ordering::Less) => 4,
            None => 8,
        };
        self as u8 & outcome != 0
    }

    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    pub fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }
}

keywords! {
    pub enum AtomicOrdering {
        NotAtomic = b"notatomic", Unordered = b"unordered", Monotonic = b"monotonic",
        Acquire = b"acquire", Release = b"release", AcquireRelease = b"acq_rel", Sequential = b"seq_cst",
    }
}

keywords! {
    pub enum RmwOp {
        Xchg = b"xchg", Add = b"add", Sub = b"sub", And = b"and", Nand = b"nand", Or = b"or", Xor = b"xor",
        Max = b"max", Min = b"min", UMax = b"umax", UMin = b"umin",
        UIncWrap = b"uinc_wrap", UDecWrap = b"udec_wrap", USubCond = b"usub_cond", USubSat = b"usub_sat",
        FAdd = b"fadd", FSub = b"fsub", FMax = b"fmax", FMin = b"fmin", FMaximum = b"fmaximum", FMinimum = b"fminimum",
    }
}

/// Whether an `alloca` has a part in a calling convention, which pins it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AllocaRole {
    Plain,
    InAlloca,
    SwiftError,
}

/// The threads that an atomic operation synchronizes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncScope(u8);

impl SyncScope {
    pub const SYSTEM: Self = Self(0);
}

/// How memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    pub ordering: AtomicOrdering,
    pub scope: SyncScope,
}

impl Access {
    pub fn simple(align: Align) -> Self {
        Self { align, volatile: false, ordering: AtomicOrdering::NotAtomic, scope: SyncScope::SYSTEM }
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_simple(self) -> bool {
        !self.volatile && self.ordering == AtomicOrdering::NotAtomic
    }

    /// Not volatile, and puts no order on other accesses.
    #[inline]
    pub fn is_unordered(self) -> bool {
        !self.volatile && self.ordering <= AtomicOrdering::Unordered
    }
}

id! {
    /// The constant indices of an `extractvalue` or `insertvalue`.
    pub struct Indices;
}

impl Module {
    pub fn intern_indices(&self, indices: &[u32]) -> Indices {
        Indices::new(self.index_lists.intern_slice(indices))
    }

    pub fn indices(&self, indices: Indices) -> &[u32] {
        self.index_lists.get(indices.index())
    }

    /// `None` past LLVM's own limit of 255 named scopes.
    pub fn intern_sync_scope(&self, name: Symbol) -> Option<SyncScope> {
        u8::try_from(self.sync_scopes.intern(&name) + 1).ok().map(SyncScope)
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> Option<Symbol> {
        scope.0.checked_sub(1).map(|index| *self.sync_scopes.get(index.into()))
    }
}
