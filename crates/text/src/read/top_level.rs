//! The top level of a module.

use backedge_ir::{DataLayout, GlobalId, GlobalKind, Identifier, Item, Module, Span, Type, TypeData};
use rustc_hash::FxHashMap;

use super::attributes::FunctionAttributes;
use super::globals::PendingGlobal;
use super::types::TypeDepths;
use super::{MAX_NESTING, MAX_SOURCE_BYTES, Parser, Reference, check_reference, metadata, scan, shares};
use crate::error::{Fault, Parsed};
use crate::{ParseError, Team};

/// How many metadata nodes make one piece of work for a thread.
const NODES_PER_ITEM: usize = 1024;

/// Reads a module, apart from the bodies of its functions and the insides of its metadata.
pub fn read_module(source: Vec<u8>) -> Result<Module, ParseError> {
    read_module_on(source, &Team::ALONE)
}

/// Like [`read_module`], with the same result, on several threads.
pub fn read_module_on(source: Vec<u8>, team: &Team) -> Result<Module, ParseError> {
    read_module_for(source, team, None)
}

/// Like [`read_module_on`], with a triple that takes the place of the module's own.
pub fn read_module_for(mut source: Vec<u8>, team: &Team, triple: Option<&str>) -> Result<Module, ParseError> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(Fault::new(0, "the input is larger than 2 GiB").locate(&source));
    }
    if source.starts_with(b"\xff\xfe") || source.starts_with(b"\xfe\xff") {
        return Err(Fault::new(0, "this file is in UTF-16; save it as UTF-8").locate(&[]));
    }
    if source.starts_with(b"\xef\xbb\xbf") {
        source.drain(..3);
    }
    let mut module = Module::new(source, metadata::decode_node);
    match read_shares(&module, team, triple).and_then(|shares| install(shares, &mut module)) {
        Ok(()) => Ok(module),
        Err(fault) => Err(fault.locate(module.source())),
    }
}

fn read_shares(module: &Module, team: &Team, triple: Option<&str>) -> Parsed<Vec<Share>> {
    let (mut first, mut parser) = (Share::default(), Parser::at_top_level(module, Span::new(0, module.source().len())));
    first.target_definitions(&mut parser, triple)?;
    shares::read_items(first, &mut parser, team)
}

/// A run of items that has been read, until the parser no longer borrows the module.
#[derive(Default)]
pub(super) struct Share {
    items: Vec<Item>,
    globals: Vec<PendingGlobal>,
    named_types: Vec<(usize, Type)>,
    /// Each numbered node, with the place of its number.
    nodes: Vec<(u32, u32, Span)>,
    references: Vec<(usize, Reference)>,
    /// The place after each `blockaddress`.
    block_addresses: Vec<usize>,
}

impl Share {
    pub fn read(&mut self, parser: &mut Parser, goes_on: impl Fn(&Parser) -> bool) -> Parsed<()> {
        let start = parser.at;
        while goes_on(parser) {
            self.item(parser)?;
        }
        self.references.extend(parser.deferred.iter_mut().flat_map(|deferred| deferred.drain(..)));
        self.block_addresses
            .extend(scan::keyword_uses(&parser.text[start..parser.at], "blockaddress").map(|at| start + at));
        Ok(())
    }

    pub fn defines_types(&self) -> bool {
        !self.named_types.is_empty()
    }

    /// The data layout has to be known before all else, so LLVM too wants these lines first.
    fn target_definitions(&mut self, parser: &mut Parser, given_triple: Option<&str>) -> Parsed<()> {
        let module = parser.module;
        let (mut stated, mut inferred) = (None, None);
        loop {
            let wrap = match parser.peek_word() {
                b"source_filename" => Item::SourceFilename,
                b"target" if parser.eat_word("target") => match parser.peek_word() {
                    b"triple" => Item::Triple,
                    b"datalayout" => Item::DataLayout,
                    _ => return parser.expected("`triple` or `datalayout`"),
                },
                _ => break,
            };
            parser.word();
            parser.expect(b'=')?;
            let (at, item) = (parser.at, wrap(parser.string_symbol()?));
            match item {
                Item::Triple(triple) => inferred = Some(DataLayout::for_triple(&module.text(triple))),
                Item::DataLayout(text) if !module.bytes(text).is_empty() => {
                    let wrong = |part| Fault::new(at, format!("`{part}` is not valid in a data layout"));
                    stated = Some(DataLayout::parse(&module.text(text)).map_err(wrong)?);
                }
                _ => {}
            }
            self.items.push(item);
        }
        if let Some(triple) = given_triple {
            self.items.retain(|item| !matches!(item, Item::Triple(_)));
            self.items.push(Item::Triple(module.symbol(triple.as_bytes())));
            inferred = Some(DataLayout::for_triple(triple));
        }
        module.set_data_layout(stated.or(inferred).unwrap_or_default());
        Ok(())
    }

