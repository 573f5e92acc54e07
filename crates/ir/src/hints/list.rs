//! All the properties of one loop, and what they say together.

use super::{Bookkeeping, Factor, Promise, Property, PropertyKind, Request, Transform};
use crate::{Md, MdOperand, Module, SourceLocation};

/// The properties of one loop: the operands of its `!llvm.loop` node after the first.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The node that these came from. It is written again if the properties are still its own.
    source: Option<Md>,
    /// The same, but kept in copies of the loop too.
    origin: Option<Md>,
    pub(super) properties: Vec<MdOperand>,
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
    pub(super) fn for_copy(&self) -> Self {
        Self { source: None, ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.properties.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = Md> {
        self.properties.iter().filter_map(|property| property.node())
    }

    /// Each property, with its node.
    pub fn properties(&self, module: &Module) -> impl Iterator<Item = (Md, Property)> {
        self.nodes().map(|node| (node, Property::of(module, node)))
    }

    pub fn of_kind(&self, module: &Module, kind: PropertyKind) -> impl Iterator<Item = Md> {
        self.nodes().filter(move |&node| PropertyKind::of(module, MdOperand::Node(node)) == kind)
    }

    pub fn has_request(&self, module: &Module) -> bool {
        self.of_kind(module, PropertyKind::Request).next().is_some()
    }

    pub fn has(&self, module: &Module, wanted: &Property) -> bool {
        self.properties(module).any(|(_, property)| property == *wanted)
    }

    /// The first property with this name. For those that a tool has made up for itself.
    pub fn find(&self, module: &Module, name: &str) -> Option<Md> {
        self.nodes().find(|&node| module.md_tag(node) == Some(name.as_bytes()))
    }

    /// The nodes that make this promise.
    pub fn promises(&self, module: &Module, promise: Promise) -> impl Iterator<Item = Md> {
        self.nodes().filter(move |&node| module.md_tag(node) == Some(promise.name().as_bytes()))
    }

    pub fn must_progress(&self, module: &Module) -> bool {
        self.promises(module, Promise::MustProgress).next().is_some()
    }

    /// Where the loop statement starts.
    pub fn location(&self, module: &Module) -> Option<SourceLocation> {
        self.of_kind(module, PropertyKind::Note).find_map(|node| module.source_location(node))
    }

    /// What is asked of unrolling or jamming now. A ban comes before a count, that before `full`, and that before `enable`.
    pub fn factor(&self, module: &Module, transform: Transform) -> Option<Factor> {
        let factors = self.properties(module).filter_map(|(_, property)| match (property, transform) {
            (Property::Request(Request::Unroll(factor)), Transform::Unroll) => Some(factor),
            (Property::Request(Request::Jam(factor)), Transform::Jam) => Some(factor),
            _ => None,
        });
        factors.min_by_key(|factor| match factor {
            Factor::Never => 0,
            Factor::Count(_) => 1,
            Factor::Full => 2,
            Factor::Any => 3,
        })
    }

    /// Whether the loop asks for anything of LLVM's that a transformation which nobody asked for could get in the way of.
    pub fn has_plans(&self, module: &Module) -> bool {
        self.properties(module).any(|(_, property)| property.is_plan())
    }

    pub fn estimated_trip_count(&self, module: &Module) -> Option<u64> {
        self.properties(module).find_map(|(_, property)| match property {
            Property::Bookkeeping(Bookkeeping::EstimatedTripCount(count)) => Some(count),
            _ => None,
        })
    }

    /// What the pragmas of the loop ask for, now or in follow-ups, without what clang adds to them by itself.
    pub fn requests(&self, module: &Module) -> Vec<Request> {
        let properties: Vec<Property> = self.all_requests(module).iter().map(|&it| Property::of(module, it)).collect();
        let scalable = properties.contains(&Property::Scalable(true));
        let mut requests = Vec::new();
        for property in properties {
            let request = match property {
                Property::Request(Request::Width { lanes: 1, .. }) if !scalable => Request::Vectorize(false),
                Property::Request(Request::Width { lanes, .. }) => Request::Width { lanes, scalable },
                Property::Request(request) => request,
                _ => continue,
            };
            if !requests.contains(&request) {
                requests.push(request);
            }
        }
        let is_unrolled = requests.iter().any(Request::unrolls);
        let has_width = requests.iter().any(|it| matches!(it, Request::Width { .. }));
        requests.retain(|request| match request {
            Request::Unroll(Factor::Never) => !is_unrolled,
            Request::Vectorize(true) => !has_width,
            _ => true,
        });
        requests
    }

    pub fn with(mut self, property: Md) -> Self {
        self.properties.push(MdOperand::Node(property));
        self
    }

    pub fn without(&self, module: &Module, is_unwanted: impl Fn(&Property) -> bool) -> Self {
        self.filtered(|property| !property.node().is_some_and(|node| is_unwanted(&Property::of(module, node))))
    }

    /// These hints without a promise, which their follow-ups then do not make either.
    pub fn without_promise(&self, module: &Module, promise: Promise) -> Self {
        self.without_promises(module, |it| it == promise)
    }

    pub(super) fn without_promises(&self, module: &Module, is_lost: impl Fn(Promise) -> bool) -> Self {
        self.without(module, |property| matches!(*property, Property::Promise(promise) if is_lost(promise)))
            .without_handed_on(module, is_lost)
    }

    pub(super) fn filtered(&self, keep: impl Fn(MdOperand) -> bool) -> Self {
        Self { properties: self.properties.iter().copied().filter(|&each| keep(each)).collect(), ..*self }
    }

    pub fn holds(&self, module: &Module, property: Md) -> bool {
        self.nodes().any(|own| module.same_node(own, property))
    }
}
