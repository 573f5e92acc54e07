//! The words for the attributes and the kinds of metadata that the optimizer understands.

use backedge_ir::{Attr, MdKind};

/// An enum whose variants each have one spelling.
pub(crate) trait Keyword: Sized {
    fn from_name(name: &[u8]) -> Option<Self>;
    fn name(self) -> &'static [u8];
}

macro_rules! spellings {
    ($name:ident { $($variant:ident = $text:literal,)* }) => {
        impl Keyword for $name {
            #[inline]
            fn from_name(name: &[u8]) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[inline]
            fn name(self) -> &'static [u8] {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

spellings! {
    Attr {
        Align = b"align",
        AlignStack = b"alignstack",
        AllocKind = b"allockind",
        AllocSize = b"allocsize",
        AlwaysInline = b"alwaysinline",
        ArgMemOnly = b"argmemonly",
        Builtin = b"builtin",
        ByRef = b"byref",
        ByVal = b"byval",
        Captures = b"captures",
        Cold = b"cold",
        Convergent = b"convergent",
        DeadOnReturn = b"dead_on_return",
        DeadOnUnwind = b"dead_on_unwind",
        Dereferenceable = b"dereferenceable",
        DereferenceableOrNull = b"dereferenceable_or_null",
        ElementType = b"elementtype",
        Hot = b"hot",
        ImmArg = b"immarg",
        InaccessibleMemOnly = b"inaccessiblememonly",
        InaccessibleMemOrArgMemOnly = b"inaccessiblemem_or_argmemonly",
        InAlloca = b"inalloca",
        Initializes = b"initializes",
        InlineHint = b"inlinehint",
        Memory = b"memory",
        MinSize = b"minsize",
        MustProgress = b"mustprogress",
        Naked = b"naked",
        NoAlias = b"noalias",
        NoBuiltin = b"nobuiltin",
        NoCallback = b"nocallback",
        NoCapture = b"nocapture",
        NoCreateUndefOrPoison = b"nocreateundeforpoison",
        NoDivergenceSource = b"nodivergencesource",
        NoDuplicate = b"noduplicate",
        NoFpClass = b"nofpclass",
        NoFree = b"nofree",
        NoImplicitFloat = b"noimplicitfloat",
        NoInline = b"noinline",
        NoMerge = b"nomerge",
        NonNull = b"nonnull",
        NoRecurse = b"norecurse",
        NoReturn = b"noreturn",
        NoSync = b"nosync",
        NoUndef = b"noundef",
        NoUnwind = b"nounwind",
        NullPointerIsValid = b"null_pointer_is_valid",
        OptNone = b"optnone",
        OptSize = b"optsize",
        Preallocated = b"preallocated",
        PresplitCoroutine = b"presplitcoroutine",
        Range = b"range",
        ReadNone = b"readnone",
        ReadOnly = b"readonly",
        Returned = b"returned",
        ReturnsTwice = b"returns_twice",
        SanitizeAddress = b"sanitize_address",
        SanitizeHwAddress = b"sanitize_hwaddress",
        SanitizeMemory = b"sanitize_memory",
        SanitizeMemTag = b"sanitize_memtag",
        SanitizeThread = b"sanitize_thread",
        SanitizeType = b"sanitize_type",
        SignExt = b"signext",
        Speculatable = b"speculatable",
        Ssp = b"ssp",
        SspReq = b"sspreq",
        SspStrong = b"sspstrong",
        StrictFp = b"strictfp",
        StructRet = b"sret",
        SwiftError = b"swifterror",
        WillReturn = b"willreturn",
        Writable = b"writable",
        WriteOnly = b"writeonly",
        ZeroExt = b"zeroext",
    }
}

spellings! {
    MdKind {
        AbsoluteSymbol = b"absolute_symbol",
        AccessGroup = b"llvm.access.group",
        AliasScope = b"alias.scope",
        Align = b"align",
        AllocToken = b"alloc_token",
        Annotation = b"annotation",
        AssignId = b"DIAssignID",
        Callees = b"callees",
        CalleeType = b"callee_type",
        CallSite = b"callsite",
        Captures = b"captures",
        CoroOutsideFrame = b"coro.outside.frame",
        Dbg = b"dbg",
        Dereferenceable = b"dereferenceable",
        DereferenceableOrNull = b"dereferenceable_or_null",
        FpMath = b"fpmath",
        HeapAllocSite = b"heapallocsite",
        InvariantGroup = b"invariant.group",
        InvariantLoad = b"invariant.load",
        Loop = b"llvm.loop",
        LoopWitness = b"backedge.in_loop",
        MakeImplicit = b"make.implicit",
        MemProf = b"memprof",
        Mmra = b"mmra",
        NoAlias = b"noalias",
        NoAliasAddrSpace = b"noalias.addrspace",
        NoFpClass = b"nofpclass",
        NoFree = b"nofree",
        NonNull = b"nonnull",
        NonTemporal = b"nontemporal",
        NoSanitize = b"nosanitize",
        NoUndef = b"noundef",
        ParallelLoopAccess = b"llvm.mem.parallel_loop_access",
        PcSections = b"pcsections",
        Precise = b"dx.precise",
        PreserveAccessIndex = b"llvm.preserve.access.index",
        Prof = b"prof",
        Range = b"range",
        SpirvDecorations = b"spirv.Decorations",
        SrcLoc = b"srcloc",
        StackProtector = b"stack-protector",
        Tbaa = b"tbaa",
        TbaaStruct = b"tbaa.struct",
        Unpredictable = b"unpredictable",
    }
}
