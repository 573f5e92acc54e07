//! What a loop's hints ask of unrolling or jamming, and what the resulting loops inherit.

use backedge_ir::{Hints, Module, PropertyKind};

/// The properties of one transformation, by the start of their names.
#[derive(Clone, Copy)]
pub struct Family(pub &'static str);

pub const UNROLL: Family = Family("llvm.loop.unroll.");
pub const JAM: Family = Family("llvm.loop.unroll_and_jam.");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The loop has no request of this family.
    None,
    Disable,
    /// By a count of our choice.
    Enable,
    Full,
    Count(u32),
}

impl Family {
    pub fn find(self, module: &Module, hints: &Hints, name: &str) -> Option<backedge_ir::Md> {
        (!hints.is_empty()).then(|| hints.find(module, &format!("{}{name}", self.0)))?
    }

    pub fn request(self, module: &Module, hints: &Hints) -> Request {
        // A property with no value is true.
        let is_set = |name| {
            self.find(module, hints, name).is_some_and(|it| module.md_int(it, 1).is_none_or(|value| !value.is_zero()))
        };
        let count = self.find(module, hints, "count").and_then(|it| module.md_int(it, 1));
        match count.map(|count| u32::try_from(count.unsigned()).unwrap_or(u32::MAX)) {
            _ if is_set("disable") => Request::Disable,
            Some(0 | 1) => Request::Disable,
            Some(count) => Request::Count(count),
            None if is_set("full") => Request::Full,
            None if is_set("enable") => Request::Enable,
            None => Request::None,
        }
    }

    /// The properties that `hints` name for the loop that has this role afterwards, if they name any.
    fn follow_ups(self, module: &Module, hints: &Hints, role: &str) -> Option<Vec<backedge_ir::Md>> {
        let lists = ["all", role].map(|role| self.find(module, hints, &format!("followup_{role}")));
        let handed_on = lists.iter().flatten().flat_map(|&list| Hints::followed_by(module, list));
        lists.iter().any(Option::is_some).then(|| handed_on.collect())
    }

    /// The hints of a loop that had `own`, after the transformation that `asking` asked for has given it this role.
    ///
    /// Follow-ups take the place of LLVM's requests, as its documentation has it. Promises, locations and properties that
    /// are not LLVM's stay in any case.
    pub fn inherited(self, module: &Module, asking: &Hints, own: &Hints, role: &str) -> Hints {
        let own = own.without(module, |name| name.starts_with(self.0.as_bytes()));
        let Some(follow_ups) = self.follow_ups(module, asking, role) else { return own };
        let promises: Vec<_> = own.of_kind(module, PropertyKind::Promise).collect();
        let mut hints = own.without(module, |name| name.starts_with(b"llvm.loop."));
        // Clang repeats the loop's promises in its follow-ups, but only the loop can tell whether they still hold.
        let is_promise = |&node: &backedge_ir::Md| {
            PropertyKind::of(module, backedge_ir::MdOperand::Node(node)) == PropertyKind::Promise
        };
        for property in promises.into_iter().chain(follow_ups.into_iter().filter(|it| !is_promise(it))) {
            if !hints.holds(module, property) {
                hints = hints.with(property);
            }
        }
        hints
    }

    /// Like [`inherited`](Self::inherited) for the loop that asked, which is not transformed again unless a follow-up says so.
    pub fn done(self, module: &Module, hints: &Hints, role: &str) -> Hints {
        let inherited = self.inherited(module, hints, hints, role);
        match self.follow_ups(module, hints, role) {
            Some(_) => inherited,
            None => inherited.with(module.tuple([module.md_string(&format!("{}disable", self.0))])),
        }
    }
}

/// Whether the loop asks for anything of LLVM's, so that a transformation that nobody asked for could get in its way.
pub fn has_plans(module: &Module, hints: &Hints) -> bool {
    let asks = |name: &[u8]| {
        name.starts_with(b"llvm.loop.") && !name.ends_with(b".disable") && name != b"llvm.loop.isvectorized"
    };
    hints.of_kind(module, PropertyKind::Request).filter_map(|request| module.md_tag(request)).any(asks)
}