    fn item(&mut self, parser: &mut Parser) -> Parsed<()> {
        let (module, at) = (parser.module, parser.at);
        let item = match parser.peek() {
            b'!' if parser.byte(1).is_ascii_digit() => return self.numbered_node(parser),
            b'!' => {
                let (name, mut nodes) = (parser.metadata_name()?, Vec::new());
                [b'=', b'!', b'{'].into_iter().try_for_each(|byte| parser.expect(byte))?;
                parser.list(b'}', |parser| parser.node().map(|node| nodes.push(node)))?;
                Item::NamedMetadata(name, nodes)
            }
            b'@' => self.add_global(parser.variable_or_alias()?),
            b'%' => self.type_definition(parser)?,
            b'$' => {
                let name = parser.comdat_name()?;
                parser.expect(b'=').and_then(|()| parser.expect_word("comdat"))?;
                let selection =
                    parser.keyword("a kind of comdat", |word| (!word.is_empty()).then(|| module.symbol(word)))?;
                Item::Comdat { name, selection }
            }
            b'^' => {
                parser.number_after::<u32>(1).and_then(|_| parser.expect(b'='))?;
                parser.word();
                parser.expect(b':')?;
                if parser.peek() == b'(' {
                    parser.skip_brackets()?
                } else {
                    parser.number::<u64>().map(drop)?
                }
                Item::Summary(Span::new(at, parser.previous_end))
            }
            _ => match parser.word() {
                b"define" => self.add_global(parser.function(true)?),
                b"declare" => self.add_global(parser.function(false)?),
                b"attributes" if parser.peek() == b'#' => {
                    let (number, mut group) = (parser.number_after(1)?, FunctionAttributes::default());
                    parser.expect(b'=').and_then(|()| parser.expect(b'{'))?;
                    parser.function_attributes(&mut group, |_, _| false)?;
                    parser.expect(b'}')?;
                    Item::AttributeGroup(number, module.intern_attributes(&group.own))
                }
                b"module" => Item::Assembly(parser.expect_word("asm").and_then(|()| parser.string_symbol())?),
                b"uselistorder" | b"uselistorder_bb" => return parser.skip_use_list_order(),
                b"target" | b"source_filename" => {
                    return Err(Fault::new(at, "this line must come before all definitions"));
                }
                _ => return Err(Fault::new(at, "expected LLVM IR, such as a function, a global or metadata")),
            },
        };
        self.items.push(item);
        Ok(())
    }

    fn add_global(&mut self, pending: PendingGlobal) -> Item {
        let item = Item::Global(pending.id);
        self.globals.push(pending);
        item
    }

    fn type_definition(&mut self, parser: &mut Parser) -> Parsed<Item> {
        let (module, at) = (parser.module, parser.at);
        let named = module.intern_type(&TypeData::Named(parser.identifier(b'%')?));
        parser.expect(b'=').and_then(|()| parser.expect_word("type"))?;
        let body = (!parser.eat_word("opaque")).then(|| parser.ty()).transpose()?;
        if body == Some(named) || !module.define_type(named, body) {
            return Err(Fault::new(at, "this type is already defined"));
        }
        self.named_types.push((at, named));
        Ok(Item::Type(named))
    }

    fn numbered_node(&mut self, parser: &mut Parser) -> Parsed<()> {
        let (at, number) = (parser.at, parser.node_number()?);
        parser.expect(b'=')?;
        let start = parser.at;
        parser.eat_word("distinct");
        parser.expect(b'!')?;
        parser.advance(scan::end_of_word(parser.text, parser.at) - parser.at);
        if !matches!(parser.peek(), b'{' | b'(') {
            return parser.expected("a metadata node");
        }
        parser.skip_brackets()?;
        self.nodes.push((at as u32, number, Span::new(start, parser.previous_end)));
        match self.items.last_mut() {
            Some(Item::Metadata(run)) if run.len() < NODES_PER_ITEM => run.push(number),
            _ => self.items.push(Item::Metadata(vec![number])),
        }
        Ok(())
    }
}

