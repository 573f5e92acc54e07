//! What makes inlining wrong, whatever it would gain.

use super::header::{DEMANDS, LICENCES, VECTOR_WIDTH};
use crate::{AllocaRole, Attr, AttrSet, AttrValue, Attribute, Function, Inst, Module, Op, Symbol, Tail, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineObstacle {
    Interposable,
    NoInline,
    /// It has something, named here, that is tied to its own frame.
    OwnFrame(&'static str),
    Funclets,
    Recursive,
    OtherConvention,
    OtherPersonality,
    OtherTarget,
    OtherSettings,
    Bundles,
    /// The caller of the editor looks for this one, as it can do so for all calls at once.
    PadHeadsLoop,
}

impl std::fmt::Display for InlineObstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Interposable => "the linker may pick another definition",
            Self::NoInline => "it is marked `noinline` or `optnone`",
            Self::OwnFrame(what) => return write!(f, "it {what}"),
            Self::Funclets => "it has handlers of Windows exceptions",
            Self::Recursive => "it calls itself",
            Self::OtherConvention => "the call passes its arguments in another way",
            Self::OtherPersonality => "it handles exceptions or garbage in another way",
            Self::OtherTarget => "it needs features that the caller's processor may lack",
            Self::OtherSettings => "it was compiled with other settings",
            Self::Bundles => "the call has operand bundles",
            Self::PadHeadsLoop => "the call unwinds to the header of a loop",
        })
    }
}

/// The names of intrinsics that mean something only in the function that they were written in.
const TIED_INTRINSICS: [&str; 13] = [
    "llvm.seh.",
    "llvm.objc.clang.arc.",
    "llvm.va_start",
    "llvm.localescape",
    "llvm.icall.branch.funnel",
    "llvm.experimental.deoptimize",
    "llvm.experimental.guard",
    "llvm.experimental.convergence.",
    "llvm.experimental.gc.statepoint",
    "llvm.experimental.patchpoint",
    "llvm.wasm.",
    "llvm.gcroot",
    "llvm.call.preallocated",
];
/// The keys of string attributes in which a caller and a callee may differ.
const HARMLESS: [&str; 9] = [
    "target-features",
    "tune-cpu",
    "frame-pointer",
    "no-trapping-math",
    "stack-protector-buffer-size",
    "alloc-family",
    "prefer-vector-width",
    "uniform-work-group-size",
    VECTOR_WIDTH,
];
/// Code under one of these, or under a sanitizer, is compiled in a way of its own.
const MODES: [Attr; 2] = [Attr::NullPointerIsValid, Attr::StrictFp];
const UNKNOWN_MODES: [&str; 7] = [
    "safestack",
    "shadowcallstack",
    "noprofile",
    "sanitize_numerical_stability",
    "sanitize_realtime",
    "sanitize_realtime_blocking",
    "sanitize_alloc_token",
];

/// The conventions under which `tail` is as binding as `musttail`.
const TAIL_CONVENTIONS: [&str; 2] = ["tailcc", "swifttailcc"];
/// With one of these, a function is still to get calls at its entry and its exits.
const INSTRUMENTATION: [&str; 2] = ["instrument-function-entry", "instrument-function-exit"];

/// What is looked up in a callee's body once, for all its calls.
pub struct InlineTraits {
    obstacle: Option<InlineObstacle>,
    exception_type: Option<Type>,
    has_floats: bool,
    passes_vectors: bool,
    has_guaranteed_tail_call: bool,
}

impl InlineTraits {
    pub fn of(callee: &Function) -> Self {
        Self {
            obstacle: callee.obstacle_to_inlining(),
            exception_type: callee.exception_type(),
            has_floats: has_floats(callee),
            passes_vectors: passes_vectors(callee),
            has_guaranteed_tail_call: callee.all_insts().any(|inst| is_guaranteed_tail_call(callee, inst)),
        }
    }

    pub fn exception_type(&self) -> Option<Type> {
        self.exception_type
    }
}

