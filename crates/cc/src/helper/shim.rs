//! The helper's end of the connection. Loop ids cross it as trees, and are real metadata on this side.

use std::io::{self, BufRead, Write};

use backedge_ir::{Hints, Int, Md, MdOperand, Module};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

use super::graph::Graph;
use super::protocol::{Command, Envelope, Node, NodeNumber, Operand, Place};

pub struct Shim<'m> {
    pub module: &'m Module,
    input: Box<dyn BufRead>,
    output: Box<dyn Write>,
    /// Commands wait here until the shim must act.
    unsent: Vec<u8>,
    nodes: Vec<Md>,
    numbers: FxHashMap<Md, NodeNumber>,
    places: FxHashMap<Md, Place>,
}

impl<'m> Shim<'m> {
    pub fn new(module: &'m Module, input: Box<dyn BufRead>, output: Box<dyn Write>) -> Self {
        let (numbers, places) = Default::default();
        Self { module, input, output, unsent: Vec::new(), nodes: Vec::new(), numbers, places }
    }

    pub fn order(&mut self, command: &Command) {
        serde_json::to_writer(&mut self.unsent, command).expect("a command is plain data");
        self.unsent.push(b'\n');
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.write_all(&std::mem::take(&mut self.unsent))?;
        self.output.flush()
    }

    /// The error is `UnexpectedEof` if the compiler has ended.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.flush()?;
        let mut line = Vec::new();
        self.input.read_until(b'\n', &mut line)?;
        let Envelope { nodes, value } = serde_json::from_slice(&line)?;
        nodes.into_iter().for_each(|node| self.define(node));
        Ok(value)
    }

    pub fn ask<T: DeserializeOwned>(&mut self, command: &Command) -> io::Result<T> {
        self.order(command);
        self.receive()
    }

    /// The current function as it is now.
    pub fn graph(&mut self) -> io::Result<Graph<'m>> {
        let flow = self.ask(&Command::Flow)?;
        Ok(Graph::new(self, flow))
    }

    pub fn next_function(&mut self) -> io::Result<Option<Graph<'m>>> {
        Ok(self.ask::<Option<_>>(&Command::NextFunction)?.map(|flow| Graph::new(self, flow)))
    }

    pub fn set_id(&mut self, blocks: &[usize], hints: &Hints) {
        if !blocks.is_empty() {
            self.order(&Command::SetId { blocks, id: self.id_of(hints) });
        }
    }

    pub fn mark(&mut self, header: usize, hints: &Hints) {
        self.order(&Command::Mark { blocks: &[header], id: self.id_of(hints) });
    }

    pub fn hints(&self, id: NodeNumber) -> Option<Hints> {
        Hints::from_id(self.module, self.node(id)?)
    }

    /// Where the loop statement starts, if the module has source lines.
    pub fn place(&self, hints: &Hints) -> Option<Place> {
        hints.nodes().find_map(|node| self.places.get(&node)).filter(|place| place.line > 0).cloned()
    }

    pub fn node(&self, number: NodeNumber) -> Option<Md> {
        self.nodes.get(number.checked_sub(1)? as usize).copied()
    }

    fn define(&mut self, node: Node) {
        let operand = |operand: &Operand| match *operand {
            Operand::This => MdOperand::This,
            Operand::Text(ref text) => self.module.md_string(text),
            Operand::Int { bits, value } => MdOperand::Constant(self.module.const_int(Int::new(bits, value.into()))),
            Operand::Node(number) => self.node(number).map_or(MdOperand::Null, MdOperand::Node),
            Operand::Tuple(_) => MdOperand::Null,
        };
        let defined = match &node {
            Node::Tuple(all) if matches!(all[..], [Operand::This, ..]) => {
                self.module.distinct_tuple(all.iter().map(operand))
            }
            Node::Tuple(all) => self.module.tuple(all.iter().map(operand)),
            Node::Place(_) | Node::Opaque => self.module.distinct_tuple([]),
        };
        if let Node::Place(place) = node {
            self.places.insert(defined, place);
        }
        self.nodes.push(defined);
        self.numbers.insert(defined, self.nodes.len() as NodeNumber);
    }

    fn id_of(&self, hints: &Hints) -> Option<Operand> {
        hints.to_id(self.module).map(|id| self.tree(MdOperand::Node(id)))
    }

    fn tree(&self, operand: MdOperand) -> Operand {
        match operand {
            MdOperand::This => Operand::This,
            MdOperand::String(text) => Operand::Text(self.module.text(text).into_owned()),
            MdOperand::Constant(value) if let Some(int) = self.module.int(value) => {
                Operand::Int { bits: int.width(), value: int.unsigned() as u64 }
            }
            MdOperand::Node(node) if let Some(&number) = self.numbers.get(&node) => Operand::Node(number),
            MdOperand::Node(node) => {
                Operand::Tuple(self.module.md_operands(node).iter().map(|&it| self.tree(it)).collect())
            }
            _ => Operand::Node(0),
        }
    }
}