fn install(mut shares: Vec<Share>, module: &mut Module) -> Parsed<()> {
    number_unnamed_globals(&mut shares, module)?;
    module.items.reserve(shares.iter().map(|share| share.items.len()).sum());
    shares.iter_mut().for_each(|share| module.items.append(&mut share.items));
    module.source_metadata.reserve(shares.iter().map(|share| share.nodes.len()).sum());
    let mut nodes = shares.iter().flat_map(|share| &share.nodes);
    if let Some((at, number, _)) = nodes.find(|node| !module.source_metadata.define(node.1, node.2)) {
        return Err(Fault::new(*at as usize, format!("the metadata !{number} is already defined")));
    }
    for item in &module.items {
        if let Item::AttributeGroup(number, set) = *item {
            let earlier = module.attribute_groups.get(&number).map_or(&[][..], |&earlier| module.attributes(earlier));
            let set = module.intern_attributes(&[earlier, module.attributes(set)].concat());
            module.attribute_groups.insert(number, set);
        }
    }
    let (mut depths, mut named_types) = (TypeDepths::default(), shares.iter().flat_map(|share| &share.named_types));
    if let Some(&(at, _)) = named_types.find(|&&(_, ty)| depths.measure(module, ty, 0).is_none()) {
        return Err(Fault::new(at, format!("this type contains itself, or nests more than {MAX_NESTING} deep")));
    }
    for PendingGlobal { at, id, mut global, attributes } in shares.iter_mut().flat_map(|share| share.globals.drain(..))
    {
        match &mut global.kind {
            GlobalKind::Function(header) => header.attributes.function = attributes.resolve(module),
            GlobalKind::Variable { attributes: own, .. } => *own = attributes.resolve(module),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
        }
        if !module.define_global(id, global) {
            return Err(Fault::new(
                at,
                format!("@{} is already defined", module.identifier_text(module.global_name(id))),
            ));
        }
    }
    let mut references = shares.iter().flat_map(|share| &share.references);
    references.try_for_each(|(at, reference)| check_reference(module, *at, reference))?;
    module.address_taken_labels = address_taken_labels(module, &shares)?;
    Ok(())
}

/// A global that is defined as `@""` takes the number after that of the last one without a name.
fn number_unnamed_globals(shares: &mut [Share], module: &Module) -> Parsed<()> {
    let unnamed = module.global_id(Identifier::EMPTY);
    if !shares.iter().flat_map(|share| &share.globals).any(|pending| pending.id == unnamed) {
        return Ok(());
    }
    let mut next_number = Some(0);
    for share in shares {
        let ids = share.items.iter_mut().filter_map(|item| if let Item::Global(id) = item { Some(id) } else { None });
        for (id, pending) in ids.zip(&mut share.globals) {
            if *id == unnamed {
                let number = next_number.ok_or_else(|| Fault::new(pending.at, "no number is left for this global"))?;
                *id = module.global_id(Identifier::Number(number));
                pending.id = *id;
            }
            if let Identifier::Number(number) = module.global_name(*id) {
                next_number = number.checked_add(1);
            }
        }
    }
    Ok(())
}

/// Any function may name another's block, so all `blockaddress` constants are found before any body is edited.
fn address_taken_labels(module: &Module, shares: &[Share]) -> Parsed<FxHashMap<GlobalId, Vec<Identifier>>> {
    let mut labels: FxHashMap<GlobalId, Vec<Identifier>> = FxHashMap::default();
    for &at in shares.iter().flat_map(|share| &share.block_addresses) {
        let mut parser = Parser::new(module, Span::new(at, module.source().len()));
        parser.expect(b'(')?;
        let function = module.global_id(parser.identifier(b'@')?);
        if module.try_global(function).and_then(|global| global.header()?.body).is_none() {
            return Err(Fault::new(at, "a block address must name a function that is defined here"));
        }
        parser.expect(b',')?;
        labels.entry(function).or_default().push(parser.identifier(b'%')?);
    }
    Ok(labels)
}

impl Parser<'_> {
    /// The order of uses means nothing once code is edited, so the directive is dropped.
    pub fn skip_use_list_order(&mut self) -> Parsed<()> {
        loop {
            match self.peek() {
                b'{' | b'(' => self.skip_brackets()?,
                b'"' => drop(self.string()?),
                b',' if self.eat(b',') && self.peek() == b'{' => return self.skip_brackets(),
                _ if self.at_end() => return self.expected("the order of uses"),
                _ => self.advance(1),
            }
        }
    }
}
