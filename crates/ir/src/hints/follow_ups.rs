//! Follow-ups: the properties that a request names for the loops that its transformation leaves.

use super::{Bookkeeping, Hints, Promise, Property, PropertyKind, Role, Transform};
use crate::{Md, MdOperand, Module};

/// How many lists inside one loop's follow-ups are searched for promises. Any further ones are left out.
const FOLLOW_UP_BUDGET: u32 = 256;
/// How many requests of one loop are looked at. Follow-ups that hold each other could otherwise go on for ever.
const MAX_REQUESTS: usize = 64;

const FOR_INNER_LOOP: Property = Property::FollowUp(Some(Transform::Jam), Role::Inner);

impl Hints {
    /// The requests, with those that wait in follow-ups in place of the follow-ups themselves.
    pub fn all_requests(&self, module: &Module) -> Vec<Md> {
        let (mut found, mut next): (Vec<Md>, _) = (self.of_kind(module, PropertyKind::Request).collect(), 0);
        while let Some(&request) = found.get(next).filter(|_| found.len() < MAX_REQUESTS) {
            // What a jam hands to the inner loop is that loop's own request.
            if is_follow_up(module, request) && Property::of(module, request) != FOR_INNER_LOOP {
                for inner in handed_on(module, request).into_iter().filter(|&it| is_request(module, it)) {
                    found.extend(Some(inner).filter(|inner| !found.contains(inner)));
                }
            }
            next += 1;
        }
        found.retain(|&request| !is_follow_up(module, request));
        found
    }

    /// What a jam of this loop hands to the loop inside. Clang moves the pragmas of the first inner loop here.
    pub fn requests_for_inner_loop(&self, module: &Module) -> Vec<Md> {
        let lists = self.properties(module).filter(|(_, property)| *property == FOR_INNER_LOOP);
        lists.flat_map(|(list, _)| handed_on(module, list)).filter(|&it| is_request(module, it)).collect()
    }

    /// The properties that these hints name for the loop that has this role afterwards, if they name any.
    pub(super) fn follow_ups(&self, module: &Module, transform: Transform, role: Role) -> Option<Vec<Md>> {
        let find = |role| self.properties(module).find(|it| it.1 == Property::FollowUp(Some(transform), role));
        let lists = [Role::All, role].map(find);
        let properties = lists.iter().flatten().flat_map(|&(list, _)| handed_on(module, list));
        lists.iter().any(Option::is_some).then(|| properties.collect())
    }

    /// These hints once the transformation is done, with the follow-ups that it has for their loop.
    ///
    /// Follow-ups take the place of LLVM's requests, as its documentation has it. Promises, the estimate of the trip count,
    /// locations and properties that are not LLVM's stay in any case.
    pub(super) fn after(&self, module: &Module, transform: Transform, follow_ups: Option<Vec<Md>>) -> Self {
        let own = self.without(module, |property| property.transform() == Some(transform));
        let Some(follow_ups) = follow_ups else { return own };
        // Clang repeats the loop's promises in its follow-ups, but only the loop can tell whether they still hold.
        let is_of_loop = |property: &Property| {
            matches!(property, Property::Promise(_) | Property::Bookkeeping(Bookkeeping::EstimatedTripCount(_)))
        };
        let kept = own.without(module, |property| property.is_llvms() && !is_of_loop(property));
        let added = follow_ups.into_iter().filter(|&node| !is_of_loop(&Property::of(module, node)));
        added.fold(kept, |hints, node| if hints.holds(module, node) { hints } else { hints.with(node) })
    }

    /// Takes these promises out of the follow-ups, from which LLVM would bring them back.
    pub(super) fn without_handed_on(mut self, module: &Module, is_lost: impl Fn(Promise) -> bool) -> Self {
        let mut budget = FOLLOW_UP_BUDGET;
        self.properties.retain_mut(|property| {
            let Some(list) = property.node().filter(|&node| is_follow_up(module, node)) else { return true };
            strip(module, list, &is_lost, &mut budget).map(|list| *property = MdOperand::Node(list)).is_some()
        });
        self
    }
}

fn is_follow_up(module: &Module, node: Md) -> bool {
    matches!(Property::of(module, node), Property::FollowUp(..))
}

fn is_request(module: &Module, node: Md) -> bool {
    PropertyKind::of(module, MdOperand::Node(node)) == PropertyKind::Request
}

/// The properties in a follow-up. Clang has written them in place, and as a loop id.
fn handed_on(module: &Module, follow_up: Md) -> Vec<Md> {
    let unwrap = |node| Hints::from_id(module, node).map_or(vec![node], |inner| inner.nodes().collect());
    module.md_operands(follow_up).iter().filter_map(|operand| operand.node()).flat_map(unwrap).collect()
}

/// A follow-up, or a loop id inside one, without the promises that are lost.
fn strip(module: &Module, list: Md, is_lost: &impl Fn(Promise) -> bool, budget: &mut u32) -> Option<Md> {
    *budget = budget.checked_sub(1)?;
    let (old, is_id) = (module.md_operands(list), |node| module.md_operands(node).first() == Some(&MdOperand::This));
    let keep = |&operand: &MdOperand| match operand {
        MdOperand::Node(node) if is_follow_up(module, node) || is_id(node) => {
            strip(module, node, is_lost, budget).map(MdOperand::Node)
        }
        MdOperand::Node(node) if module.md_tag(node).and_then(Promise::named).is_some_and(is_lost) => None,
        _ => Some(operand),
    };
    Some(match old.iter().filter_map(keep).collect::<Vec<_>>() {
        new if new == old => list,
        new if is_id(list) => module.distinct_tuple(new),
        new => module.tuple(new),
    })
}
