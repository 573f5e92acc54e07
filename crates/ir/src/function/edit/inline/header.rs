//! What a function's header must say once it holds the code of another.

use smallvec::SmallVec;

use crate::{Attr, AttrSet, Attribute, Function, GlobalProperty, Module};

/// Weakest first.
const STACK_PROTECTORS: [Attr; 3] = [Attr::Ssp, Attr::SspStrong, Attr::SspReq];
/// The caller needs each of these that the callee has.
pub(super) const DEMANDS: [&str; 4] = ["no-jump-tables", "probe-stack", "stack-probe-size", "no-builtins"];
/// The caller keeps each of these only if the callee has it too.
pub(super) const LICENCES: [&str; 6] = [
    "less-precise-fpmad",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "unsafe-fp-math",
    "approx-func-fp-math",
];
/// The widest vector that the function passes or gives to an intrinsic. Without it, that may be any.
pub(super) const VECTOR_WIDTH: &str = "min-legal-vector-width";

impl Function<'_> {
    /// `has_cycles` is said of the code that has been copied.
    pub(super) fn adopt_header(&mut self, callee: &Function, has_cycles: bool) {
        let module = self.module;
        let (own, theirs) = (self.header().attributes.function, callee.header().attributes.function);
        // The callee's cycles may run for ever, and the caller's promise must not come to cover them.
        let may_spin = has_cycles && !module.has_any_attr(theirs, &[Attr::MustProgress, Attr::WillReturn]);
        let function = if own == theirs { own } else { merged(module, own, theirs, may_spin) };
        let personality = |func: &Function| func.global().constant_property(module, "personality");
        let lacked = personality(callee).filter(|_| personality(self).is_none());
        if function != own || lacked.is_some() {
            self.revise(|header, properties| {
                header.attributes.function = function;
                properties.extend(lacked.map(|it| GlobalProperty::Constant(module.symbol(b"personality"), it)));
            });
        }
    }
}

fn merged(module: &Module, own: AttrSet, theirs: AttrSet, may_spin: bool) -> AttrSet {
    let protection = |set| STACK_PROTECTORS.iter().rposition(|&attr| module.has_attr(set, attr));
    // A function with none may be the one that sets the canary up.
    let raises_protection = protection(own).is_some() && protection(theirs) > protection(own);
    let width = |set| str::from_utf8(module.string_attr(set, VECTOR_WIDTH)?).ok()?.parse::<u64>().ok();
    let widens = width(own).is_some_and(|own| width(theirs).is_none_or(|theirs| theirs > own));
    let is_named = |key, names: &[&str]| names.iter().any(|name| name.as_bytes() == module.bytes(key));

    let keep = |attribute: Attribute| match attribute {
        Attribute::Known(Attr::MustProgress, _) => !may_spin,
        Attribute::String(key, _) if is_named(key, &LICENCES) => module.attributes(theirs).contains(&attribute),
        Attribute::String(key, _) if is_named(key, &[VECTOR_WIDTH]) => !widens,
        _ => !(raises_protection && attribute.is_any_of(&STACK_PROTECTORS)),
    };
    let is_needed = |&attribute: &Attribute| match attribute {
        Attribute::Known(attr @ (Attr::NullPointerIsValid | Attr::NoImplicitFloat), _) => !module.has_attr(own, attr),
        Attribute::Known(..) => raises_protection && attribute.is_any_of(&STACK_PROTECTORS),
        Attribute::String(key, _) if is_named(key, &[VECTOR_WIDTH]) => widens,
        Attribute::String(key, _) => is_named(key, &DEMANDS) && module.string_attr(own, &module.text(key)).is_none(),
        Attribute::Unknown(name, _) => {
            is_named(name, &["speculative_load_hardening"]) && !module.attributes(own).contains(&attribute)
        }
    };
    let added: SmallVec<[Attribute; 2]> = module.attributes(theirs).iter().copied().filter(is_needed).collect();
    module.edit_attributes(own, keep, &added)
}
