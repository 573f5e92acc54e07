//! A module made ready to run. It is shared by any number of runs, and prepares each function when one first needs it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use backedge_ir::{
    Function, GlobalId, Identifier, Inst, Intrinsic, Item, Md, MdKind, Module, SourceLocation, Type, tbaa,
};
use backedge_text::{LocalNames, ParseError, describe_inst, describe_type, read_function};
use rustc_hash::FxHashMap;

use crate::code::{Code, Contract, Parameter, Step, ValueFacts};
use crate::library::Routine;
use crate::shape::{Leaf, Shape};
use crate::stop::{Check, Place, Run, unsupported};

/// How many values `vscale` can have: the first powers of two.
pub(crate) const VSCALES: usize = 5;

/// A `!tbaa` tag, by its position in the program's list from one. Zero is no tag.
pub(crate) type TagId = u16;

#[derive(Clone, Copy)]
pub(crate) enum Body {
    /// By its position among the definitions.
    Defined(usize),
    Intrinsic(Option<Intrinsic>),
    Library(Routine),
    Unknown,
    /// Whatever a pointer of the input leads to. Its id is that of the caller.
    Pointed,
    /// Inline assembly. Its id is that of the caller.
    Assembly,
}

/// A function that the module defines or declares.
pub(crate) struct Callee {
    pub id: GlobalId,
    pub body: Body,
    pub contract: Contract,
    /// What stands for an unknown function if there is no environment.
    pub system: Option<Routine>,
}

pub struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) functions: Vec<Function<'m>>,
    /// For each function, and each value of `vscale` by its logarithm.
    codes: Vec<[OnceCell<Box<Code>>; VSCALES]>,
    vscale: Cell<u32>,
    /// Whether the sums and products of all loops may be reordered, or those of all functions.
    pub(crate) reorders_loops: bool,
    pub(crate) reorders_callees: OnceCell<bool>,
    pub(crate) keeps_variables_in_registers: bool,
    /// Whether [`Check::Undef`] is on.
    pub(crate) tracks_undef: bool,
    /// How many runs have been started.
    pub(crate) runs: Cell<u64>,
    callees: RefCell<FxHashMap<GlobalId, Rc<Callee>>>,
    positions: FxHashMap<GlobalId, usize>,
    ignored: Vec<Check>,
    shapes: RefCell<Shapes>,
    tags: RefCell<Tags>,
    /// Whether stores must leave a history, because some load may claim that its memory never changes.
    pub(crate) has_invariants: bool,
}

/// By type and `vscale`.
type Shapes = FxHashMap<(Type, u32), Option<Rc<Shape>>>;

#[derive(Default)]
struct Tags {
    nodes: Vec<Md>,
    ids: FxHashMap<Md, TagId>,
    compatible: FxHashMap<(TagId, TagId), bool>,
}

impl<'m> Program<'m> {
    /// Reads and verifies every function.
    pub fn new(module: &'m Module, ignored: &[Check]) -> Result<Self, ParseError> {
        let functions = module.definitions().map(|id| read_function(module, id)).collect::<Result<Vec<_>, _>>()?;
        let has_invariants =
            !ignored.contains(&Check::Invariant) && functions.iter().any(crate::code::claims_invariance);
        Ok(Self {
            module,
            codes: functions.iter().map(|_| Default::default()).collect(),
            vscale: Cell::new(1),
            reorders_loops: false,
            reorders_callees: OnceCell::new(),
            keeps_variables_in_registers: true,
            tracks_undef: !ignored.contains(&Check::Undef),
            runs: Cell::new(0),
            callees: RefCell::default(),
            positions: functions.iter().enumerate().map(|(position, func)| (func.id, position)).collect(),
            functions,
            ignored: ignored.to_vec(),
            shapes: RefCell::default(),
            tags: RefCell::default(),
            has_invariants,
        })
    }

    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// Takes each loop to have a hint that lets its floating-point sums and products be reordered. Call it before any run.
    pub fn allow_reordering(&mut self) {
        self.reorders_loops = true;
    }

    /// Makes each load and store of a local variable an access that [can be observed](crate::embedding::Settings).
    pub fn keep_variables_in_memory(&mut self) {
        self.keeps_variables_in_registers = false;
        self.codes.fill_with(Default::default);
    }

    pub fn vscale(&self) -> u32 {
        self.vscale.get()
    }

    /// For the runs that start from now on. It is rounded down to a power of two from 1 to 16.
    pub fn set_vscale(&self, vscale: u32) {
        self.vscale.set(1 << vscale.max(1).ilog2().min(VSCALES as u32 - 1));
    }

    /// The definitions, in the order of the module. A function's *position* is its index here.
    pub fn functions(&self) -> &[Function<'m>] {
        &self.functions
    }

    /// Whether the interpreter's own C library has this function.
    pub fn is_in_library(name: &[u8]) -> bool {
        Routine::named(name).is_some()
    }

    /// Whether this is a function that neither the module nor the interpreter defines.
    pub fn is_unknown_function(&self, id: GlobalId) -> bool {
        self.callee(id).is_some_and(|callee| matches!(callee.body, Body::Unknown))
    }

    /// The scalars that a function takes, each with what is promised of its parameter.
    pub fn parameters(&self, position: usize) -> Vec<(Leaf, Parameter)> {
        let callee = self.callee(self.functions[position].id).expect("a definition is a function");
        let parameters = self.code(position).parameters.iter().zip(&callee.contract.parameters);
        parameters.flat_map(|(operand, said)| operand.leaves().iter().map(|&leaf| (leaf, said.clone()))).collect()
    }

