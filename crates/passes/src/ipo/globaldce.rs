//! `globaldce` and `elim-avail-extern`: remove the globals, and the bodies, that the program does not need.
//!
//! A global is needed if another module may count on it, if metadata names it, if a needed one names it, or if it shares
//! a comdat with a needed one. Declarations of intrinsics stay, since later passes may call them.

use backedge_analysis::references::{globals_in, globals_named_by, globals_used_in};
use backedge_ir::{
    Attr, Constant, DebugLocation, DebugRecord, EntitySet, Function, GlobalId, GlobalKind, Item, Linkage, Md,
    MdOperand, Module, Symbol, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use crate::context::Context;

pub const OPTIONS: &[&str] = &["vfe-linkage-unit-visibility"];

pub fn run(program: &mut Program, cx: &mut Context) {
    let module = program.module;
    let bodies: FxHashMap<GlobalId, &Function> = program.functions.iter().map(|func| (func.id, func)).collect();
    let mut comdats: FxHashMap<Symbol, Vec<GlobalId>> = FxHashMap::default();
    for id in module.all_globals() {
        group_of(module, id).into_iter().for_each(|comdat| comdats.entry(comdat).or_default().push(id));
    }
    let mut search = Search {
        module,
        pending: module.all_globals().filter(|&id| is_root(module, id)).collect(),
        nodes: FxHashSet::default(),
    };
    search.visit_module_metadata();
    let mut needed = EntitySet::new();
    while let Some(id) = search.pending.pop() {
        if needed.insert(id) {
            search
                .pending
                .extend(group_of(module, id).and_then(|comdat| comdats.remove(&comdat)).into_iter().flatten());
            globals_named_by(module, id, &mut |named| search.pending.push(named));
            module.attachments(module.global(id).attachments).iter().for_each(|it| search.visit_node(it.1));
            bodies.get(&id).into_iter().for_each(|func| search.visit_body(func));
        }
    }
    let unneeded: Vec<GlobalId> = module.all_globals().filter(|&id| !needed.contains(id)).collect();
    cx.count("globals removed", unneeded.len());
    unneeded.iter().for_each(|&id| module.remove_global(id));
    program.functions.retain(|func| needed.contains(func.id));
    program.functions.iter_mut().filter(|_| !unneeded.is_empty()).for_each(forget_removed_locations);
}

/// A definition that another module has too is of use only until its calls have been inlined.
pub fn drop_available_bodies(program: &mut Program, cx: &mut Context) {
    let module = program.module;
    keep_uninlined_bodies(program);
    let is_available = |id| module.global(id).linkage == Linkage::AvailableExternally;
    // An alias needs a definition, and so does the address of a block.
    let mut pinned: FxHashSet<GlobalId> = FxHashSet::default();
    for id in
        module.all_globals().filter(|&id| matches!(module.global(id).kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_)))
    {
        pinned.insert(id);
        globals_named_by(module, id, &mut |target| _ = pinned.insert(target));
    }
    let is_dropped = |id| is_available(id) && !pinned.contains(&id) && !module.address_taken_labels.contains_key(&id);
    program.functions.retain(|func| !is_dropped(func.id));
    for id in module.all_globals().filter(|&id| is_dropped(id)) {
        cx.count("definitions dropped", 1);
        module.make_declaration(id);
    }
}

/// No module need define a function that is always to be inlined. So where a call has had to stay, it gets a local copy.
fn keep_uninlined_bodies(program: &mut Program) {
    let module = program.module;
    let is_at_risk =
        |func: &Function| func.global().linkage == Linkage::AvailableExternally && func.has_attr(Attr::AlwaysInline);
    if !program.functions.iter().any(is_at_risk) {
        return;
    }
    // One that calls itself may be a wrapper of the real definition.
    let (mut called, mut means_original) = (EntitySet::new(), EntitySet::new());
    for func in &program.functions {
        globals_used_in(func, |id, call| {
            if call.is_some() && id != func.id { &mut called } else { &mut means_original }.insert(id);
        });
    }
    module.all_globals().for_each(|id| globals_named_by(module, id, &mut |named| _ = means_original.insert(named)));
    let is_kept =
        |func: &&mut Function| is_at_risk(func) && called.contains(func.id) && !means_original.contains(func.id);
    program.functions.iter_mut().filter(is_kept).for_each(Function::make_internal);
}