impl Function<'_> {
    /// The one type of all its exception pads, and of all that it resumes.
    pub fn exception_type(&self) -> Option<Type> {
        self.global().constant_property(self.module, "personality")?;
        self.blocks().find_map(|block| match (self.first_non_phi(block), self.terminator(block)) {
            (first, _) if self.op(first).is_exception_pad() => Some(self.ty(first)),
            (_, last) => (self.op(last) == Op::Resume).then(|| self.ty(self.operand(last, 0))),
        })
    }

    /// Why no call of this function can be inlined, if there is a reason.
    fn obstacle_to_inlining(&self) -> Option<InlineObstacle> {
        use InlineObstacle::OwnFrame;
        let module = self.module;
        let has_odd_parameter = |&set: &AttrSet| {
            let is_unsized = matches!(module.attr_value(set, Attr::ByVal),
                Some(AttrValue::Type(ty)) if module.store_size(ty).is_none() || !module.data_layout().is_known || module.data_layout().alloca_address_space != 0);
            is_unsized || module.has_any_attr(set, &[Attr::InAlloca, Attr::Preallocated])
        };

        let awaits_instrumentation =
            INSTRUMENTATION.iter().any(|key| module.string_attr(self.header().attributes.function, key).is_some());
        let forwards_arguments =
            self.signature().variadic || module.string_attr(self.header().attributes.function, "thunk").is_some();
        let of_inst = |inst| match (self.op(inst), self.call(inst)) {
            (Op::IndirectBr, _) => Some(OwnFrame("has an indirect branch")),
            (Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. }, _) => Some(InlineObstacle::Funclets),
            (Op::Alloca { role: AllocaRole::InAlloca, .. }, _) => Some(OwnFrame("builds arguments on the stack")),
            (Op::Alloca { .. }, _) if self.ty(inst) != Type::PTR && !self.is_static_alloca(inst) => {
                Some(OwnFrame("allocates in another address space as it runs"))
            }
            (_, None) => None,
            (_, Some(call)) if call.target.is_some_and(|(id, _)| id == self.id) => Some(InlineObstacle::Recursive),
            (_, Some(call)) if call.site.tail == Some(Tail::Must) && forwards_arguments => {
                Some(OwnFrame("hands its arguments on as they came"))
            }
            (_, Some(call)) if call.has(Attr::ReturnsTwice) => Some(OwnFrame("has a call that can return twice")),
            (_, Some(call)) if call.has(Attr::NoDuplicate) => Some(OwnFrame("has a call that must not be duplicated")),
            (_, Some(call)) => {
                let is_tied = call.is_unknown_intrinsic()
                    && TIED_INTRINSICS.iter().any(|it| call.name().starts_with(it.as_bytes()));
                is_tied.then_some(OwnFrame("calls an intrinsic that speaks of its own frame"))
            }
        };
        match () {
            () if self.global().is_interposable(module) => Some(InlineObstacle::Interposable),
            () if !self.hints_are_lifted() || self.has_attr(Attr::OptNone) => Some(InlineObstacle::NoInline),
            () if self.has_attr(Attr::Naked) || self.has_attr(Attr::ReturnsTwice) => {
                Some(OwnFrame("manages its own frame"))
            }
            () if awaits_instrumentation => Some(OwnFrame("is yet to be instrumented")),
            () if self.has_attr(Attr::PresplitCoroutine) => Some(OwnFrame("is a coroutine")),
            () if self.header().attributes.parameters.iter().any(has_odd_parameter) => {
                Some(InlineObstacle::OtherConvention)
            }
            () if self.blocks().any(|block| self.is_address_taken(block)) => {
                Some(OwnFrame("has a block whose address is taken"))
            }
            () => self.all_insts().find_map(of_inst),
        }
    }

    /// Why this call cannot be inlined. One that `must` be may differ from the caller in its settings, as the user has
    /// asked for that. The caller's [`exception_type`](Self::exception_type) is passed in, to be looked up only once.
    pub fn obstacle_at_call(
        &self,
        inst: Inst,
        (callee, traits): (&Function, &InlineTraits),
        exception_type: Option<Type>,
        must: bool,
    ) -> Option<InlineObstacle> {
        if traits.obstacle.is_some() {
            return traits.obstacle;
        }
        let (module, call) = (self.module, self.call(inst).expect("a call"));
        let (own, theirs) = (self.header().attributes.function, callee.header().attributes.function);
        let personality = |func: &Function| func.global().constant_property(module, "personality");
        let collector = |func: &Function| func.global().text_property(module, "gc");
        let passes_alike = |position| {
            let [at_call, declared] = call.argument_attributes(position).map(|set| module.attr_value(set, Attr::ByVal));
            at_call.is_none() || at_call == declared
        };
        let is_in_funclet = matches!(call.site.bundles[..], [(tag, 1)] if module.bytes(tag) == b"funclet");
        let lands_alike = traits.exception_type.zip(exception_type).is_none_or(|(theirs, own)| theirs == own);
        Some(match () {
            () if matches!(self.op(inst), Op::CallBr(_))
                || !(call.site.bundles.is_empty() || (must && is_in_funclet)) =>
            {
                InlineObstacle::Bundles
            }
            // In the copy it is a plain call. That costs no more stack than the call of the callee did, unless that was one too.
            () if traits.has_guaranteed_tail_call && (!must || is_guaranteed_tail_call(self, inst)) => {
                InlineObstacle::OwnFrame("has a guaranteed tail call")
            }
            () if call.site.calling_convention != callee.header().calling_convention => InlineObstacle::OtherConvention,
            () if !(0..callee.signature().parameters.len()).all(passes_alike) => InlineObstacle::OtherConvention,
            () if personality(self).zip(personality(callee)).is_some_and(|(a, b)| a != b) => {
                InlineObstacle::OtherPersonality
            }
            () if collector(callee).is_some_and(|it| collector(self) != Some(it)) || !lands_alike => {
                InlineObstacle::OtherPersonality
            }

            () if own == theirs => return None,
            () if self.has_attr(Attr::StrictFp) != callee.has_attr(Attr::StrictFp) && traits.has_floats => {
                InlineObstacle::OtherSettings
            }
            () if must && !callee.has_attr(Attr::StrictFp) => return None,
            () if !has_features_of(self, callee, traits.passes_vectors) => InlineObstacle::OtherTarget,
            () if !has_settings_of(module, own, theirs) => InlineObstacle::OtherSettings,
            () => return None,
        })
    }
}

