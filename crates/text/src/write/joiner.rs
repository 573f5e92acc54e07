//! Joining chunks in the order of the module, as soon as each can be written.

use std::io::{self, Write};

use backedge_ir::{GlobalId, Identifier, Md};
use rustc_hash::FxHashMap;

use super::{Chunk, Hole, Writer};

/// Takes the chunks of all parts in any order, fills their holes, and writes them.
pub struct Joiner<'a, W> {
    writer: &'a Writer<'a>,
    out: W,
    /// By the place of their part. Those before `written` have been taken.
    waiting: Vec<Option<Chunk>>,
    written: usize,
    /// How many holes of the next chunk are known to be ready.
    ready_holes: usize,
    labels: FxHashMap<(GlobalId, Identifier), Vec<u8>>,
    numbers: FxHashMap<Md, u32>,
    next_number: u32,
    /// In the order of their numbers.
    new_nodes: Vec<Md>,
}

impl<'a, W: Write> Joiner<'a, W> {
    pub fn new(writer: &'a Writer<'a>, out: W) -> Self {
        let (waiting, labels, numbers, new_nodes) = Default::default();
        // New nodes come after those of the input, unless that could take them past the limit.
        let next_number = Some(writer.module.source_metadata.next_number()).filter(|&it| it < Md::NUMBER_LIMIT / 2);
        Self {
            next_number: next_number.unwrap_or(0),
            writer,
            out,
            waiting,
            written: 0,
            ready_holes: 0,
            labels,
            numbers,
            new_nodes,
        }
    }

    pub fn add(&mut self, place: usize, mut chunk: Chunk) -> io::Result<()> {
        self.labels.extend(chunk.labels.drain(..));
        self.waiting.resize_with(self.waiting.len().max(place + 1), || None);
        self.waiting[place] = Some(chunk);
        while let Some(chunk) = self.take_ready() {
            self.write(&chunk)?;
        }
        Ok(())
    }

    /// The next chunk, unless it is missing or names a block of a function that is.
    fn take_ready(&mut self) -> Option<Chunk> {
        let next = self.waiting.get_mut(self.written)?;
        for (_, hole) in &next.as_ref()?.holes[self.ready_holes..] {
            if matches!(*hole, Hole::Label(function, label) if !self.labels.contains_key(&(function, label))) {
                return None;
            }
            self.ready_holes += 1;
        }
        (self.written, self.ready_holes) = (self.written + 1, 0);
        next.take()
    }

    /// Writes what is left, and the declarations and metadata that passes have added to the module.
    pub fn finish(mut self) -> io::Result<()> {
        let mut declarations = self.writer.printer();
        for id in self.writer.module.added_constants() {
            declarations.put("\n").variable_or_alias(id, self.writer.module.global(id)).put("\n");
        }
        for (id, function_type) in self.writer.module.added_declarations() {
            declarations.added_declaration(id, function_type);
        }
        self.waiting.push(Some(declarations.chunk));
        self.finish_with_nodes()
    }

    pub(super) fn finish_with_nodes(mut self) -> io::Result<()> {
        for chunk in std::mem::take(&mut self.waiting).into_iter().flatten() {
            self.write(&chunk)?;
        }
        let mut defined = 0;
        while let Some(&node) = self.new_nodes.get(defined) {
            let mut printer = self.writer.printer();
            printer.node_definition(node);
            self.write(&printer.chunk)?;
            defined += 1;
        }
        Ok(())
    }

    fn write(&mut self, chunk: &Chunk) -> io::Result<()> {
        let (module, out, mut done) = (self.writer.module, &mut self.out, 0);
        for &(at, hole) in &chunk.holes {
            out.write_all(&chunk.text[std::mem::replace(&mut done, at)..at])?;
            match hole {
                Hole::Node(node) => {
                    let number = *self.numbers.entry(node).or_insert_with(|| {
                        self.new_nodes.push(node);
                        let free = (self.next_number..).find(|&it| !module.source_metadata.is_defined(it));
                        self.next_number = free.expect("an input cannot use all numbers") + 1;
                        self.next_number - 1
                    });
                    out.write_all(itoa::Buffer::new().format(number).as_bytes())?;
                }
                Hole::Label(function, label) => match self.labels.get(&(function, label)) {
                    Some(text) => out.write_all(text)?,
                    None => write!(out, "%{}", module.identifier_text(label))?,
                },
            }
        }
        out.write_all(&chunk.text[done..])
    }
}
