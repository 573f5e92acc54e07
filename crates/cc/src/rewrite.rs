//! Our two edits of the module: before LLVM simplifies it, and after.

use backedge_ir::{
    Attr, Block, Bookkeeping, Factor, Function, GlobalId, Hints, Item, Linkage, Md, Module, Promise, Property,
    PropertyKind, Request,
};
use backedge_text::{ParseError, Part, Writer, read_function, read_module};
use rustc_hash::FxHashSet;

use super::source_loops::{Extent, SourceLoops};
use super::{Retreat, markers, progress, transform};

/// Set by a compilation for link-time optimization, which LLVM's simplification pretends to be.
const SPLIT_FLAG: &[u8] = b"EnableSplitLTOUnit";

impl From<ParseError> for Retreat {
    fn from(error: ParseError) -> Self {
        Self(format!("clang's IR cannot be read: line {}: {}", error.line, error.message))
    }
}

/// The front end's IR with markers in place of its requests, unless it has none.
pub fn mark(mut ir: Vec<u8>, unrolls: bool) -> Result<Option<(Vec<u8>, SourceLoops)>, Retreat> {
    ir.extend(markers::DECLARATIONS.as_bytes());
    let module = read_without_summary(ir)?;
    let mut loops = SourceLoops { has_split_flag: module.flag(SPLIT_FLAG).is_some(), ..SourceLoops::default() };
    let functions = module.definitions().map(|id| Ok((id, read_function(&module, id)?)));
    let mut functions: Vec<(GlobalId, Function)> = functions.collect::<Result<_, ParseError>>()?;
    let near_endless = progress::loops_near_endless_ones(&functions);
    for ((_, func), near_endless) in functions.iter_mut().zip(&near_endless) {
        mark_function(func, near_endless, unrolls, &mut loops);
    }
    if loops.hinted.is_empty() {
        return Ok(None);
    }
    loops.choose_remark_columns();
    let mut functions = functions.into_iter();
    let ir = print(&module, |_, _| Ok(functions.next().expect("the parts have the same functions").1))?;
    Ok(Some((ir, loops)))
}

fn mark_function(func: &mut Function, near_endless: &FxHashSet<Block>, unrolls: bool, loops: &mut SourceLoops) {
    let (module, forest) = (func.module, func.loops());
    let requests_of = |hints: &Hints| {
        let is_pragma = |request: &Request| unrolls || *request != Request::Unroll(Factor::Never);
        hints.requests(module).into_iter().filter(is_pragma).collect::<Vec<_>>()
    };
    func.lift_edge_data();
    func.drop_unowned_hints();
    for warning in func.take_hint_warnings() {
        let hints = Hints::from_id(module, warning.id).unwrap_or_default();
        if let requests @ [_, ..] = &requests_of(&hints)[..] {
            let source = loops.add(func.name().into(), Extent::of(module, &hints), requests.to_vec());
            source.leave_alone(&format!("it belongs to no loop, as {}", warning.reason));
        }
    }
    for id in forest.all() {
        let header = forest.header(id);
        let hints = func.loop_hints(header).clone();
        // Clang moves what the first inner loop asks for after a jam to the outer loop, where a refusal would lose it.
        let first_inner = forest.children(id).iter().map(|&inner| forest.header(inner)).min();
        if let (moved @ [_, ..], Some(inner)) = (&hints.requests_for_inner_loop(module)[..], first_inner) {
            func.overrule_hints(inner, moved.iter().copied().fold(func.loop_hints(inner).clone(), Hints::with));
        }

        let (requests, extent) = (requests_of(&hints), Extent::of(module, &hints));
        if requests.is_empty() {
            loops.others.extend(extent.map(|extent| extent.start));
            if near_endless.contains(&header) {
                func.overrule_hints(header, hints.without_promise(module, Promise::MustProgress));
            }
            continue;
        }
        if func.has_attr(Attr::OptNone) {
            loops.add(func.name().into(), extent, requests).leave_alone("the function is not optimized");
            continue;
        }
        let notes = || hints.of_kind(module, PropertyKind::Note);
        markers::insert(func, header, loops.hinted.len(), &flat_properties(module, &hints, &requests), notes().next());
        func.overrule_hints(header, notes().fold(Hints::EMPTY, Hints::with));
        let source = loops.add(func.name().into(), extent, requests);
        (source.is_near_endless_loop, source.was_nest) = (near_endless.contains(&header), first_inner.is_some());
    }
    func.lower_edge_data();
}

/// The promises and requests, all side by side. A request in a follow-up would be lost if the one before it were refused.
fn flat_properties(module: &Module, hints: &Hints, requests: &[Request]) -> Vec<Md> {
    let is_unrolled = requests.iter().any(Request::unrolls);
    let is_asked = |&property: &Md| match Property::of(module, property) {
        Property::Bookkeeping(Bookkeeping::IsVectorized) => false,
        Property::Request(Request::Unroll(Factor::Never)) => !is_unrolled,
        _ => true,
    };
    let asked = hints.all_requests(module).into_iter().filter(is_asked);
    hints.of_kind(module, PropertyKind::Promise).chain(asked).collect()
}

/// The simplified IR with its markers turned into requests again, and those that are ours carried out.
pub fn transform(ir: Vec<u8>, loops: &mut SourceLoops) -> Result<Vec<u8>, Retreat> {
    let mut module = read_without_summary(ir)?;
    if !loops.has_split_flag {
        remove_flag(&mut module, SPLIT_FLAG);
    }
    let mut unheard = loops.clone();
    print(&module, |writer, id| {
        let mut func = read_function(&module, id)?;
        // Such a body is there only to be inlined. No code comes of it, so nothing is said of its loops.
        let is_dropped = module.global(id).linkage == Linkage::AvailableExternally;
        transform::run(&mut func, writer, if is_dropped { &mut unheard } else { loops })?;
        Ok(func)
    })
}

/// IR whose debug info LLVM will strip as it reads it, since it no longer says which version that is in.
pub fn disown_debug_info(ir: Vec<u8>) -> Result<Vec<u8>, Retreat> {
    let mut module = read_module(ir)?;
    remove_flag(&mut module, b"Debug Info Version");
    print(&module, |_, id| Ok(read_function(&module, id)?))
}

fn read_without_summary(ir: Vec<u8>) -> Result<Module, ParseError> {
    let mut module = read_module(ir)?;
    module.items.retain(|item| !matches!(item, Item::Summary(_)));
    Ok(module)
}

fn remove_flag(module: &mut Module, name: &[u8]) {
    let Some(flag) = module.flag(name) else { return };
    for item in &mut module.items {
        if let Item::NamedMetadata(_, nodes) = item {
            nodes.retain(|&node| node != flag);
        }
    }
}

/// On one thread, as the build tool is using the others.
fn print<'m>(
    module: &'m Module,
    mut function: impl FnMut(&Writer, GlobalId) -> Result<Function<'m>, Retreat>,
) -> Result<Vec<u8>, Retreat> {
    let writer = Writer::new(module);
    let chunk = |part| match part {
        Part::Items(range) => Ok(writer.print_items(range)?),
        Part::Function(id) => Ok(writer.print_function(&function(&writer, id)?)),
    };
    let chunks = writer.parts().into_iter().map(chunk).collect::<Result<Vec<_>, Retreat>>()?;
    Ok(writer.join(chunks))
}
