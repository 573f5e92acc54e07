//! The definition of a function: its blocks and debug records.

use backedge_ir::{Block, DebugLocation, DebugRecord, Function, RecordKind, Type};

use super::instructions::BodyPrinter;
use super::local_names::LocalNames;
use super::printer::Printer;

/// Where the comment that lists a block's predecessors starts.
const COMMENT_COLUMN: usize = 50;

impl Printer<'_> {
    pub fn function(&mut self, func: &Function) {
        let names = LocalNames::new(func);
        self.chunk.text.reserve(func.header().body.map_or(0, |body| body.range().len()) + 512);
        self.put("\ndefine").function_header(func.id, func.global(), Some((&names, func.own_attachments))).put(" {\n");
        let mut body = BodyPrinter { out: self, func, names: &names };
        let mut declared = [false; RecordKind::ALL.len()];
        for block in func.blocks() {
            body.block_heading(block);
            for inst in func.insts(block) {
                for (_, record) in func.records_before(inst) {
                    body.record(record, &mut declared[record.kind as usize]);
                }
                body.out.put("  ");
                body.inst(inst);
                body.out.put("\n");
            }
        }
        self.put("}\n");
    }
}

impl BodyPrinter<'_, '_> {
    fn block_heading(&mut self, block: Block) {
        let (func, label) = (self.func, self.names.of_block(block));
        if let Some(address) = func.address_label(block) {
            self.out.chunk.labels.push(((func.id, address), label.to_vec()));
        }
        if block == func.entry() && func.block_name(block).is_none() {
            return;
        }
        self.out.put_if(block != func.entry(), "\n").put(&label[1..]).put(":");
        if !func.in_edges(block).is_empty() {
            self.out.put(&[b' '; COMMENT_COLUMN][label.len().min(COMMENT_COLUMN - 1)..]).put("; preds = ");
            self.out.list(func.predecessors(block), |out, source| out.block(self.names, source));
        }
        self.out.put("\n");
    }

    fn record(&mut self, record: &DebugRecord, is_declared: &mut bool) {
        let module = self.func.module;
        let site = record.call.map(|site| module.call_site(site));
        let separator = if site.is_some() { ", metadata " } else { ", " };
        match site {
            Some(site) => {
                self.out.put("  ").tail(site.tail).put("call void @llvm.dbg.").put(record.kind.name()).put("(metadata ")
            }
            None => self.out.put("    #dbg_").put(record.kind.name()).put("("),
        };
        self.debug_location(&record.location);
        if record.kind != RecordKind::Label {
            self.out.put(separator).node(record.variable).put(separator).node(record.expression);
        }
        if let Some(assignment) = &record.assignment {
            self.out.put(separator).node(assignment.id).put(separator);
            self.debug_location(&assignment.address);
            self.out.put(separator).node(assignment.address_expression);
        }
        let Some(site) = site else {
            self.out.put(", ").node(record.source).put(")\n");
            return;
        };
        self.out.put(")").function_attributes(site.attributes.function).put(", !dbg ").node(record.source).put("\n");
        if !std::mem::replace(is_declared, true) {
            let operands = match record.kind {
                RecordKind::Label => 1,
                RecordKind::Assign => 6,
                _ => 3,
            };
            let function_type = module.function_type(Type::VOID, &[Type::METADATA; 6][..operands], false);
            module.declare_intrinsic(&format!("llvm.dbg.{}", record.kind.name()), function_type);
        }
    }

    fn debug_location(&mut self, location: &DebugLocation) {
        match location {
            DebugLocation::Value(value) => self.typed(*value),
            DebugLocation::List(values) => self.put("!DIArgList(").typed_list(values.iter().copied()).put(")"),
            DebugLocation::Node(node) => self.with(|out| out.node(*node)),
        };
    }
}
