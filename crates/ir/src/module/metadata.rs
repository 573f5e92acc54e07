//! Metadata nodes. Those of the input stay text until something asks for their contents.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::support::intern::hash_of_numbers;
use crate::{Int, Module, Span, Symbol, Value};

/// A node: one of the input, by its number there, or one that was made since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Md(std::num::NonZeroU32);

impl Md {
    /// Numbers in the input are below this.
    pub const NUMBER_LIMIT: u32 = 1 << 31;

    #[inline]
    pub fn numbered(number: u32) -> Self {
        Self(std::num::NonZeroU32::MIN.saturating_add(number))
    }

    /// The node's number in the input. The writer numbers all other nodes.
    #[inline]
    pub fn number(self) -> Option<u32> {
        Some(self.0.get() - 1).filter(|&number| number < Self::NUMBER_LIMIT)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MdOperand {
    Null,
    Node(Md),
    /// The node that holds this operand, as the first operand of a loop's id does.
    This,
    /// `!"text"`
    String(Symbol),
    Constant(Value),
    /// In debug info: an unsigned number without a type.
    Number(u64),
    /// In debug info: a quoted string without the `!`.
    Text(Symbol),
    /// In debug info: anything else, such as `DW_TAG_member`, `true` or `DIFlagA | DIFlagB`.
    Word(Symbol),
    /// In debug info: a list in braces without the `!`.
    List(Md),
}

impl MdOperand {
    #[inline]
    pub fn node(self) -> Option<Md> {
        match self {
            Self::Node(node) => Some(node),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MdNode {
    pub distinct: bool,
    /// `DILocation` and the like; `None` for a plain tuple.
    pub kind: Option<Symbol>,
    pub operands: Vec<MdOperand>,
    /// A name for each operand, or no names at all.
    pub field_names: Vec<Symbol>,
}

/// Most nodes of debug info are never decoded, so room for them is made in pages.
const PAGE_NODES: usize = 32;

type Page = Box<[OnceLock<Box<MdNode>>; PAGE_NODES]>;

/// Decodes the text of the node with the given id. Text that is malformed gives an empty node: the writer reports it.
pub type MdDecoder = fn(&Module, Md, Span) -> MdNode;

/// Where the text of each numbered node of the input lies.
pub struct SourceMetadata {
    nodes: Vec<Span>,
    decoded: Vec<OnceLock<Page>>,
    /// Positions in `nodes`, by number. Numbers are nearly always dense.
    dense: Vec<Option<std::num::NonZeroU32>>,
    sparse: FxHashMap<u32, u32>,
    next_number: u32,
    decoder: MdDecoder,
}

impl SourceMetadata {
    pub fn new(decoder: MdDecoder) -> Self {
        Self {
            nodes: Vec::new(),
            decoded: Vec::new(),
            dense: Vec::new(),
            sparse: FxHashMap::default(),
            next_number: 0,
            decoder,
        }
    }

    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve_exact(nodes);
        self.dense.reserve_exact(nodes);
    }

    /// Records a definition. False if the number already has one.
    #[inline]
    pub fn define(&mut self, number: u32, text: Span) -> bool {
        if number < self.next_number && self.is_defined(number) {
            return false;
        }
        let position = self.nodes.len() as u32;
        self.nodes.push(text);
        self.decoded.extend((self.decoded.len() * PAGE_NODES < self.nodes.len()).then(OnceLock::new));
        self.next_number = self.next_number.max(number + 1);
        if number as usize == self.dense.len() {
            self.dense.push(std::num::NonZeroU32::new(position + 1));
        } else if number as usize <= 4 * self.nodes.len() + 1024 {
            self.dense.resize(self.dense.len().max(number as usize + 1), None);
            self.dense[number as usize] = std::num::NonZeroU32::new(position + 1);
        } else {
            self.sparse.insert(number, position);
        }
        true
    }

    #[inline]
    fn find(&self, number: u32) -> Option<usize> {
        match self.dense.get(number as usize) {
            Some(Some(position)) => Some(position.get() as usize - 1),
            _ => self.sparse.get(&number).map(|&position| position as usize),
        }
    }

    #[inline]
    pub fn is_defined(&self, number: u32) -> bool {
        self.find(number).is_some()
    }

    pub fn text(&self, number: u32) -> Option<Span> {
        self.find(number).map(|position| self.nodes[position])
    }

    /// Every number that is defined, in no useful order.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        let dense = (0..).zip(&self.dense).filter(|(_, position)| position.is_some()).map(|(number, _)| number);
        dense.chain(self.sparse.keys().copied())
    }

    /// A number above every one in use.
    pub fn next_number(&self) -> u32 {
        self.next_number
    }
}

/// How many pairs of nodes [`Module::same_node`] compares before it answers no.
const COMPARISON_BUDGET: u32 = 256;

static EMPTY_NODE: MdNode = MdNode { distinct: false, kind: None, operands: Vec::new(), field_names: Vec::new() };

impl Module {
    pub fn node(&self, id: Md) -> &MdNode {
        let Some(number) = id.number() else {
            return self.new_nodes.get((id.0.get() - 1 - Md::NUMBER_LIMIT) as usize);
        };
        let source = &self.source_metadata;
        // A node can be undefined only while the reader has yet to report that.
        let Some(position) = source.find(number) else { return &EMPTY_NODE };
        let page = source.decoded[position / PAGE_NODES].get_or_init(Box::default);
        page[position % PAGE_NODES].get_or_init(|| Box::new((source.decoder)(self, id, source.nodes[position])))
    }

    /// Adds a node. One that is not distinct is shared with the equal nodes that were added before.
    pub fn add_node(&self, node: MdNode) -> Md {
        let index = if node.distinct {
            self.new_nodes.push_distinct(node)
        } else {
            self.new_nodes.intern_with(hash_of_numbers(&node), |other| *other == node, || node.clone())
        };
        Md::numbered(Md::NUMBER_LIMIT + index as u32)
    }

    pub fn tuple(&self, operands: impl IntoIterator<Item = MdOperand>) -> Md {
        self.add_node(MdNode { operands: operands.into_iter().collect(), ..MdNode::default() })
    }

    pub fn distinct_tuple(&self, operands: impl IntoIterator<Item = MdOperand>) -> Md {
        self.add_node(MdNode { distinct: true, operands: operands.into_iter().collect(), ..MdNode::default() })
    }

    pub fn md_string(&self, text: &str) -> MdOperand {
        MdOperand::String(self.symbol(text.as_bytes()))
    }

    pub fn md_u32(&self, number: u32) -> MdOperand {
        MdOperand::Constant(self.const_int(Int::new(32, number.into())))
    }

    pub fn md_operands(&self, id: Md) -> &[MdOperand] {
        &self.node(id).operands
    }

    /// The operand at `position`, if it is an integer constant.
    pub fn md_int(&self, id: Md, position: usize) -> Option<Int> {
        match *self.md_operands(id).get(position)? {
            MdOperand::Constant(value) => self.int(value),
            _ => None,
        }
    }

    /// The string that a tuple starts with.
    pub fn md_tag(&self, id: Md) -> Option<&[u8]> {
        match self.md_operands(id).first()? {
            MdOperand::String(tag) => Some(self.bytes(*tag)),
            _ => None,
        }
    }

    /// Whether the node is of this debug-info kind, such as `DILocation`.
    pub fn md_is(&self, id: Md, kind: &str) -> bool {
        self.node(id).kind.is_some_and(|found| self.bytes(found) == kind.as_bytes())
    }

    pub fn md_field(&self, id: Md, name: &str) -> Option<MdOperand> {
        let node = self.node(id);
        let position = node.field_names.iter().position(|&field| self.bytes(field) == name.as_bytes())?;
        node.operands.get(position).copied()
    }

    /// Whether LLVM would take the two for one node. Hand-written input can spell a node twice under two numbers.
    pub fn same_node(&self, a: Md, b: Md) -> bool {
        a == b || self.same_contents(a, b, &mut { COMPARISON_BUDGET })
    }

    fn same_contents(&self, a: Md, b: Md, budget: &mut u32) -> bool {
        let (left, right) = (self.node(a), self.node(b));
        let comparable = |node: &MdNode| !node.distinct && !node.operands.contains(&MdOperand::This);
        *budget = budget.saturating_sub(1);
        *budget > 0
            && left.operands.len() == right.operands.len()
            && (left.kind, &left.field_names) == (right.kind, &right.field_names)
            && left.operands.iter().zip(&right.operands).all(|pair| match pair {
                (&MdOperand::Node(a), &MdOperand::Node(b)) => a == b || self.same_contents(a, b, budget),
                (a, b) => a == b,
            })
            && comparable(left)
            && comparable(right)
    }
}
