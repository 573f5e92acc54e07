//! The properties that we add to loop ids, and the other changes that we make to them.

use backedge_ir::{Bookkeeping, Factor, Hints, Md, MdOperand, Module, Property, Request, Role, Transform};

/// Holds the number of the source loop. LLVM carries it along with the rest of the id, and no pass reads it.
pub const TAG: &str = "backedge.loop";
/// Holds what a link needs to know of the source loop.
pub const PORTABLE_TAG: &str = "backedge.pragma";

pub fn number(module: &Module, hints: &Hints) -> Option<usize> {
    Some(module.md_int(hints.find(module, TAG)?, 1)?.unsigned() as usize)
}

pub fn tagged(module: &Module, hints: &Hints, number: usize) -> Hints {
    let tag = module.tuple([module.md_string(TAG), module.md_u32(number as u32)]);
    // LLVM makes the ids of the loops that it leaves from the follow-ups alone.
    rewrite(module, &untagged(module, hints), &|properties| properties.push(tag))
}

pub fn untagged(module: &Module, hints: &Hints) -> Hints {
    let is_ours = |node| module.md_tag(node).is_some_and(|it| it == TAG.as_bytes() || it == PORTABLE_TAG.as_bytes());
    rewrite(module, hints, &|properties| properties.retain(|&node| !is_ours(node)))
}

/// For an id that may come to stand in another function, where its source locations would be invalid.
pub fn without_locations(module: &Module, hints: &Hints) -> Hints {
    rewrite(module, hints, &|properties| properties.retain(|&node| Property::of(module, node) != Property::Note))
}

pub fn with_portable_tag(module: &Module, hints: &Hints, text: &str) -> Hints {
    untagged(module, hints).with(module.tuple([module.md_string(PORTABLE_TAG), module.md_string(text)]))
}

pub fn portable_text(module: &Module, hints: &Hints) -> Option<String> {
    let MdOperand::String(text) = *module.md_operands(hints.find(module, PORTABLE_TAG)?).get(1)? else { return None };
    Some(module.text(text).into_owned())
}

/// Edits the list of properties, and that of each follow-up.
fn rewrite(module: &Module, hints: &Hints, edit: &dyn Fn(&mut Vec<Md>)) -> Hints {
    fn list(module: &Module, properties: Vec<Md>, edit: &dyn Fn(&mut Vec<Md>)) -> Vec<Md> {
        let each = |node| match Property::of(module, node) {
            Property::FollowUp(..) => {
                let inner = list(module, handed_on(module, node), edit).into_iter().map(MdOperand::Node);
                module.tuple([module.md_operands(node)[0]].into_iter().chain(inner))
            }
            _ => node,
        };
        let mut properties = properties.into_iter().map(each).collect();
        edit(&mut properties);
        properties
    }
    list(module, hints.nodes().collect(), edit).into_iter().fold(Hints::EMPTY, Hints::with)
}

/// Clang 19 wraps the properties of a follow-up in a loop id, into which LLVM never looks.
fn handed_on(module: &Module, follow_up: Md) -> Vec<Md> {
    let unwrap = |node| Hints::from_id(module, node).map_or(vec![node], |inner| inner.nodes().collect());
    module.md_operands(follow_up).iter().filter_map(|operand| operand.node()).flat_map(unwrap).collect()
}

/// The hints with the requests that wait for a transformation in the open. Nothing if none waits.
pub fn no_longer_waiting(module: &Module, hints: &Hints, transform: Transform) -> Option<Hints> {
    let is_awaited =
        |it: &Property| matches!(*it, Property::FollowUp(Some(of), Role::All | Role::Outer) if of == transform);
    let (follow_up, _) = hints.properties(module).find(|(_, property)| is_awaited(property))?;
    Some(joined(module, hints.without(module, is_awaited), handed_on(module, follow_up)))
}

/// The hints with those of these properties that ask for something new.
pub fn joined(module: &Module, hints: Hints, properties: Vec<Md>) -> Hints {
    let is_new = |hints: &Hints, node| Property::of(module, node).is_asked() && !hints.holds(module, node);
    properties.into_iter().fold(hints, |hints, node| if is_new(&hints, node) { hints.with(node) } else { hints })
}

/// The hints once a transformation is given up. What was to follow it is still asked for.
pub fn abandoned(module: &Module, hints: &Hints, transform: Transform) -> Hints {
    let released = no_longer_waiting(module, hints, transform);
    released.as_ref().unwrap_or(hints).without(module, |property| property.transform() == Some(transform))
}

/// The hints with this in place of what they ask of the unroller.
pub fn unrolled_by(module: &Module, hints: &Hints, count: u64) -> Hints {
    let others = hints.without(module, |property| matches!(property, Property::Request(Request::Unroll(_))));
    others.with(Request::Unroll(Factor::Count(count)).node(module))
}

/// Whether the loop asks for the transformation now, and not only in a follow-up.
pub fn asks_for(module: &Module, hints: &Hints, transform: Transform) -> bool {
    let is_wanted = |property| match property {
        Property::Request(Request::Width { lanes: 1, .. }) => false,
        Property::Request(request) => request.transform() == Some(transform) && !request.only_forbids(),
        _ => false,
    };
    match transform {
        Transform::Unroll | Transform::Jam => hints.factor(module, transform).is_some_and(|it| it != Factor::Never),
        Transform::Vectorize if is_vectorized(module, hints) => false,
        _ => hints.properties(module).any(|(_, property)| is_wanted(property)),
    }
}

/// Whether it asks for any transformation, now or later.
pub fn has_work(module: &Module, hints: &Hints) -> bool {
    hints.requests(module).iter().any(is_work)
}

pub fn is_work(request: &Request) -> bool {
    request.transform().is_some() && !request.only_forbids()
}

/// Whether the vectorizer is done with the loop. Clang says so too, of some that must stay scalar.
pub fn is_vectorized(module: &Module, hints: &Hints) -> bool {
    hints.has(module, &Property::Bookkeeping(Bookkeeping::IsVectorized))
}
