//! What a loop's hints say.

use crate::{Md, MdOperand, Module, SourceLocation};

const MUST_PROGRESS: &str = "llvm.loop.mustprogress";
const PARALLEL_ACCESSES: &str = "llvm.loop.parallel_accesses";
const FOR_INNER_LOOP: &str = "llvm.loop.unroll_and_jam.followup_inner";
/// How many lists inside one loop's follow-ups are searched for promises. Any further ones are left out.
const FOLLOW_UP_BUDGET: u32 = 256;
/// How many requests of one loop are looked at. Follow-ups that hold each other could otherwise go on for ever.
const MAX_REQUESTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyKind {
    /// Asks for something. It is always carried along, and any property that we do not know is one.
    Request,
    /// States something, with undefined behaviour if it is false. It is never recovered and never spreads.
    Promise,
    /// A source location.
    Note,
}

impl PropertyKind {
    pub fn of(module: &Module, property: MdOperand) -> Self {
        match property.node().and_then(|node| module.md_tag(node)) {
            Some(name) if name == MUST_PROGRESS.as_bytes() || name == PARALLEL_ACCESSES.as_bytes() => Self::Promise,
            Some(_) => Self::Request,
            None => Self::Note,
        }
    }
}

/// The properties of one loop: the operands of its `!llvm.loop` node after the first.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The node that these came from. It is written again if the properties are still its own.
    source: Option<Md>,
    /// The same, but kept in copies of the loop too.
    origin: Option<Md>,
    properties: Vec<MdOperand>,
}

impl Hints {
    pub const EMPTY: Self = Self { source: None, origin: None, properties: Vec::new() };

    /// Reads a loop's id. A node that does not begin with itself is none, as LLVM has it.
    pub fn from_id(module: &Module, id: Md) -> Option<Self> {
        let [MdOperand::This, properties @ ..] = module.md_operands(id) else { return None };
        Some(Self { source: Some(id), origin: Some(id), properties: properties.to_vec() })
    }

    /// The node to attach, if there is anything to say.
    pub fn to_id(&self, module: &Module) -> Option<Md> {
        let fresh = || module.distinct_tuple([MdOperand::This].into_iter().chain(self.properties.iter().copied()));
        let unchanged = self.source.filter(|&id| module.md_operands(id)[1..] == self.properties);
        unchanged.or_else(|| (!self.is_empty()).then(fresh))
    }

    /// The node in the input that these hints descend from.
    pub fn origin(&self) -> Option<Md> {
        self.origin
    }