fn is_guaranteed_tail_call(func: &Function, inst: Inst) -> bool {
    let binds =
        |convention: Symbol| TAIL_CONVENTIONS.iter().any(|name| name.as_bytes() == func.module.bytes(convention));
    func.op(inst).call_site().map(|site| func.module.call_site(site)).is_some_and(|site| match site.tail {
        Some(Tail::Must) => true,
        Some(Tail::May) => site.calling_convention.is_some_and(binds),
        _ => false,
    })
}

fn has_floats(func: &Function) -> bool {
    let is_float = |value| func.module.float_kind(func.module.scalar_type(func.ty(value))).is_some();
    func.all_insts()
        .any(|inst| func.op(inst).call_site().is_some() || func.operands(inst).chain([inst.into()]).any(is_float))
}

fn passes_vectors(func: &Function) -> bool {
    let is_wide = |value| func.module.is_vector(func.ty(value)) || func.module.is_aggregate(func.ty(value));
    func.all_insts().any(|inst| {
        func.call(inst).is_some_and(|call| !call.is_any_intrinsic())
            && func.operands(inst).chain([inst.into()]).any(is_wide)
    })
}

/// On x86 and AArch64 the caller may have more features, unless those could change how the callee's own calls pass vectors.
/// Elsewhere a feature may be a mode, such as Thumb.
fn has_features_of(caller: &Function, callee: &Function, passes_vectors: bool) -> bool {
    let module = caller.module;
    let [own, theirs] = [caller, callee]
        .map(|it| module.string_attr(it.header().attributes.function, "target-features").unwrap_or_default());
    let implied: &[u8] = match module.architecture() {
        _ if own == theirs => return true,
        Some(b"x86_64") => b"+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87",
        Some(b"i386" | b"i686" | b"aarch64" | b"arm64") => b"",
        _ => return false,
    };
    let features = |list| <[u8]>::split(list, |&byte| byte == b',').filter(|it| !it.is_empty());
    let is_off = |feature: &&[u8]| feature.starts_with(b"-");
    let has = |feature| features(own).chain(features(implied)).any(|it| it == feature);

    features(own).filter(is_off).eq(features(theirs).filter(is_off)) && features(theirs).all(has) && !passes_vectors
}

fn has_settings_of(module: &Module, own: AttrSet, theirs: AttrSet) -> bool {
    let is_named = |key, names: &[&str]| names.iter().any(|name| name.as_bytes() == module.bytes(key));
    let matters = |&&attribute: &&Attribute| match attribute {
        Attribute::Known(..) => attribute.is_any_of(&MODES) || attribute.is_any_of(&Attr::SANITIZERS),
        Attribute::Unknown(name, _) => is_named(name, &UNKNOWN_MODES),
        Attribute::String(key, _) => !is_named(key, &HARMLESS) && !is_named(key, &LICENCES) && !is_named(key, &DEMANDS),
    };
    let within =
        |a, b| module.attributes(a).iter().filter(|it| !module.attributes(b).contains(it)).find(matters).is_none();
    within(own, theirs) && within(theirs, own)
}