/// An alias is a symbol in the section of what it stands for, so it shares that one's comdat.
fn group_of(module: &Module, mut id: GlobalId) -> Option<Symbol> {
    let mut seen = FxHashSet::default();
    while matches!(module.global(id).kind, GlobalKind::Alias(_)) && seen.insert(id) {
        globals_named_by(module, id, &mut |target| id = target);
    }
    module.comdat_of(id)
}

fn is_root(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    let is_declaration = match &global.kind {
        GlobalKind::Function(header) => header.body.is_none(),
        kind => matches!(kind, GlobalKind::Variable { initializer: None, .. }),
    };
    let is_discardable = global.is_local()
        || matches!(global.linkage, Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::AvailableExternally);
    module.global_name_bytes(id).starts_with(b"llvm.") || !(is_declaration || is_discardable)
}

struct Search<'m> {
    module: &'m Module,
    pending: Vec<GlobalId>,
    nodes: FxHashSet<Md>,
}

impl Search<'_> {
    /// Every numbered node is written out, whether or not anything still names it.
    fn visit_module_metadata(&mut self) {
        let (module, source) = (self.module, &self.module.source_metadata);
        let may_name_global =
            |&number: &u32| source.text(number).is_some_and(|text| module.source()[text.range()].contains(&b'@'));
        source.numbers().filter(may_name_global).for_each(|number| self.visit_operands(Md::numbered(number)));
        for item in &module.items {
            if let Item::NamedMetadata(_, nodes) = item {
                nodes.iter().for_each(|&node| self.visit_node(node));
            }
        }
    }

    fn visit_node(&mut self, node: Md) {
        if node.number().is_none() && self.nodes.insert(node) {
            self.visit_operands(node);
        }
    }

    fn visit_operands(&mut self, node: Md) {
        let (module, mut nodes) = (self.module, vec![node]);
        while let Some(node) = nodes.pop() {
            for &operand in module.md_operands(node) {
                match operand {
                    MdOperand::Constant(value) => globals_in(module, value, &mut |id| self.pending.push(id)),
                    MdOperand::Node(inner) | MdOperand::List(inner)
                        if inner.number().is_none() && self.nodes.insert(inner) =>
                    {
                        nodes.push(inner)
                    }
                    _ => {}
                }
            }
        }
    }

    fn visit_body(&mut self, func: &Function) {
        let module = self.module;
        globals_used_in(func, |id, _| self.pending.push(id));
        for inst in func.all_insts() {
            func.attachments(inst).iter().for_each(|it| self.visit_node(it.1));
            for operand in func.operands(inst).filter(|_| func.op(inst).call_site().is_some()) {
                match module.constant(operand) {
                    Some(&Constant::Metadata(MdOperand::Node(node))) => self.visit_node(node),
                    Some(&Constant::Metadata(MdOperand::Constant(value))) => {
                        globals_in(module, value, &mut |id| self.pending.push(id))
                    }
                    _ => {}
                }
            }
        }
        for header in func.blocks().filter(|&block| func.hints_are_lifted() && func.is_loop_header(block)) {
            func.loop_hints(header).nodes().for_each(|node| self.visit_node(node));
        }
    }
}

/// Debug info keeps no global alive, so a variable that held the address of one that has gone has no location.
fn forget_removed_locations(func: &mut Function) {
    let module = func.module;
    let forget = |location: &mut DebugLocation| {
        let values: &mut [Value] = match location {
            DebugLocation::Value(value) => std::slice::from_mut(value),
            DebugLocation::List(values) => values,
            DebugLocation::Node(_) => &mut [],
        };
        for value in values {
            let own = *value;
            globals_in(module, own, &mut |id| {
                *value = if module.is_removed(id) { module.poison(module.constant_type(own)) } else { *value }
            });
        }
    };
    let mended = |(id, record): (_, &DebugRecord)| {
        let mut new = record.clone();
        forget(&mut new.location);
        new.assignment.iter_mut().for_each(|assignment| forget(&mut assignment.address));
        (new != *record).then_some((id, new))
    };
    for (id, record) in func.all_records().filter_map(mended).collect::<Vec<_>>() {
        func.set_record(id, Some(record));
    }
}