    /// The same properties for a copy of the loop, which needs an id of its own.
    pub fn for_copy(&self) -> Self {
        Self { source: None, ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.properties.is_empty()
    }

    pub fn properties(&self) -> &[MdOperand] {
        &self.properties
    }

    pub fn of_kind(&self, module: &Module, kind: PropertyKind) -> impl Iterator<Item = Md> {
        let properties = self.properties.iter().filter(move |&&property| PropertyKind::of(module, property) == kind);
        properties.filter_map(|property| property.node())
    }

    pub fn has_request(&self, module: &Module) -> bool {
        self.of_kind(module, PropertyKind::Request).next().is_some()
    }

    /// The first property with this name, such as `llvm.loop.unroll.count`.
    pub fn find(&self, module: &Module, name: &str) -> Option<Md> {
        let mut nodes = self.properties.iter().filter_map(|property| property.node());
        nodes.find(|&node| module.md_tag(node) == Some(name.as_bytes()))
    }

    pub fn must_progress(&self, module: &Module) -> bool {
        self.find(module, MUST_PROGRESS).is_some()
    }

    /// Where the loop statement starts.
    pub fn location(&self, module: &Module) -> Option<SourceLocation> {
        self.of_kind(module, PropertyKind::Note).find_map(|node| module.source_location(node))
    }

    pub fn is_follow_up(module: &Module, property: Md) -> bool {
        module.md_tag(property).is_some_and(|name| name.windows(9).any(|it| it == b".followup"))
    }

    /// The properties that a follow-up property hands on. Clang has written them in place, and as a loop id.
    pub fn followed_by(module: &Module, follow_up: Md) -> Vec<Md> {
        let nodes = |operands: &[MdOperand]| operands.iter().filter_map(|operand| operand.node()).collect::<Vec<_>>();
        let unwrap = |node| Self::from_id(module, node).map_or(vec![node], |inner| nodes(&inner.properties));
        nodes(module.md_operands(follow_up)).into_iter().flat_map(unwrap).collect()
    }

    /// The requests, with those that wait in follow-ups in place of the follow-ups themselves.
    pub fn all_requests(&self, module: &Module) -> Vec<Md> {
        let (mut found, mut next): (Vec<Md>, _) = (self.of_kind(module, PropertyKind::Request).collect(), 0);
        let is_follow_up = |request| Self::is_follow_up(module, request);
        while let Some(&request) = found.get(next).filter(|_| found.len() < MAX_REQUESTS) {
            // What a jam hands to the inner loop is that loop's own request.
            let is_own = module.md_tag(request) != Some(FOR_INNER_LOOP.as_bytes());
            for inner in
                (is_own && is_follow_up(request)).then(|| Self::followed_by(module, request)).into_iter().flatten()
            {
                if PropertyKind::of(module, MdOperand::Node(inner)) == PropertyKind::Request && !found.contains(&inner)
                {
                    found.push(inner);
                }
            }
            next += 1;
        }
        found.retain(|&request| !is_follow_up(request));
        found
    }

    /// What a jam of this loop hands to the loop inside. Clang moves the pragmas of the first inner loop here.
    pub fn requests_for_inner_loop(&self, module: &Module) -> Vec<Md> {
        let handed_on = self.find(module, FOR_INNER_LOOP).into_iter().flat_map(|list| Self::followed_by(module, list));
        handed_on.filter(|&it| PropertyKind::of(module, MdOperand::Node(it)) == PropertyKind::Request).collect()
    }

    pub fn with(mut self, property: Md) -> Self {
        self.properties.push(MdOperand::Node(property));
        self
    }

    /// These hints without the properties whose names `unwanted` accepts.
    pub fn without(&self, module: &Module, unwanted: impl Fn(&[u8]) -> bool) -> Self {
        self.filtered(|property| !property.node().and_then(|node| module.md_tag(node)).is_some_and(&unwanted))
    }

    pub fn without_promises(&self, module: &Module) -> Self {
        self.filtered(|property| PropertyKind::of(module, property) != PropertyKind::Promise)
            .without_handed_on(module, |_| true)
    }

    pub fn without_progress(&self, module: &Module) -> Self {
        self.without_promise(module, MUST_PROGRESS)
    }

    /// For a pass that moves the start of an iteration or mixes iterations.
    pub fn without_parallel_accesses(&self, module: &Module) -> Self {
        self.without_promise(module, PARALLEL_ACCESSES)
    }

    fn without_promise(&self, module: &Module, promise: &str) -> Self {
        let is_lost = |name: &[u8]| name == promise.as_bytes();
        self.without(module, is_lost).without_handed_on(module, is_lost)
    }

    /// Takes the promises with these names out of the follow-ups, from which LLVM would bring them back.
    pub(super) fn without_handed_on(mut self, module: &Module, is_lost: impl Fn(&[u8]) -> bool) -> Self {
        let mut budget = FOLLOW_UP_BUDGET;
        self.properties.retain_mut(|property| {
            let Some(list) = property.node().filter(|&node| Self::is_follow_up(module, node)) else { return true };
            strip(module, list, &is_lost, &mut budget).map(|list| *property = MdOperand::Node(list)).is_some()
        });
        self
    }

    pub(super) fn filtered(&self, keep: impl Fn(MdOperand) -> bool) -> Self {
        Self { properties: self.properties.iter().copied().filter(|&each| keep(each)).collect(), ..*self }
    }

    pub fn holds(&self, module: &Module, property: Md) -> bool {
        self.properties.iter().filter_map(|own| own.node()).any(|own| module.same_node(own, property))
    }
}

/// A follow-up, or a loop id inside one, without the promises that are lost.
fn strip(module: &Module, list: Md, is_lost: &impl Fn(&[u8]) -> bool, budget: &mut u32) -> Option<Md> {
    *budget = budget.checked_sub(1)?;
    let (old, is_id) = (module.md_operands(list), |node| module.md_operands(node).first() == Some(&MdOperand::This));
    let keep = |&operand: &MdOperand| match operand {
        MdOperand::Node(node) if Hints::is_follow_up(module, node) || is_id(node) => {
            strip(module, node, is_lost, budget).map(MdOperand::Node)
        }
        MdOperand::Node(node) if PropertyKind::of(module, operand) == PropertyKind::Promise => {
            (!module.md_tag(node).is_some_and(is_lost)).then_some(operand)
        }
        _ => Some(operand),
    };
    Some(match old.iter().filter_map(keep).collect::<Vec<_>>() {
        new if new == old => list,
        new if is_id(list) => module.distinct_tuple(new),
        new => module.tuple(new),
    })
}
