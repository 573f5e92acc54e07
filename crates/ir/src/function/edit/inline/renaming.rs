//! The metadata that each inlined copy needs its own of: source locations, which say where they were inlined, no-alias
//! scopes, which held for one call, access groups, and the ids of assignments.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{
    Attachment, AttachmentKind, Attachments, Constant, DebugRecord, Function, Inst, Md, MdKind, MdNode, MdOperand,
    Module, Op, Type, Value,
};

/// Code that has been inlined more often than this gets the location of the call.
const MAX_INLINED_AT: usize = 128;
/// How deeply the properties of a loop are searched for locations and access groups.
const MAX_PROPERTY_DEPTH: usize = 16;
/// A `!noalias` list is cut off here, or it would grow with each level of inlining.
const MAX_SCOPES: usize = 32;

pub(super) struct Renaming<'m> {
    module: &'m Module,
    /// `None` in a caller without debug info, which then gets none from the callee.
    call_location: Option<Md>,
    inlined_at: Option<Md>,
    callee_has_debug_info: bool,
    /// What the call said of all the memory that it touches.
    inherited: SmallVec<[(MdKind, Md); 3]>,
    nodes: FxHashMap<Md, Md>,
    scopes: Vec<Md>,
    declared: FxHashSet<Md>,
}

impl<'m> Renaming<'m> {
    pub fn new(func: &Function<'m>, call: Inst, callee: &Function) -> Self {
        let module = func.module;
        let subprogram = |func: &Function| module.attached(func.own_attachments, MdKind::Dbg);
        let call_location =
            subprogram(func).map(|scope| func.location(call).unwrap_or_else(|| module.no_line_in(scope)));
        // Iterations that were independent would share the callee's stack slots.
        let shares_slots = || {
            callee.all_insts().any(|inst| matches!(callee.op(inst), Op::Alloca { .. }))
                || callee.header().attributes.parameters.iter().any(|&set| module.has_attr(set, crate::Attr::ByVal))
        };
        let inherit =
            |kind| Some((kind, func.attached(call, kind).filter(|_| kind != MdKind::AccessGroup || !shares_slots())?));
        Self {
            module,
            call_location,
            inlined_at: None,
            callee_has_debug_info: subprogram(callee).is_some(),
            inherited: [MdKind::AliasScope, MdKind::NoAlias, MdKind::AccessGroup]
                .into_iter()
                .filter_map(inherit)
                .collect(),
            nodes: FxHashMap::default(),
            scopes: Vec::new(),
            declared: FxHashSet::default(),
        }
    }

    pub fn location_of(&mut self, callee: &Function, inst: Inst) -> Option<Md> {
        let call_location = self.call_location?;
        match callee.location(inst).filter(|_| self.callee_has_debug_info) {
            Some(own) => self.location(own, 0).or(Some(call_location)),
            None => (!self.callee_has_debug_info || callee.op(inst).call_site().is_some()).then_some(call_location),
        }
    }

    /// The same place, with the call at the end of its chain of `inlinedAt`.
    fn location(&mut self, own: Md, depth: usize) -> Option<Md> {
        let module = self.module;
        if let Some(&known) = self.nodes.get(&own) {
            return Some(known);
        }
        let call = self.call_location.filter(|_| depth < MAX_INLINED_AT && self.callee_has_debug_info)?;
        let outer = match module.md_field(own, "inlinedAt").and_then(MdOperand::node) {
            Some(outer) => self.location(outer, depth + 1)?,
            // Two calls on one line and column are still two.
            None => *self
                .inlined_at
                .get_or_insert_with(|| module.add_node(MdNode { distinct: true, ..module.node(call).clone() })),
        };
        let new = module.add_node(module.with_field(own, "inlinedAt", MdOperand::Node(outer)));
        self.nodes.insert(own, new);
        Some(new)
    }

    pub fn record(&mut self, record: &DebugRecord) -> Option<DebugRecord> {
        let mut copy = DebugRecord { source: self.location(record.source, 0)?, ..record.clone() };
        if let Some(assignment) = &mut copy.assignment {
            assignment.id = self.fresh(assignment.id);
        }
        Some(copy)
    }