    /// What a function promises of the values that it loads, and of the results of its calls.
    pub fn value_facts(&self, position: usize) -> impl Iterator<Item = &ValueFacts> {
        let steps = self.code(position).steps.iter();
        steps.flat_map(|step| match step {
            Step::Call(call) => vec![&call.access.value, &call.contract.result],
            _ => Vec::from_iter(step.access().map(|access| &access.value)),
        })
    }

    /// Returns the function as it was.
    pub fn replace_function(&mut self, position: usize, func: Function<'m>) -> Function<'m> {
        self.has_invariants |= crate::code::claims_invariance(&func);
        self.codes[position] = Default::default();
        std::mem::replace(&mut self.functions[position], func)
    }

    pub(crate) fn checks(&self, check: Check) -> bool {
        !self.ignored.contains(&check)
    }

    pub(crate) fn code(&self, position: usize) -> &Code {
        self.codes[position][self.vscale().ilog2() as usize].get_or_init(|| Box::new(Code::lower(self, position)))
    }

    pub(crate) fn callee(&self, id: GlobalId) -> Option<Rc<Callee>> {
        let (header, name) = (self.module.global(id).header()?, self.module.global_name_bytes(id));
        let make = || {
            let body = match self.positions.get(&id) {
                Some(&position) => Body::Defined(position),
                None if name.starts_with(b"llvm.") => Body::Intrinsic(header.intrinsic),
                None => Routine::named(name).map_or(Body::Unknown, Body::Library),
            };
            let system = matches!(body, Body::Unknown).then(|| Routine::of_system(name)).flatten();
            Rc::new(Callee { id, body, system, contract: Contract::read(self, &header.attributes) })
        };
        Some(self.callees.borrow_mut().entry(id).or_insert_with(make).clone())
    }

    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        let id = self.module.global_id(Identifier::Name(self.module.symbol(name)));
        self.module.try_global(id).map(|_| id)
    }

    /// The position of the function that is defined with this name.
    pub fn definition_named(&self, name: &[u8]) -> Option<usize> {
        self.positions.get(&self.global_named(name)?).copied()
    }

    pub(crate) fn name_of(&self, id: GlobalId) -> String {
        format!("@{}", self.module.identifier_text(self.module.global_name(id)))
    }

    pub(crate) fn place(&self, position: usize, step: usize) -> Option<Place> {
        let func = self.functions.get(position)?;
        Some(Self::place_in(func, self.code(position).details.get(step)?.inst))
    }

    /// An instruction of a function, as text.
    pub fn place_in(func: &Function, inst: Inst) -> Place {
        let names = LocalNames::new(func);
        let (instruction, block) = (describe_inst(func, &names, inst), names.block(func.block_of(inst)));
        let source = func.source_node(inst).and_then(|node| func.module.whole_source_location(node));
        Place { function: func.name().into_owned(), block, instruction, source }
    }

    /// Where a function is defined, if its debug info says.
    pub fn source_of(&self, function: &str) -> Option<SourceLocation> {
        let func = &self.functions[self.definition_named(function.as_bytes())?];
        self.module.whole_source_location(self.module.attached(func.own_attachments, MdKind::Dbg)?)
    }

    pub fn triple(&self) -> &'m [u8] {
        let triple =
            |item: &Item| if let Item::Triple(triple) = *item { Some(self.module.bytes(triple)) } else { None };
        self.module.items.iter().find_map(triple).unwrap_or_default()
    }

    pub(crate) fn shape(&self, ty: Type) -> Run<Rc<Shape>> {
        let make = || Shape::of(self.module, self.at_vscale(ty)).map(Rc::new);
        match self.shapes.borrow_mut().entry((ty, self.vscale())).or_insert_with(make) {
            Some(shape) => Ok(shape.clone()),
            None => unsupported(format!("values of type {}", describe_type(self.module, ty))),
        }
    }

    /// Past the number that an id can hold, tags count as none.
    pub(crate) fn tag(&self, node: Md) -> TagId {
        let Tags { nodes, ids, .. } = &mut *self.tags.borrow_mut();
        *ids.entry(node).or_insert_with(|| {
            nodes.push(node);
            TagId::try_from(nodes.len()).unwrap_or(0)
        })
    }

    pub(crate) fn tags_are_compatible(&self, a: TagId, b: TagId) -> bool {
        if a == 0 || b == 0 || a == b {
            return true;
        }
        let Tags { nodes, compatible, .. } = &mut *self.tags.borrow_mut();
        let node = |tag| nodes[usize::from(tag) - 1];
        *compatible.entry((a, b)).or_insert_with(|| tbaa::are_compatible(self.module, node(a), node(b)))
    }

    /// The type that a tag accesses, with the struct that it goes through.
    pub(crate) fn describe_tag(&self, tag: TagId) -> String {
        let name = |ty| String::from_utf8_lossy(self.module.md_tag(ty).unwrap_or_default());
        match tbaa::Tag::read(self.module, self.tags.borrow().nodes[usize::from(tag) - 1]) {
            Some(tag) if tag.base != tag.access => {
                format!("\"{}\" at offset {} of \"{}\"", name(tag.access), tag.offset, name(tag.base))
            }
            Some(tag) => format!("\"{}\"", name(tag.access)),
            None => "an unknown type".into(),
        }
    }
}