    pub fn attachments_of(&mut self, callee: &Function, inst: Inst) -> Attachments {
        let (module, own) = (self.module, callee.attachments(inst));
        if self.inherited.is_empty() && own.iter().all(|it| it.0 == MdKind::Tbaa.into()) {
            return callee.notes[inst].attachments;
        }
        let rename = |&(kind, node): &Attachment| {
            let AttachmentKind::Known(known) = kind else { return Some((kind, node)) };
            let node = match known {
                MdKind::AliasScope | MdKind::NoAlias => self.scope_list(node),
                MdKind::AccessGroup => self.property(MdOperand::Node(node))?.node()?,
                MdKind::AssignId if self.call_location.is_some() => self.fresh(node),
                MdKind::Prof if callee.op(inst).call_site().is_none() => node,
                // These speak of the callee as a whole, of the id of one of its loops, or of all the calls to it.
                MdKind::NoFree | MdKind::ParallelLoopAccess | MdKind::Prof | MdKind::AssignId => return None,
                _ => node,
            };
            Some((kind, node))
        };
        let mut list = module.intern_attachments(&own.iter().filter_map(rename).collect::<SmallVec<[_; 6]>>());
        for &(kind, added) in self.inherited.iter().filter(|_| !callee.memory_access(inst).is_empty()) {
            list =
                module.with_attachment(list, kind, Some(module.join_lists(kind, module.attached(list, kind), added)));
        }
        list
    }

    /// A property of a loop, or a list of access groups.
    pub fn property(&mut self, operand: MdOperand) -> Option<MdOperand> {
        self.nested_property(operand, 0)
    }

    fn nested_property(&mut self, operand: MdOperand, depth: usize) -> Option<MdOperand> {
        let (module, Some(id)) = (self.module, operand.node()) else { return Some(operand) };
        let node = module.node(id);
        let new = match self.nodes.get(&id) {
            Some(&known) => known,
            None if module.md_is(id, "DILocation") => self.location(id, 0)?,
            None if node.kind.is_some() || depth == MAX_PROPERTY_DEPTH => id,
            None if node.distinct && node.operands.is_empty() => self.fresh(id),
            None => {
                let operands: Vec<_> =
                    node.operands.iter().filter_map(|&it| self.nested_property(it, depth + 1)).collect();
                let distinct = node.distinct || operands.contains(&MdOperand::This);
                let new = if operands == node.operands {
                    id
                } else {
                    module.add_node(MdNode { operands, distinct, ..MdNode::default() })
                };
                *self.nodes.entry(id).or_insert(new)
            }
        };
        Some(MdOperand::Node(new))
    }

    fn fresh(&mut self, node: Md) -> Md {
        let module = self.module;
        *self
            .nodes
            .entry(node)
            .or_insert_with(|| module.add_node(MdNode { distinct: true, ..module.node(node).clone() }))
    }

    fn scope_list(&mut self, list: Md) -> Md {
        let module = self.module;
        if let Some(&known) = self.nodes.get(&list) {
            return known;
        }
        let mut rename = |scope: Md| {
            *self.nodes.entry(scope).or_insert_with(|| {
                let domain_and_name = module.md_operands(scope).iter().copied().skip(1);
                *self.scopes.push_mut(module.distinct_tuple([MdOperand::This].into_iter().chain(domain_and_name)))
            })
        };
        let new = module
            .tuple(module.md_operands(list).iter().filter_map(|it| it.node()).map(|it| MdOperand::Node(rename(it))));
        *self.nodes.entry(list).or_insert(new)
    }

    /// The operand for the copy of a declaration of these scopes.
    pub fn declaration(&mut self, list: Md) -> Value {
        let list = self.scope_list(list);
        self.declared.extend(self.module.md_operands(list).iter().filter_map(|it| it.node()));
        self.module.intern_constant(Type::METADATA, &Constant::Metadata(MdOperand::Node(list)))
    }

    /// The scopes that began with the call itself.
    pub fn undeclared_scopes(&self) -> impl Iterator<Item = Md> {
        self.scopes.iter().copied().filter(|scope| !self.declared.contains(scope))
    }
}

impl Module {
    /// The scopes or the access groups of both nodes.
    pub fn join_lists(&self, kind: MdKind, own: Option<Md>, added: Md) -> Md {
        let Some(own) = own else { return added };
        let members = |node| match self.md_operands(node) {
            [] if kind == MdKind::AccessGroup => SmallVec::<[MdOperand; 8]>::from_slice(&[MdOperand::Node(node)]),
            list => list.into(),
        };
        // To leave a scope out of `!alias.scope` would claim more, and not less.
        let limit = if kind == MdKind::NoAlias { MAX_SCOPES } else { usize::MAX };
        self.tuple(members(added).into_iter().chain(members(own)).take(limit))
    }
}
